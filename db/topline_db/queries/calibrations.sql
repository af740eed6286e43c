-- name: ask
UPDATE topline.farms SET calibrations_asked = calibrations_asked + 1 WHERE id = %(farm_id)s
RETURNING calibrations_asked;

-- name: due
SELECT id, calibrations_asked, calibrations_done FROM topline.farms
WHERE calibrations_asked > calibrations_done ORDER BY id;

-- name: done
UPDATE topline.farms SET calibrations_done = greatest(calibrations_done, %(asked)s) WHERE id = %(farm_id)s;

-- name: labels
SELECT animal, day, value FROM topline.labels
WHERE farm_id = %(farm_id)s AND scale IS NOT DISTINCT FROM %(scale)s AND NOT outlier;

-- name: matches
-- Each label's nearest passages. A passage serves the one label that it is nearest to.
WITH pairs AS (
    SELECT DISTINCT ON (p.id) p.id, p.lane_id, p.captured_at, l.animal, l.day, l.value, l.rejected,
        abs(p.farm_day - l.day) AS days_off
    FROM topline.labels l
    JOIN topline.tags t USING (farm_id, animal)
    JOIN topline.passages p ON (p.farm_id, p.eid) = (t.farm_id, t.eid)
        AND p.farm_day BETWEEN l.day - %(within)s AND l.day + %(within)s
    WHERE l.farm_id = %(farm_id)s AND l.scale IS NOT DISTINCT FROM %(scale)s AND NOT l.outlier
        AND (p.view, p.segmenter_version, p.traits_version)
            = (%(view)s, %(segmenter_version)s, %(traits_version)s)
        AND p.refusal IS NULL AND NOT p.held AND NOT p.excluded AND p.doubt IS NULL
        AND (l.scale IS NULL OR p.unscored_message IS NULL)
        -- She is another weight after calving.
        AND NOT EXISTS (
            SELECT FROM topline.animals a, unnest(a.calvings) calved
            WHERE (a.farm_id, a.key) = (l.farm_id, l.animal)
                AND calved BETWEEN least(p.farm_day, l.day) AND greatest(p.farm_day, l.day)
        )
    ORDER BY p.id, abs(p.farm_day - l.day), l.day
), ranked AS (
    SELECT *, row_number() OVER (PARTITION BY animal, day, lane_id ORDER BY days_off, captured_at, id) AS rank
    FROM pairs
)
SELECT id, lane_id, animal, day, value, rejected, rank FROM ranked WHERE rank <= 4
ORDER BY rank, day DESC, md5(animal), lane_id;

-- name: spare_clips
UPDATE topline.passages SET labelled = true WHERE id = ANY (%(ids)s) AND NOT labelled AND stored_bytes > 0;

-- name: of_basis
SELECT id, created_at, digest, live, replaced, CASE WHEN live THEN taught END AS taught
FROM topline.calibrations
WHERE (farm_id, view, segmenter_version, traits_version)
        = (%(farm_id)s, %(view)s, %(segmenter_version)s, %(traits_version)s)
    AND scale IS NOT DISTINCT FROM %(scale)s
ORDER BY id;

-- name: add
INSERT INTO topline.calibrations (
    farm_id, scale, view, segmenter_version, traits_version, digest, taught, model, model_name, animals,
    report, verdict, replaced
) VALUES (
    %(farm_id)s, %(scale)s, %(view)s, %(segmenter_version)s, %(traits_version)s, %(digest)s, %(taught)s,
    %(model)s, %(model_name)s, %(animals)s, %(report)s, %(verdict)s, %(replaced)s
) RETURNING id;

-- name: retire
UPDATE topline.calibrations c SET live = false FROM topline.calibrations chosen
WHERE chosen.id = %(id)s AND c.live AND c.scale IS NOT DISTINCT FROM chosen.scale
    AND (c.farm_id, c.view, c.segmenter_version, c.traits_version)
        = (chosen.farm_id, chosen.view, chosen.segmenter_version, chosen.traits_version);

-- name: activate
UPDATE topline.calibrations SET live = true WHERE id = %(id)s;

-- name: withdraw
UPDATE topline.calibrations SET digest = '', verdict = 'Withdrawn: its labels were undone or changed.'
WHERE id = %(id)s;

-- name: note
INSERT INTO topline.activations (farm_id, words) VALUES (%(farm_id)s, %(words)s);

-- name: find
SELECT id, scale, live, replaced FROM topline.calibrations WHERE id = %(id)s AND farm_id = %(farm_id)s;

-- name: all
-- A fit on another scale than the farm's is not live, though it will be again if the scale changes back.
SELECT c.id, scale, view, segmenter_version, traits_version, model_name, animals, report, verdict,
    c.live AND usable AS live, usable, c.created_at
FROM topline.calibrations c JOIN topline.farms f ON f.id = c.farm_id,
LATERAL (SELECT scale IS NULL OR scale = coalesce(f.targets ->> 'scale', 'dairy') AS usable) derived
WHERE farm_id = %(farm_id)s ORDER BY c.live AND usable DESC, c.id DESC LIMIT 20;

-- name: add_checks
INSERT INTO topline.scale_checks (farm_id, animal, day, lane_id, calibration_id, scale_kg, camera_kg)
SELECT %(farm_id)s, animal, day, lane_id, %(id)s, scale_kg, camera_kg
FROM jsonb_populate_recordset(NULL::topline.scale_checks, %(rows)s)
ON CONFLICT DO NOTHING;

-- name: recheck_lanes
UPDATE topline.lanes SET drift_checked_at = '-infinity' WHERE farm_id = %(farm_id)s;

-- name: weigh_next
-- The animal that was last on the scale longest ago, from each tenth of the herd by weight.
SELECT DISTINCT ON (tenth) key, eid, vid, group_name, weight_kg, calibrated, simulated, weighed_on
FROM (
    SELECT *, ntile(10) OVER (ORDER BY weight_kg) AS tenth, percent_rank() OVER (ORDER BY weight_kg) AS place
    FROM topline.animals
    WHERE farm_id = %(farm_id)s AND left_on IS NULL AND weight_kg IS NOT NULL
        AND seen_on > %(today)s::date - 7
) herd
ORDER BY tenth, weighed_on NULLS FIRST, abs(place - 0.5) DESC;

-- name: restore
UPDATE topline.calibrations SET live = true WHERE id = %(id)s AND digest <> '';

-- name: lock
SELECT pg_advisory_xact_lock(hashtext('topline calibrations'), %(farm_id)s);

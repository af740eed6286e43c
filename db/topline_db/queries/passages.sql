-- name: add
WITH passage AS (
    INSERT INTO topline.passages (
        id, lane_id, eid, read_eid, captured_at, received_at, held, simulated, stored_bytes, frames,
        height_was_given, view, segmenter_version, traits_version, refusal, refusal_message,
        unscored_message, frames_used, coverage, camera_height_m, lean_x_degrees, lean_y_degrees,
        given_height_m
    ) VALUES (
        %(id)s, %(lane_id)s, %(eid)s, %(eid)s, %(captured_at)s, %(received_at)s, %(held)s,
        %(simulated)s, %(stored_bytes)s, %(frames)s, %(height_was_given)s, %(view)s,
        %(segmenter_version)s, %(traits_version)s, %(refusal)s, %(refusal_message)s,
        %(unscored_message)s, %(frames_used)s, %(coverage)s, %(camera_height_m)s, %(lean_x_degrees)s,
        %(lean_y_degrees)s, %(given_height_m)s
    ) ON CONFLICT DO NOTHING RETURNING id
)
INSERT INTO topline.traits SELECT id, %(traits)s FROM passage WHERE %(refusal)s::text IS NULL;

-- name: remeasure
WITH old_features AS (DELETE FROM topline.features WHERE passage_id = %(id)s), new_traits AS (
    INSERT INTO topline.traits SELECT %(id)s, %(traits)s WHERE %(refusal)s::text IS NULL
    ON CONFLICT (passage_id) DO UPDATE SET traits = excluded.traits
), old_traits AS (DELETE FROM topline.traits WHERE passage_id = %(id)s AND %(refusal)s::text IS NOT NULL)
UPDATE topline.passages SET (
    segmenter_version, traits_version, refusal, refusal_message, unscored_message, frames_used,
    weight_kg, weight_low_kg, weight_high_kg, weight_model_version, bcs, bcs_low, bcs_high,
    bcs_model_version, doubt, doubted_kg, correction
) = (
    %(segmenter_version)s, %(traits_version)s, %(refusal)s, %(refusal_message)s, %(unscored_message)s,
    %(frames_used)s, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL
) WHERE id = %(id)s;

-- name: add_feature
INSERT INTO topline.features VALUES (%(id)s, %(name)s, %(vector)s) ON CONFLICT DO NOTHING;

-- name: find
SELECT p.id, p.held, p.captured_at, p.refusal_message, p.estimated_at, p.farm_id, p.view,
    p.segmenter_version, p.traits_version, f.name AS farm, f.time_zone,
    coalesce(f.targets ->> 'scale', 'dairy') AS scale, p.weight_kg, p.weight_low_kg, p.weight_high_kg,
    p.calibrated, p.bcs, p.bcs_calibrated, p.doubt
FROM topline.passages p JOIN topline.farms f ON f.id = p.farm_id
WHERE p.id = %(id)s;

-- name: unestimated
SELECT p.id FROM topline.passages p
WHERE p.refusal IS NULL AND p.estimated_at IS NULL AND p.stored_bytes > 0
    AND p.received_at BETWEEN now() - interval '2 days' AND now() - make_interval(secs => %(age_s)s)
    AND NOT EXISTS (SELECT FROM topline.set_aside s WHERE s.id = p.id)
LIMIT 1000;

-- name: to_reprocess
-- Labelled clips go first, so that the new versions are calibrated before the rest move over.
SELECT id, labelled, view, segmenter_version, traits_version, refusal,
    ARRAY(SELECT name FROM topline.features WHERE passage_id = p.id) AS features
FROM topline.passages p WHERE farm_id = %(farm_id)s AND stored_bytes > 0
ORDER BY labelled DESC, captured_at DESC;

-- name: correct
UPDATE topline.passages SET eid = %(eid)s, confirmed = confirmed AND eid IS NOT DISTINCT FROM %(eid)s
WHERE id = %(id)s AND farm_id = %(farm_id)s;

-- name: confirm
UPDATE topline.passages SET confirmed = %(confirmed)s WHERE id = %(id)s AND farm_id = %(farm_id)s;

-- name: tag
SELECT eid, refusal FROM topline.passages WHERE id = %(id)s;

-- name: exclude
UPDATE topline.passages SET excluded = %(excluded)s WHERE id = %(id)s AND farm_id = %(farm_id)s;

-- name: recent
SELECT * FROM (
    SELECT p.id, f.name AS farm, l.name AS lane, p.eid, p.captured_at, p.received_at, p.weight_kg,
        CASE WHEN p.held THEN 'held' WHEN p.refusal IS NOT NULL THEN 'refused' ELSE 'measured' END
            AS outcome,
        coalesce(p.refusal_message, p.doubt) AS reason, p.doubt IS NOT NULL AND NOT p.excluded AS doubted
    FROM topline.passages p
    JOIN topline.lanes l ON l.id = p.lane_id
    JOIN topline.farms f ON f.id = l.farm_id
    UNION ALL
    SELECT id, farm, lane, NULL, NULL, received_at, NULL, 'set_aside', reason, false FROM topline.set_aside
) everything
WHERE farm = coalesce(%(farm)s, farm) AND outcome = coalesce(%(outcome)s, outcome) AND (doubted OR NOT %(doubted)s)
ORDER BY received_at DESC
LIMIT %(limit)s;

-- name: retime
UPDATE topline.passages SET captured_at = %(captured_at)s, held = false WHERE id = %(id)s;

-- name: label
UPDATE topline.passages SET labelled = %(labelled)s WHERE id = %(id)s AND stored_bytes > 0;

-- name: expired
-- Spared clips count toward the size, so the store as a whole keeps to the limit where it can.
WITH kept AS (
    SELECT id, received_at, stored_bytes,
        labelled OR held OR id IN (SELECT id FROM topline.set_aside) AS spared
    FROM topline.passages WHERE stored_bytes > 0
), stacked AS (
    SELECT *, sum(stored_bytes) OVER (ORDER BY spared DESC, received_at DESC, id) AS total FROM kept
)
SELECT id FROM stacked
WHERE NOT spared
    AND (total > %(max_bytes)s OR received_at < now() - %(max_days)s * interval '1 day')
ORDER BY received_at;

-- name: release_clip
UPDATE topline.passages SET stored_bytes = 0 WHERE id = %(id)s AND NOT labelled;

-- name: kept
SELECT id, 'clip' AS kept FROM topline.passages WHERE stored_bytes > 0
UNION ALL SELECT id, 'jpg' FROM topline.passages WHERE stored_bytes > 0
UNION ALL SELECT id, 'set-aside' FROM topline.set_aside;

-- name: latest
-- A passage with its lane's correction, then the three trusted passages of its tag that came before.
WITH this AS (
    SELECT p.*, (
        SELECT correction FROM topline.corrections c
        WHERE c.lane_id = p.lane_id AND c.since <= p.captured_at ORDER BY since DESC LIMIT 1
    ) AS due
    FROM topline.passages p WHERE id = %(id)s AND view = 'top'
), compared AS (
    SELECT id, lane_id, captured_at, due AS correction, confirmed, doubt, correction AS had FROM this
    UNION ALL
    SELECT earlier.*, NULL, NULL, NULL FROM this, LATERAL (
        SELECT id, lane_id, captured_at, correction FROM topline.passages p
        WHERE (p.farm_id, p.eid) = (this.farm_id, this.eid) AND p.farm_day <= this.farm_day
            AND p.captured_at < this.captured_at AND p.view = 'top' AND p.estimated_at IS NOT NULL
            AND p.refusal IS NULL AND NOT p.held AND NOT p.excluded AND p.doubt IS NULL AND NOT this.held
        ORDER BY p.farm_day DESC LIMIT 3
    ) earlier
)
SELECT c.lane_id, date_part('epoch', c.captured_at) / 86400 AS at, c.correction, c.confirmed, c.doubt, c.had,
    topline.skeleton(t.traits) AS skeleton, l.skeleton_noise AS noise
FROM compared c JOIN topline.traits t ON t.passage_id = c.id JOIN topline.lanes l ON l.id = c.lane_id
WHERE topline.skeleton(t.traits) IS NOT NULL
ORDER BY c.captured_at;

-- name: since
-- Each animal's passages from its day on, and from the two days on which it passed before that.
WITH usable AS NOT MATERIALIZED (
    SELECT * FROM topline.passages
    WHERE farm_id = %(farm_id)s AND view = 'top' AND estimated_at IS NOT NULL AND refusal IS NULL
        AND NOT held AND NOT excluded
)
SELECT t.animal, p.id, p.farm_day, date_part('epoch', p.captured_at) / 86400 AS at, p.lane_id, p.correction,
    p.doubt, p.confirmed, coalesce(p.weight_kg, p.doubted_kg) AS weight_kg, p.calibrated,
    (SELECT skeleton_noise FROM topline.lanes WHERE id = p.lane_id) AS noise,
    (SELECT topline.skeleton(traits) FROM topline.traits WHERE passage_id = p.id) AS skeleton
FROM unnest(%(keys)s::text[], %(since)s::date[]) s (key, since)
JOIN topline.tags t ON (t.farm_id, t.animal) = (%(farm_id)s, s.key), LATERAL (
    SELECT * FROM usable WHERE eid = t.eid AND farm_day >= coalesce((
        SELECT DISTINCT farm_day FROM usable
        WHERE eid = t.eid AND farm_day < s.since AND correction ->> 'withheld' IS NULL
        ORDER BY farm_day DESC OFFSET 1 LIMIT 1
    ), '-infinity') OFFSET 0
) p
ORDER BY t.animal, p.captured_at, p.id;

-- name: put
UPDATE topline.passages SET correction = %(correction)s, doubt = %(doubt)s WHERE id = %(id)s;

-- name: put_doubts
UPDATE topline.passages p SET doubt = n.doubt FROM unnest(%(ids)s::text[], %(doubts)s::text[]) n (id, doubt)
WHERE p.id = n.id;

-- name: refit
-- Marks the fits that may have learnt from these passages, and forgets the passages' checks against the
-- scale. If they were `shifted`, those fits were wrong throughout, and all of their checks go.
WITH matched AS (
    SELECT p.received_at, p.lane_id, l.animal, l.day, l.scale
    FROM topline.passages p JOIN topline.tags t USING (farm_id, eid) JOIN topline.labels l USING (farm_id, animal)
    WHERE p.id = ANY (%(ids)s) AND l.day BETWEEN p.farm_day - %(within)s AND p.farm_day + %(within)s
), taught AS (
    SELECT DISTINCT c.id
    FROM topline.calibrations c, (SELECT scale, day, min(received_at) AS at FROM matched GROUP BY 1, 2) m
    WHERE c.farm_id = %(farm_id)s AND c.scale IS NOT DISTINCT FROM m.scale AND c.created_at > m.at
        AND strpos(c.taught::text, ' on ' || to_char(m.day, 'YYYY-MM-DD')) > 0
), unfounded AS (
    DELETE FROM topline.scale_checks WHERE farm_id = %(farm_id)s AND (
        (lane_id, animal, day) IN (SELECT lane_id, animal, day FROM matched)
        OR %(shifted)s AND calibration_id IN (SELECT id FROM taught)
    )
)
UPDATE topline.calibrations SET digest = digest || ' outdated'
WHERE id IN (SELECT id FROM taught) AND digest ~ '^[0-9a-f]+$';

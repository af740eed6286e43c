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

-- name: put
UPDATE topline.passages SET correction = %(correction)s, doubt = %(doubt)s WHERE id = %(id)s;

-- name: put_doubts
UPDATE topline.passages p SET doubt = n.doubt FROM unnest(%(ids)s::text[], %(doubts)s::text[]) n (id, doubt)
WHERE p.id = n.id;

-- name: refit
-- The calibrations that may have learnt from these passages no longer count as tried.
WITH taught AS (
    SELECT min(received_at) AS since FROM topline.passages p
    WHERE id = ANY (%(ids)s) AND EXISTS (
        SELECT FROM topline.tags t JOIN topline.labels l USING (farm_id, animal)
        WHERE (t.farm_id, t.eid) = (p.farm_id, p.eid) AND l.day BETWEEN p.farm_day - %(within)s AND p.farm_day + %(within)s
    )
)
UPDATE topline.calibrations SET digest = digest || ' outdated' FROM taught
WHERE farm_id = %(farm_id)s AND created_at > taught.since AND digest ~ '^[0-9a-f]+$';

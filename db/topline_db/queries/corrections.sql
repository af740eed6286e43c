-- Times go to and from the library as days since 1970.

-- name: take_stale
WITH taken AS (
    DELETE FROM topline.stale WHERE farm_id = %(farm_id)s AND tag IS NULL RETURNING lane_id, captured_at
)
SELECT lane_id, date_part('epoch', min(captured_at)) / 86400 AS first,
    date_part('epoch', max(captured_at)) / 86400 AS last
FROM taken GROUP BY lane_id ORDER BY lane_id;

-- name: lane
SELECT farm_id, changes, skeleton_noise, date_part('epoch', true_at) / 86400 AS true_at,
    date_part('epoch', baseline_from) / 86400 AS accepted_at,
    (SELECT height_was_given FROM topline.passages WHERE lane_id = l.id AND NOT held
        ORDER BY captured_at DESC LIMIT 1) AS height_is_given,
    (SELECT coalesce(jsonb_agg(correction ORDER BY since), '[]') FROM topline.corrections WHERE lane_id = l.id)
        AS corrections,
    ARRAY(SELECT date_part('epoch', since) / 86400 FROM topline.corrections WHERE lane_id = l.id ORDER BY since)
        AS since
FROM topline.lanes l WHERE id = %(lane_id)s;

-- name: back_from
SELECT date_part('epoch', captured_at) / 86400 AS at FROM topline.passages
WHERE lane_id = %(lane_id)s AND captured_at < to_timestamp(%(at)s * 86400) AND refusal IS NULL AND NOT held
ORDER BY captured_at DESC OFFSET %(passages)s LIMIT 1;

-- name: stretch
-- The lane's passages from `start` on. For each tag among them, also its first in the reference days,
-- and its last before those: on this lane, or else on another before this lane's first passage.
-- Adding 0 to the lane keeps the planner to the index of tags.
WITH usable AS NOT MATERIALIZED (
    SELECT * FROM topline.passages
    WHERE farm_id = %(farm_id)s AND view = 'top' AND estimated_at IS NOT NULL AND refusal IS NULL
        AND NOT held AND NOT excluded
), stretch AS (
    SELECT id, eid, farm_day FROM usable
    WHERE lane_id = %(lane_id)s AND captured_at >= to_timestamp(%(start)s * 86400)
    ORDER BY captured_at LIMIT %(most)s
), tags AS (
    SELECT eid, (SELECT min(farm_day) FROM stretch) AS day FROM stretch WHERE eid IS NOT NULL GROUP BY eid
), chosen AS (
    SELECT id FROM stretch
    UNION SELECT p.id FROM tags, LATERAL (
        SELECT id FROM usable
        WHERE eid = tags.eid AND farm_day <= tags.day AND captured_at < to_timestamp(%(start)s * 86400)
            AND (lane_id + 0 = %(lane_id)s OR doubt IS NULL AND captured_at < (
                SELECT min(captured_at) FROM topline.passages WHERE lane_id = %(lane_id)s AND NOT held
            ))
        ORDER BY farm_day DESC, captured_at DESC LIMIT 1
    ) p
    UNION SELECT p.id FROM tags, LATERAL (
        SELECT id FROM usable
        WHERE eid = tags.eid AND farm_day BETWEEN tags.day - %(reference_days)s AND tags.day
            AND lane_id + 0 = %(lane_id)s AND captured_at < to_timestamp(%(start)s * 86400) AND doubt IS NULL
        ORDER BY farm_day LIMIT 1
    ) p
)
SELECT p.eid, p.lane_id, date_part('epoch', p.captured_at) / 86400 AS at, topline.skeleton(t.traits) AS skeleton,
    CASE WHEN p.lane_id <> %(lane_id)s THEN p.correction END AS correction, l.skeleton_noise AS noise,
    p.camera_height_m, p.given_height_m
FROM chosen JOIN topline.passages p USING (id) JOIN topline.traits t ON t.passage_id = p.id
JOIN topline.lanes l ON l.id = p.lane_id
WHERE topline.skeleton(t.traits) IS NOT NULL
ORDER BY p.captured_at, p.id;

-- name: first_day
SELECT date_part('epoch', min(captured_at)) / 86400 AS at FROM topline.passages
WHERE lane_id = %(lane_id)s AND NOT held;

-- name: put_changes
UPDATE topline.lanes SET changes = %(changes)s, skeleton_noise = %(noise)s WHERE id = %(lane_id)s;

-- name: weighed
-- The middle one of the lane's latest passages that have a scale weight. With `taught`, those that a
-- live calibration could learn from come first.
WITH matched AS (
    SELECT date_part('epoch', p.captured_at) / 86400 AS at, p.correction, w.day,
        %(taught)s AND coalesce(greatest(w.updated_at, p.received_at) < (
            SELECT max(created_at) FROM topline.calibrations
            WHERE farm_id = %(farm_id)s AND live AND scale IS NULL AND view = 'top'
        ), false) AS taught
    FROM topline.labels w JOIN topline.tags t USING (farm_id, animal), LATERAL (
        SELECT captured_at, received_at, correction FROM topline.passages
        WHERE (farm_id, eid) = (t.farm_id, t.eid) AND lane_id + 0 = %(lane_id)s
            AND farm_day BETWEEN w.day - %(within)s AND w.day + %(within)s
            AND refusal IS NULL AND NOT held AND NOT excluded AND doubt IS NULL
        ORDER BY abs(farm_day - w.day), captured_at LIMIT 1
    ) p
    WHERE w.farm_id = %(farm_id)s AND w.scale IS NULL AND NOT w.outlier AND w.rejected IS NULL
), latest AS (
    SELECT * FROM matched WHERE taught = (SELECT bool_or(taught) FROM matched)
    ORDER BY day DESC, at DESC LIMIT %(most)s
)
SELECT at, correction FROM latest ORDER BY at OFFSET (SELECT greatest(count(*) - 1, 0) / 2 FROM latest) LIMIT 1;

-- name: clear_periods
DELETE FROM topline.corrections WHERE lane_id = %(lane_id)s;

-- name: add_period
INSERT INTO topline.corrections VALUES (%(lane_id)s, to_timestamp(%(since)s * 86400), %(correction)s);

-- name: apply
WITH periods AS (
    SELECT since, lead(since, 1, 'infinity') OVER (ORDER BY since) AS until, correction
    FROM topline.corrections WHERE lane_id = %(lane_id)s
)
UPDATE topline.passages p SET correction = c.correction, doubt = coalesce(
    c.correction ->> 'withheld', CASE WHEN p.correction ->> 'withheld' IS NULL THEN p.doubt END
)
FROM periods c, topline.passages was
WHERE p.lane_id = %(lane_id)s AND p.captured_at >= to_timestamp(%(start)s * 86400)
    AND p.captured_at >= c.since AND p.captured_at < c.until AND p.correction IS DISTINCT FROM c.correction
    AND p.view = 'top' AND p.refusal IS NULL AND p.estimated_at IS NOT NULL AND was.id = p.id
    AND (SELECT topline.skeleton(traits) FROM topline.traits WHERE passage_id = p.id) IS NOT NULL
RETURNING p.id, coalesce(p.correction -> 'shift', '[0,0,0,0]') <> coalesce(was.correction -> 'shift', '[0,0,0,0]')
    AS moved;

-- name: read_true_now
UPDATE topline.lanes SET true_at = now() WHERE id = %(lane_id)s;

-- name: ask_drift_check
UPDATE topline.lanes SET drift_checked_at = '-infinity' WHERE id = %(lane_id)s;

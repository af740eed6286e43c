-- name: add
INSERT INTO topline.passages (
    id, lane_id, eid, captured_at, received_at, held, simulated, stored_bytes, segmenter_version,
    traits_version, frames, refusal, refusal_message, traits, frames_used, coverage,
    camera_height_m, lean_x_degrees, lean_y_degrees, height_was_given
) VALUES (
    %(id)s, %(lane_id)s, %(eid)s, %(captured_at)s, %(received_at)s, %(held)s, %(simulated)s,
    %(stored_bytes)s, %(segmenter_version)s, %(traits_version)s, %(frames)s, %(refusal)s,
    %(refusal_message)s, %(traits)s, %(frames_used)s, %(coverage)s, %(camera_height_m)s,
    %(lean_x_degrees)s, %(lean_y_degrees)s, %(height_was_given)s
) ON CONFLICT DO NOTHING;

-- name: find
SELECT p.id, p.held, p.captured_at, p.refusal_message, p.traits, f.name AS farm, f.time_zone,
    e.weight_kg, e.weight_low_kg, e.weight_high_kg, e.calibrated
FROM topline.passages p
JOIN topline.lanes l ON l.id = p.lane_id
JOIN topline.farms f ON f.id = l.farm_id
LEFT JOIN topline.latest_estimates e ON e.passage_id = p.id
WHERE p.id = %(id)s;

-- name: add_estimate
INSERT INTO topline.estimates (
    passage_id, model_version, calibrated, familiar, weight_kg, weight_low_kg, weight_high_kg
) VALUES (
    %(id)s, %(model_version)s, %(calibrated)s, %(familiar)s, %(weight_kg)s, %(weight_low_kg)s,
    %(weight_high_kg)s
) ON CONFLICT DO NOTHING;

-- name: unestimated
SELECT p.id FROM topline.passages p
WHERE p.traits IS NOT NULL AND p.stored_bytes > 0
    AND p.received_at BETWEEN now() - interval '2 days' AND now() - make_interval(secs => %(age_s)s)
    AND NOT EXISTS (SELECT FROM topline.estimates e WHERE e.passage_id = p.id)
    AND NOT EXISTS (SELECT FROM topline.set_aside s WHERE s.id = p.id)
LIMIT 1000;

-- name: recent
SELECT * FROM (
    SELECT p.id, f.name AS farm, l.name AS lane, p.eid, p.captured_at, p.received_at, e.weight_kg,
        CASE WHEN p.held THEN 'held' WHEN p.traits IS NULL THEN 'refused' ELSE 'measured' END
            AS outcome,
        p.refusal_message AS reason
    FROM topline.passages p
    JOIN topline.lanes l ON l.id = p.lane_id
    JOIN topline.farms f ON f.id = l.farm_id
    LEFT JOIN topline.latest_estimates e ON e.passage_id = p.id
    UNION ALL
    SELECT id, farm, lane, NULL, NULL, received_at, NULL, 'set_aside', reason FROM topline.set_aside
) everything
WHERE farm = coalesce(%(farm)s, farm) AND outcome = coalesce(%(outcome)s, outcome)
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

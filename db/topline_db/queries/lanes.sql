-- name: changed
-- The overlap catches passages that were still queued, or without an estimate, at the last check.
SELECT l.id, l.farm_id FROM topline.lanes l
WHERE EXISTS (
    SELECT FROM topline.passages p
    WHERE p.lane_id = l.id AND p.received_at > l.drift_checked_at - interval '10 minutes'
) OR l.drift_checked_at < now() - interval '1 hour';

-- name: readings
WITH since AS NOT MATERIALIZED (
    SELECT p.id, p.captured_at, p.coverage, p.camera_height_m, p.lean_x_degrees, p.lean_y_degrees,
        p.refusal, p.refusal_message, p.height_was_given, p.familiar
    FROM topline.passages p
    WHERE p.lane_id = %(id)s AND NOT p.held
        AND p.captured_at >= (SELECT baseline_from FROM topline.lanes WHERE id = %(id)s)
), both_ends AS (
    (SELECT * FROM since ORDER BY captured_at, id LIMIT %(window)s)
    UNION
    (SELECT * FROM since ORDER BY captured_at DESC, id DESC LIMIT %(window)s)
)
SELECT coverage, camera_height_m, lean_x_degrees, lean_y_degrees, refusal, refusal_message,
    height_was_given, familiar
FROM both_ends p
ORDER BY p.captured_at, p.id;

-- name: start_check
UPDATE topline.lanes SET drift_checked_at = now() WHERE id = %(id)s;

-- name: clear_drift
DELETE FROM topline.drift WHERE lane_id = %(id)s AND kind <> ALL (%(keep)s::text[]);

-- name: note_drift
INSERT INTO topline.drift (lane_id, kind, advice) VALUES (%(id)s, %(kind)s, %(advice)s)
ON CONFLICT (lane_id, kind) DO UPDATE SET advice = excluded.advice;

-- name: accept
UPDATE topline.lanes SET baseline_from = now() WHERE farm_id = %(farm_id)s AND name = %(name)s
RETURNING id;

-- name: all
SELECT f.name AS farm, l.name,
    extract(epoch FROM now() - (
        SELECT max(received_at) FROM topline.passages WHERE lane_id = l.id
    ))::float AS quiet_s,
    (SELECT coalesce(jsonb_object_agg(kind, advice), '{}') FROM topline.drift WHERE lane_id = l.id)
        AS drift,
    (SELECT correction FROM topline.corrections WHERE lane_id = l.id ORDER BY since DESC LIMIT 1) AS correction,
    (SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY error) FROM (
        SELECT camera_kg / scale_kg - 1 AS error FROM topline.scale_checks WHERE lane_id = l.id
        ORDER BY day DESC LIMIT 50
    ) latest) AS scale_bias
FROM topline.lanes l JOIN topline.farms f ON f.id = l.farm_id
WHERE f.id = coalesce(%(farm_id)s, f.id)
ORDER BY f.name, l.name;

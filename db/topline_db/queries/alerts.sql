-- name: put
WITH given AS (SELECT * FROM jsonb_populate_recordset(NULL::topline.alerts, %(rows)s)), closed AS (
    DELETE FROM topline.alerts a WHERE farm_id = %(farm_id)s AND animal = ANY (%(keys)s)
        AND NOT EXISTS (SELECT FROM given g WHERE (g.animal, g.kind) = (a.animal, a.kind))
)
INSERT INTO topline.alerts (farm_id, animal, kind, message) SELECT %(farm_id)s, animal, kind, message FROM given
ON CONFLICT (farm_id, animal, lane_id, kind) DO UPDATE SET message = excluded.message;

-- name: follow_drift
WITH drifting AS (
    SELECT l.farm_id, l.id, string_agg(d.advice, ' ' ORDER BY d.kind) AS message
    FROM topline.drift d JOIN topline.lanes l ON l.id = d.lane_id WHERE l.id = %(id)s GROUP BY l.id
), closed AS (
    DELETE FROM topline.alerts WHERE lane_id = %(id)s AND NOT EXISTS (SELECT FROM drifting)
)
INSERT INTO topline.alerts (farm_id, lane_id, kind, message)
SELECT farm_id, id, 'lane_drifting', message FROM drifting
ON CONFLICT (farm_id, animal, lane_id, kind) DO UPDATE SET message = excluded.message;

-- name: open
SELECT x.id, x.kind, x.message, x.opened_at, x.animal, a.eid, a.vid, a.group_name, l.name AS lane,
    x.quiet_until > now() AS quiet, count(*) OVER () AS total,
    CASE WHEN x.kind IN ('too_thin', 'too_fat', 'condition_falling') THEN a.bcs_calibrated
        ELSE a.calibrated END IS FALSE AND x.kind <> 'not_seen' AS uncalibrated,
    a.simulated
FROM topline.alerts x
LEFT JOIN topline.animals a ON (a.farm_id, a.key) = (x.farm_id, x.animal)
LEFT JOIN topline.lanes l ON l.id = x.lane_id
WHERE x.farm_id = %(farm_id)s AND CASE WHEN %(animal)s::text IS NULL
    THEN (x.quiet_until > now()) = %(quiet)s ELSE x.animal = %(animal)s END
ORDER BY array_position(ARRAY['lane_drifting', 'losing_weight', 'condition_falling', 'too_thin'], x.kind),
    x.kind, a.gain_kg_per_day, x.id
LIMIT %(most)s;

-- name: quieten
UPDATE topline.alerts SET quiet_until = coalesce(now() + %(days)s * interval '1 day', 'infinity')
WHERE id = %(id)s AND farm_id = %(farm_id)s;

-- name: digests_due
SELECT id, digest_emails, digest_webhook, day,
    cardinality(digest_emails) > 0 AND emailed_on IS DISTINCT FROM day AS email,
    digest_webhook IS NOT NULL AND posted_on IS DISTINCT FROM day AS post
FROM topline.farms f, LATERAL (SELECT (now() AT TIME ZONE time_zone)::date AS day) today
WHERE extract(hour FROM now() AT TIME ZONE time_zone) >= %(hour)s AND reviewed_on = day;

-- name: digest_sent
UPDATE topline.farms
SET emailed_on = CASE WHEN %(email)s THEN %(day)s ELSE emailed_on END,
    posted_on = CASE WHEN %(email)s THEN posted_on ELSE %(day)s END
WHERE id = %(id)s;

-- name: add
INSERT INTO topline.devices (farm_id, name, token_sha256) VALUES (%(farm_id)s, %(name)s, %(digest)s)
ON CONFLICT DO NOTHING;

-- name: holding
SELECT d.id, f.name AS farm, d.resend_asked_at
FROM topline.devices d JOIN topline.farms f ON f.id = d.farm_id
WHERE d.token_sha256 = %(digest)s AND d.revoked_at IS NULL;

-- name: note_heartbeat
UPDATE topline.devices SET last_seen_at = now(), heartbeat = %(heartbeat)s WHERE id = %(id)s;

-- name: revoke
UPDATE topline.devices SET revoked_at = now()
WHERE farm_id = %(farm_id)s AND name = %(name)s AND revoked_at IS NULL;

-- name: ask_to_resend
UPDATE topline.devices SET resend_asked_at = now()
WHERE farm_id = coalesce(%(farm_id)s, farm_id) AND revoked_at IS NULL;

-- name: all
SELECT f.name AS farm, d.name, d.heartbeat,
    extract(epoch FROM now() - coalesce(d.last_seen_at, d.created_at))::float AS silent_s
FROM topline.devices d JOIN topline.farms f ON f.id = d.farm_id
WHERE d.revoked_at IS NULL AND f.id = coalesce(%(farm_id)s, f.id)
ORDER BY f.name, d.name;

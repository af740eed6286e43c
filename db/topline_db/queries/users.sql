-- name: add
INSERT INTO topline.users (name, password_hash, owner) VALUES (%(name)s, %(hash)s, %(owner)s)
ON CONFLICT (lower(name)) DO UPDATE SET owner = users.owner OR excluded.owner
RETURNING password_hash = %(hash)s AS new;

-- name: find
SELECT id, password_hash FROM topline.users WHERE lower(name) = lower(%(name)s);

-- name: any
SELECT FROM topline.users LIMIT 1;

-- name: remove
DELETE FROM topline.users WHERE id = %(id)s;

-- name: all
SELECT u.name, CASE WHEN u.owner THEN 'all' ELSE f.name END AS farm,
    CASE WHEN u.owner THEN 'owner' ELSE r.role END AS role
FROM topline.users u
LEFT JOIN topline.roles r ON r.user_id = u.id AND NOT u.owner LEFT JOIN topline.farms f ON f.id = r.farm_id
ORDER BY u.name, f.name;

-- name: of_farm
SELECT u.name, r.role FROM topline.roles r JOIN topline.users u ON u.id = r.user_id
WHERE r.farm_id = %(farm_id)s ORDER BY u.name;

-- name: grant
INSERT INTO topline.roles VALUES (%(id)s, %(farm_id)s, %(role)s)
ON CONFLICT (user_id, farm_id) DO UPDATE SET role = excluded.role;

-- name: withdraw
DELETE FROM topline.roles WHERE (user_id, farm_id) = (%(id)s, %(farm_id)s);

-- name: set_password
WITH ended AS (DELETE FROM topline.tokens WHERE user_id = %(id)s AND name IS NULL)
UPDATE topline.users SET password_hash = %(hash)s WHERE id = %(id)s;

-- name: lock_tries
SELECT pg_advisory_xact_lock(hashtext('topline sign-ins'));

-- name: tries
SELECT count(*) FILTER (WHERE name = lower(%(name)s) AND address = %(address)s) AS both,
    greatest(count(*) FILTER (WHERE name = lower(%(name)s)), count(*) FILTER (WHERE address = %(address)s))
        AS either
FROM topline.sign_ins WHERE at > now() - interval '15 minutes';

-- name: note_try
WITH old AS (DELETE FROM topline.sign_ins WHERE at < now() - interval '15 minutes')
INSERT INTO topline.sign_ins VALUES (lower(%(name)s), %(address)s, now());

-- name: forget_tries
DELETE FROM topline.sign_ins WHERE name = lower(%(name)s) AND address = %(address)s;

-- name: issue
WITH old AS (DELETE FROM topline.tokens WHERE expires_at < now())
INSERT INTO topline.tokens (sha256, user_id, name, expires_at)
VALUES (%(digest)s, %(id)s, %(name)s, coalesce(now() + %(lasts)s::interval, 'infinity'))
ON CONFLICT (user_id, name) DO UPDATE SET sha256 = excluded.sha256, created_at = now();

-- name: holding
SELECT u.id, u.name, u.owner,
    (SELECT coalesce(jsonb_object_agg(farm_id, role), '{}') FROM topline.roles WHERE user_id = u.id) AS roles
FROM topline.tokens t JOIN topline.users u ON u.id = t.user_id
WHERE t.sha256 = %(digest)s AND t.expires_at > now() AND (t.name IS NULL) = %(session)s;

-- name: sign_out
DELETE FROM topline.tokens WHERE sha256 = %(digest)s;

-- name: tokens
SELECT name, created_at FROM topline.tokens WHERE user_id = %(id)s AND name IS NOT NULL ORDER BY name;

-- name: revoke_token
DELETE FROM topline.tokens WHERE user_id = %(id)s AND name = %(name)s;

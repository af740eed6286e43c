-- name: lock
SELECT pg_advisory_xact_lock(hashtext('topline access'));

-- name: free_name
DELETE FROM topline.users
WHERE lower(name) = lower(%(name)s) AND id NOT IN (SELECT id FROM topline.open_accounts);

-- name: add
INSERT INTO topline.users (name, password_hash, owner) VALUES (%(name)s, %(hash)s, false)
ON CONFLICT (lower(name)) DO NOTHING RETURNING id;

-- name: find
SELECT id, id IN (SELECT id FROM topline.open_accounts) AS open
FROM topline.users WHERE lower(name) = lower(%(name)s);

-- name: numbered
SELECT id, name, owner,
    (SELECT coalesce(jsonb_object_agg(farm_id, role), '{}') FROM topline.roles WHERE user_id = u.id) AS roles
FROM topline.users u WHERE id = %(id)s;

-- name: password
-- The row lock makes a reset wait for a sign-in in progress, and so end its session too.
SELECT id, password_hash FROM topline.open_accounts WHERE lower(name) = lower(%(name)s) FOR SHARE;

-- name: any
SELECT FROM topline.open_accounts LIMIT 1;

-- name: remove
DELETE FROM topline.users WHERE id = %(id)s;

-- name: all
SELECT u.name, CASE WHEN u.owner THEN 'all' ELSE f.name END AS farm,
    CASE WHEN u.owner THEN 'owner' ELSE coalesce(r.role, 'closed') END AS role
FROM topline.users u
LEFT JOIN topline.roles r ON r.user_id = u.id AND NOT u.owner LEFT JOIN topline.farms f ON f.id = r.farm_id
ORDER BY u.name, f.name;

-- name: rights
SELECT 'owner' AS role, 'every farm' AS farm FROM topline.users WHERE lower(name) = lower(%(name)s) AND owner
UNION ALL (
    SELECT r.role, f.name FROM topline.users u
    JOIN topline.roles r ON r.user_id = u.id JOIN topline.farms f ON f.id = r.farm_id
    WHERE lower(u.name) = lower(%(name)s) ORDER BY f.name
);

-- name: of_farm
SELECT u.name, r.role FROM topline.roles r JOIN topline.users u ON u.id = r.user_id
WHERE r.farm_id = %(farm_id)s ORDER BY u.name;

-- name: member
SELECT u.id FROM topline.roles r JOIN topline.users u ON u.id = r.user_id
WHERE r.farm_id = %(farm_id)s AND lower(u.name) = lower(%(name)s);

-- name: set_owner
UPDATE topline.users SET owner = %(owner)s WHERE id = %(id)s;

-- name: grant
INSERT INTO topline.roles VALUES (%(id)s, %(farm_id)s, %(role)s)
ON CONFLICT (user_id, farm_id) DO UPDATE SET role = excluded.role;

-- name: withdraw
DELETE FROM topline.roles WHERE (user_id, farm_id) = (%(id)s, %(farm_id)s);

-- name: set_password
UPDATE topline.users SET password_hash = %(hash)s WHERE id = %(id)s;

-- name: end_tokens
DELETE FROM topline.tokens WHERE user_id = %(id)s;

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
FROM topline.tokens t JOIN topline.open_accounts u ON u.id = t.user_id
WHERE t.sha256 = %(digest)s AND t.expires_at > now() AND (t.name IS NULL) = %(session)s;

-- name: sign_out
DELETE FROM topline.tokens WHERE sha256 = %(digest)s;

-- name: tokens
SELECT name, created_at FROM topline.tokens WHERE user_id = %(id)s AND name IS NOT NULL ORDER BY name;

-- name: revoke_token
DELETE FROM topline.tokens WHERE user_id = %(id)s AND name = %(name)s;

-- name: forget_all_tries
DELETE FROM topline.sign_ins WHERE name = (SELECT lower(name) FROM topline.users WHERE id = %(id)s);

-- name: add
WITH old AS (
    DELETE FROM topline.invitations
    WHERE expires_at < now() AND (farm_id, lower(name)) <> (%(farm_id)s, lower(%(name)s))
)
INSERT INTO topline.invitations (sha256, farm_id, name, role, invited_by, expires_at)
VALUES (%(digest)s, %(farm_id)s, %(name)s, %(role)s, %(invited_by)s, now() + %(lasts)s)
ON CONFLICT (farm_id, lower(name)) DO UPDATE SET (sha256, name, role, invited_by, expires_at)
    = (excluded.sha256, excluded.name, excluded.role, excluded.invited_by, excluded.expires_at);

-- name: find
SELECT i.farm_id, f.name AS farm_name, i.name, i.role, u.name AS inviter
FROM topline.invitations i
JOIN topline.farms f ON f.id = i.farm_id JOIN topline.users u ON u.id = i.invited_by
WHERE i.sha256 = %(digest)s AND i.expires_at > now();

-- name: use
DELETE FROM topline.invitations WHERE sha256 = %(digest)s;

-- name: of_farm
SELECT name, role, expires_at FROM topline.invitations
WHERE farm_id = %(farm_id)s AND expires_at > now() ORDER BY name;

-- name: open_for
SELECT FROM topline.invitations
WHERE farm_id = %(farm_id)s AND lower(name) = lower(%(name)s) AND expires_at > now();

-- name: cancel
DELETE FROM topline.invitations WHERE farm_id = %(farm_id)s AND lower(name) = lower(%(name)s);

-- name: cancel_all_by
DELETE FROM topline.invitations WHERE invited_by = %(id)s;

-- name: cancel_unauthorised_by
-- Those to farms that the inviter no longer administers.
DELETE FROM topline.invitations i USING topline.users u
WHERE u.id = %(id)s AND i.invited_by = u.id AND NOT u.owner AND NOT EXISTS (
    SELECT FROM topline.roles r WHERE (r.user_id, r.farm_id, r.role) = (u.id, i.farm_id, 'administrator')
);

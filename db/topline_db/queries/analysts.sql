-- name: role
SELECT EXISTS (
    SELECT FROM pg_auth_members WHERE member = r.oid AND roleid = 'topline_analyst'::regrole
) AND NOT rolcreaterole AND NOT rolsuper AS ours
FROM pg_roles r WHERE rolname = %(role)s;

-- name: clear
DELETE FROM topline.analysts WHERE role = %(role)s;

-- name: allow
INSERT INTO topline.analysts SELECT DISTINCT %(role)s::name, unnest(%(farm_ids)s::integer[]);

-- name: all
SELECT a.role, f.name FROM topline.analysts a JOIN topline.farms f ON f.id = a.farm_id ORDER BY 1, 2;

-- A link that gives one person a role on a farm. Its row is deleted when the link is used.
CREATE TABLE topline.invitations (
    sha256 bytea PRIMARY KEY,
    farm_id integer NOT NULL REFERENCES topline.farms ON DELETE CASCADE,
    -- What the inviter calls the person. It does not refer to an account.
    name text NOT NULL,
    role text NOT NULL CHECK (role IN ('viewer', 'manager', 'administrator')),
    invited_by integer NOT NULL REFERENCES topline.users ON DELETE CASCADE,
    expires_at timestamptz NOT NULL
);
CREATE UNIQUE INDEX ON topline.invitations (farm_id, lower(name));

-- An account that has lost its last farm is closed: it cannot sign in, and its name is free again.
CREATE VIEW topline.open_accounts AS
SELECT * FROM topline.users u WHERE owner OR EXISTS (SELECT FROM topline.roles WHERE user_id = u.id);

DELETE FROM topline.tokens WHERE user_id NOT IN (SELECT id FROM topline.open_accounts);

-- A group's weight now says what it is for, and is a sale weight if it does not. In a group of
-- females on a farm with a breeding weight, it stays one only if it is nearer the farm's sale weight.
UPDATE topline.farms f SET targets = jsonb_set(targets, '{groups}', (
    SELECT jsonb_object_agg(key, value || jsonb_build_object('purpose', CASE
        WHEN weight_kg IS NULL OR breeding_kg IS NULL OR NOT females THEN 'sale'
        WHEN abs(weight_kg - sale_kg) <= abs(weight_kg - breeding_kg) THEN 'sale'
        WHEN abs(weight_kg - breeding_kg) <= 0.2 * breeding_kg THEN 'breeding'
        ELSE 'growth'
    END))
    FROM jsonb_each(targets -> 'groups'), LATERAL (
        SELECT (value ->> 'weight_kg')::float AS weight_kg, (targets ->> 'sale_weight_kg')::float AS sale_kg,
            coalesce((targets ->> 'breeding_weight_kg')::float, 0.6 * (targets ->> 'mature_weight_kg')::float)
                AS breeding_kg,
            NOT EXISTS (
                SELECT FROM topline.animals a
                WHERE a.farm_id = f.id AND a.group_name = jsonb_each.key AND left_on IS NULL AND sex <> 'female'
            ) AS females
    ) facts
)) WHERE targets -> 'groups' <> '{}';

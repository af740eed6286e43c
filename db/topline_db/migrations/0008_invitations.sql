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

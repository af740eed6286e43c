CREATE TABLE topline.devices (
    id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    farm_id integer NOT NULL REFERENCES topline.farms,
    name text NOT NULL,
    -- Tokens are 256 random bits, so a fast hash is as safe as a slow one.
    token_sha256 bytea NOT NULL UNIQUE,
    created_at timestamptz NOT NULL DEFAULT now(),
    revoked_at timestamptz,
    resend_asked_at timestamptz,
    last_seen_at timestamptz,
    heartbeat jsonb
);
CREATE UNIQUE INDEX ON topline.devices (farm_id, name) WHERE revoked_at IS NULL;

CREATE TABLE topline.users (
    id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name text NOT NULL,
    password_hash text NOT NULL,
    -- Administers the whole install, and so every farm.
    owner boolean NOT NULL
);
CREATE UNIQUE INDEX ON topline.users (lower(name));

CREATE TABLE topline.roles (
    user_id integer NOT NULL REFERENCES topline.users ON DELETE CASCADE,
    farm_id integer NOT NULL REFERENCES topline.farms,
    role text NOT NULL CHECK (role IN ('viewer', 'manager', 'administrator')),
    PRIMARY KEY (user_id, farm_id)
);

-- A browser's session has no name, and ends. An API token has a name, and lasts until revoked.
CREATE TABLE topline.tokens (
    sha256 bytea PRIMARY KEY,
    user_id integer NOT NULL REFERENCES topline.users ON DELETE CASCADE,
    name text,
    created_at timestamptz NOT NULL DEFAULT now(),
    expires_at timestamptz NOT NULL,
    UNIQUE (user_id, name)
);

CREATE TABLE topline.sign_ins (name text NOT NULL, address text NOT NULL, at timestamptz NOT NULL);

CREATE TABLE topline.analysts (
    role name NOT NULL,
    farm_id integer NOT NULL REFERENCES topline.farms,
    PRIMARY KEY (role, farm_id)
);

-- The views run with their reader's rights, so these policies hold whatever the query. Analysts
-- have no USAGE on this schema: they reach its tables only through the views.
DO $$ BEGIN
    CREATE ROLE topline_analyst;
EXCEPTION WHEN duplicate_object THEN NULL;
END $$;
GRANT USAGE ON SCHEMA herd TO topline_analyst;
ALTER TABLE topline.analysts ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON topline.analysts FOR SELECT USING (role = current_user);
GRANT SELECT ON topline.analysts TO topline_analyst;

DO $$ DECLARE name text; own text; BEGIN
    FOREACH name IN ARRAY ARRAY[
        'farms', 'lanes', 'passages', 'traits', 'estimates', 'animals', 'tags', 'stays', 'labels',
        'days', 'calibrations'
    ] LOOP
        own := CASE
            WHEN name IN ('traits', 'estimates')
                THEN 'EXISTS (SELECT FROM topline.passages p WHERE p.id = passage_id)'
            ELSE format('%I = ANY (ARRAY(SELECT a.farm_id FROM topline.analysts a))',
                CASE name WHEN 'farms' THEN 'id' ELSE 'farm_id' END)
        END;
        EXECUTE format('ALTER TABLE topline.%I ENABLE ROW LEVEL SECURITY', name);
        EXECUTE format('CREATE POLICY own ON topline.%I FOR SELECT TO topline_analyst USING (%s)', name, own);
        EXECUTE format('CREATE POLICY every ON topline.%I FOR SELECT TO topline_grafana USING (true)', name);
        EXECUTE format('GRANT SELECT ON topline.%I TO topline_analyst, topline_grafana', name);
    END LOOP;
END $$;
-- A farm's row also holds its webhook, which is a secret.
REVOKE SELECT ON topline.farms FROM topline_analyst, topline_grafana;
GRANT SELECT (id, name, time_zone, targets) ON topline.farms TO topline_analyst, topline_grafana;
GRANT SELECT ON topline.activations, topline.scale_checks TO topline_grafana;

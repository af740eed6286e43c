ALTER TABLE topline.farms
    ADD reviewed_on date,
    ADD digest_emails text[] NOT NULL DEFAULT '{}',
    ADD digest_webhook text,
    ADD emailed_on date,
    ADD posted_on date;

-- How each animal stands now, so that a list of animals reads one table.
ALTER TABLE topline.animals
    ADD seen_on date,
    ADD weighed_on date,
    ADD simulated boolean NOT NULL DEFAULT false,
    ADD weight_kg double precision,
    ADD weight_low_kg double precision,
    ADD weight_high_kg double precision,
    ADD calibrated boolean,
    ADD gain_kg_per_day double precision,
    ADD gain_margin_kg_per_day double precision,
    ADD target_kg double precision,
    ADD target_on date,
    ADD bcs double precision,
    ADD bcs_low double precision,
    ADD bcs_high double precision,
    ADD bcs_change_per_day double precision,
    ADD bcs_calibrated boolean;

CREATE TABLE topline.days (
    farm_id integer NOT NULL,
    animal text NOT NULL,
    day date NOT NULL,
    group_name text,
    -- Brought along from the farm that it was on.
    elsewhere boolean NOT NULL DEFAULT false,
    simulated boolean NOT NULL,
    passes integer NOT NULL,
    seen_kg double precision,
    weight_kg double precision,
    weight_low_kg double precision,
    weight_high_kg double precision,
    calibrated boolean,
    gain_kg_per_day double precision,
    gain_margin_kg_per_day double precision,
    seen_bcs double precision,
    bcs double precision,
    bcs_low double precision,
    bcs_high double precision,
    bcs_calibrated boolean,
    updated_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    PRIMARY KEY (farm_id, animal, day),
    FOREIGN KEY (farm_id, animal) REFERENCES topline.animals ON DELETE CASCADE
);
CREATE INDEX ON topline.days (farm_id, group_name, day)
    INCLUDE (weight_kg, gain_kg_per_day, bcs, calibrated, bcs_calibrated) WHERE NOT elsewhere;
CREATE TRIGGER same BEFORE UPDATE ON topline.days
    FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger();
CREATE TRIGGER touch BEFORE UPDATE ON topline.days FOR EACH ROW EXECUTE FUNCTION topline.touch();

-- Whose trend is out of date, from which day on. With no key, a writer never waits for a reader.
CREATE TABLE topline.stale (farm_id integer NOT NULL, tag text NOT NULL, day date NOT NULL);
CREATE INDEX ON topline.stale (farm_id, tag);
INSERT INTO topline.stale
SELECT DISTINCT farm_id, eid, date '0001-01-01' FROM topline.passages WHERE eid IS NOT NULL;

CREATE FUNCTION topline.outdate() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO topline.stale
    SELECT DISTINCT NEW.farm_id, eid, least(OLD.farm_day, NEW.farm_day)
    FROM unnest(ARRAY[OLD.eid, NEW.eid]) eid WHERE eid IS NOT NULL;
    RETURN NULL;
END $$;
CREATE TRIGGER outdate AFTER UPDATE OF eid, captured_at, held, excluded, refusal, estimated_at
    ON topline.passages FOR EACH ROW EXECUTE FUNCTION topline.outdate();

CREATE TABLE topline.alerts (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    farm_id integer NOT NULL REFERENCES topline.farms,
    animal text,
    lane_id integer REFERENCES topline.lanes,
    kind text NOT NULL,
    message text NOT NULL,
    opened_at timestamptz NOT NULL DEFAULT now(),
    -- An acknowledged alert is quiet until infinity, that is, until it closes and opens again.
    quiet_until timestamptz NOT NULL DEFAULT '-infinity',
    UNIQUE NULLS NOT DISTINCT (farm_id, animal, lane_id, kind),
    FOREIGN KEY (farm_id, animal) REFERENCES topline.animals ON DELETE CASCADE
);

CREATE TABLE topline.image_models (
    farm_id integer NOT NULL REFERENCES topline.farms,
    source text NOT NULL,
    card text NOT NULL,
    PRIMARY KEY (farm_id, source)
);

-- A photo's estimate. It joins no trend: it comes from another model than the lane's.
CREATE TABLE topline.photos (
    id text PRIMARY KEY,
    farm_id integer NOT NULL REFERENCES topline.farms,
    animal text NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    jpeg bytea NOT NULL,
    model_version text,
    refusal_message text,
    weight_kg double precision,
    weight_low_kg double precision,
    weight_high_kg double precision
);
CREATE INDEX ON topline.photos (farm_id, animal);

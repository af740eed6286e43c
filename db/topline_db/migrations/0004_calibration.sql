-- An update that changes nothing is dropped; any other sets updated_at. Triggers run by name.
CREATE FUNCTION topline.touch() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    NEW.updated_at := clock_timestamp();
    RETURN NEW;
END $$;

ALTER TABLE topline.farms
    ADD targets jsonb NOT NULL DEFAULT '{}',
    -- Calibration is due while the first is ahead of the second.
    ADD calibrations_asked bigint NOT NULL DEFAULT 0,
    ADD calibrations_done bigint NOT NULL DEFAULT 0;

-- Traits and features are wide and seldom read, so they stand apart from the passage.
CREATE TABLE topline.traits (
    passage_id text PRIMARY KEY REFERENCES topline.passages,
    traits jsonb NOT NULL
);
INSERT INTO topline.traits SELECT id, traits FROM topline.passages WHERE traits IS NOT NULL;

CREATE TABLE topline.features (
    passage_id text NOT NULL REFERENCES topline.passages,
    name text NOT NULL,
    -- Little-endian 16-bit floats.
    vector bytea NOT NULL,
    PRIMARY KEY (passage_id, name)
);

DROP VIEW herd.measurements;
-- A passage holds its current estimates; topline.estimates is the log of all that it has had.
ALTER TABLE topline.passages
    DROP traits,
    ADD farm_id integer REFERENCES topline.farms,
    ADD farm_day date,
    ADD view text NOT NULL DEFAULT 'top',
    ADD read_eid text,
    ADD excluded boolean NOT NULL DEFAULT false,
    ADD unscored_message text,
    ADD weight_kg double precision,
    ADD weight_low_kg double precision,
    ADD weight_high_kg double precision,
    ADD weight_model_version text,
    ADD calibrated boolean,
    ADD familiar boolean,
    ADD bcs double precision,
    ADD bcs_low double precision,
    ADD bcs_high double precision,
    ADD bcs_scale text,
    ADD bcs_model_version text,
    ADD bcs_calibrated boolean,
    ADD estimated_at timestamptz,
    ADD updated_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    -- NaN counts as greater than any number, so it takes the upper bound to keep it out.
    ADD CHECK (0 < weight_low_kg AND weight_low_kg <= weight_kg AND weight_kg <= weight_high_kg
        AND weight_high_kg < 10000),
    ADD CHECK (1 <= bcs_low AND bcs_low <= bcs AND bcs <= bcs_high AND bcs_high <= 10);
UPDATE topline.passages p
SET farm_id = f.id, read_eid = p.eid, farm_day = p.captured_at AT TIME ZONE f.time_zone
FROM topline.lanes l JOIN topline.farms f ON f.id = l.farm_id WHERE l.id = p.lane_id;
UPDATE topline.passages p
SET (weight_kg, weight_low_kg, weight_high_kg, weight_model_version, calibrated, familiar, estimated_at)
    = (e.weight_kg, e.weight_low_kg, e.weight_high_kg, e.model_version, e.calibrated, e.familiar,
        e.estimated_at)
FROM topline.latest_estimates e WHERE e.passage_id = p.id;
ALTER TABLE topline.passages ALTER farm_id SET NOT NULL, ALTER farm_day SET NOT NULL;
DROP INDEX topline.passages_eid_captured_at_idx;
CREATE INDEX ON topline.passages (farm_id, eid, farm_day);
CREATE INDEX ON topline.passages (farm_id, captured_at);
CREATE INDEX ON topline.passages (farm_id, updated_at, id);
CREATE INDEX ON topline.passages (farm_id, captured_at) WHERE refusal IS NOT NULL OR excluded;
CREATE INDEX ON topline.passages (received_at) WHERE refusal IS NULL AND estimated_at IS NULL;

CREATE FUNCTION topline.place_passage() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    SELECT f.id, NEW.captured_at AT TIME ZONE f.time_zone INTO NEW.farm_id, NEW.farm_day
    FROM topline.lanes l JOIN topline.farms f ON f.id = l.farm_id WHERE l.id = NEW.lane_id;
    RETURN NEW;
END $$;
CREATE TRIGGER place BEFORE INSERT OR UPDATE OF captured_at ON topline.passages
    FOR EACH ROW EXECUTE FUNCTION topline.place_passage();
CREATE TRIGGER touch BEFORE UPDATE OF eid, captured_at, held, excluded, refusal, estimated_at
    ON topline.passages FOR EACH ROW EXECUTE FUNCTION topline.touch();

DROP VIEW topline.latest_estimates;
ALTER TABLE topline.estimates RENAME weight_kg TO value;
ALTER TABLE topline.estimates RENAME weight_low_kg TO low;
ALTER TABLE topline.estimates RENAME weight_high_kg TO high;
ALTER TABLE topline.estimates
    -- Null for a weight in kilograms, here and wherever there is a scale.
    ADD scale text,
    DROP CONSTRAINT estimates_passage_id_model_version_key;
CREATE INDEX ON topline.estimates (passage_id);

-- What the farm said. The tables of animals, tags, stays and labels are worked out from these.
CREATE TABLE topline.imports (
    id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    farm_id integer NOT NULL REFERENCES topline.farms,
    name text NOT NULL,
    digest text NOT NULL,
    day date NOT NULL,
    format integer NOT NULL DEFAULT 1,
    records jsonb NOT NULL,
    summary text NOT NULL,
    -- The import on another farm that moved these animals here.
    caused_by integer REFERENCES topline.imports,
    created_at timestamptz NOT NULL DEFAULT now(),
    undone_at timestamptz
);
CREATE INDEX ON topline.imports (farm_id);

CREATE TABLE topline.animals (
    farm_id integer NOT NULL REFERENCES topline.farms,
    key text NOT NULL,
    eid text,
    vid text,
    born_on date,
    sex text,
    breed text,
    group_name text,
    calvings date[] NOT NULL DEFAULT '{}',
    dried_on date,
    left_on date,
    left_as text,
    came_from text,
    came_on date,
    updated_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    PRIMARY KEY (farm_id, key)
);

CREATE TABLE topline.tags (
    farm_id integer NOT NULL,
    eid text NOT NULL,
    animal text NOT NULL,
    PRIMARY KEY (farm_id, eid),
    FOREIGN KEY (farm_id, animal) REFERENCES topline.animals ON DELETE CASCADE
);
CREATE INDEX ON topline.tags (farm_id, animal);

CREATE TABLE topline.stays (
    farm_id integer NOT NULL,
    animal text NOT NULL,
    group_name text NOT NULL,
    since date NOT NULL,
    until date,
    PRIMARY KEY (farm_id, animal, since),
    FOREIGN KEY (farm_id, animal) REFERENCES topline.animals ON DELETE CASCADE
);

-- Scale weights and manual scores. No estimate is ever written here.
CREATE TABLE topline.labels (
    farm_id integer NOT NULL,
    animal text NOT NULL,
    day date NOT NULL,
    scale text,
    value double precision NOT NULL,
    outlier boolean NOT NULL,
    updated_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    UNIQUE NULLS NOT DISTINCT (farm_id, animal, day, scale),
    FOREIGN KEY (farm_id, animal) REFERENCES topline.animals ON DELETE CASCADE
);

CREATE TABLE topline.calibrations (
    id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    farm_id integer NOT NULL REFERENCES topline.farms,
    scale text,
    view text NOT NULL,
    segmenter_version text NOT NULL,
    traits_version integer NOT NULL,
    -- Of the labels that it was offered, so that the same ones are not tried twice.
    digest text NOT NULL,
    taught jsonb NOT NULL,
    model text NOT NULL,
    model_name text NOT NULL,
    animals integer NOT NULL,
    report jsonb NOT NULL,
    verdict text NOT NULL,
    live boolean NOT NULL DEFAULT false,
    replaced integer REFERENCES topline.calibrations,
    created_at timestamptz NOT NULL DEFAULT now(),
    updated_at timestamptz NOT NULL DEFAULT clock_timestamp()
);
CREATE UNIQUE INDEX ON topline.calibrations (farm_id, scale, view, segmenter_version, traits_version)
    NULLS NOT DISTINCT WHERE live;

CREATE TABLE topline.activations (
    farm_id integer NOT NULL REFERENCES topline.farms,
    at timestamptz NOT NULL DEFAULT clock_timestamp(),
    words text NOT NULL
);

-- How a live calibration did on a weighing that it had not been fitted on.
CREATE TABLE topline.scale_checks (
    farm_id integer NOT NULL,
    animal text NOT NULL,
    day date NOT NULL,
    lane_id integer NOT NULL REFERENCES topline.lanes,
    calibration_id integer NOT NULL REFERENCES topline.calibrations,
    scale_kg double precision NOT NULL,
    camera_kg double precision NOT NULL,
    checked_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (lane_id, day, animal)
);

DO $$ DECLARE name text; BEGIN
    FOREACH name IN ARRAY ARRAY['animals', 'labels', 'calibrations'] LOOP
        EXECUTE format('CREATE TRIGGER same BEFORE UPDATE ON topline.%I FOR EACH ROW'
            ' EXECUTE FUNCTION suppress_redundant_updates_trigger()', name);
        EXECUTE format('CREATE TRIGGER touch BEFORE UPDATE ON topline.%I FOR EACH ROW'
            ' EXECUTE FUNCTION topline.touch()', name);
    END LOOP;
END $$;

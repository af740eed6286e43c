CREATE SCHEMA topline;
COMMENT ON SCHEMA topline IS 'Topline''s own tables, which may change. Query the herd schema.';

CREATE TABLE topline.farms (
    id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name text NOT NULL UNIQUE,
    time_zone text NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now()
);
CREATE UNIQUE INDEX farms_name_in_any_case ON topline.farms (lower(name));

CREATE TABLE topline.lanes (
    id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    farm_id integer NOT NULL REFERENCES topline.farms,
    name text NOT NULL,
    UNIQUE (farm_id, name)
);

CREATE TABLE topline.passages (
    id text PRIMARY KEY,
    lane_id integer NOT NULL REFERENCES topline.lanes,
    eid text CHECK (eid ~ '^[0-9]{15}$'),
    captured_at timestamptz NOT NULL,
    received_at timestamptz NOT NULL,
    held boolean NOT NULL,
    simulated boolean NOT NULL,
    labelled boolean NOT NULL DEFAULT false,
    -- 0 once retention has removed the clip and its picture.
    stored_bytes integer NOT NULL,
    segmenter_version text NOT NULL,
    traits_version integer NOT NULL,
    frames integer NOT NULL,
    refusal text,
    refusal_message text,
    traits jsonb,
    frames_used integer,
    coverage double precision NOT NULL,
    -- As the frames gave them, even where the clip came with a measured height.
    camera_height_m double precision,
    lean_x_degrees double precision,
    lean_y_degrees double precision,
    height_was_given boolean NOT NULL,
    CHECK ((refusal IS NULL) <> (traits IS NULL))
);
CREATE INDEX ON topline.passages (lane_id, captured_at);
CREATE INDEX ON topline.passages (eid, captured_at);
CREATE INDEX ON topline.passages (received_at) INCLUDE (stored_bytes, labelled, held)
    WHERE stored_bytes > 0;

-- Rows are only ever added, so earlier figures can be reproduced.
CREATE TABLE topline.estimates (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    passage_id text NOT NULL REFERENCES topline.passages,
    model_version text NOT NULL,
    calibrated boolean NOT NULL,
    familiar boolean NOT NULL,
    weight_kg double precision NOT NULL,
    weight_low_kg double precision NOT NULL,
    weight_high_kg double precision NOT NULL,
    estimated_at timestamptz NOT NULL DEFAULT now(),
    UNIQUE (passage_id, model_version),
    -- NaN counts as greater than any number, so it takes the upper bound to keep it out.
    CHECK (0 < weight_low_kg AND weight_low_kg <= weight_kg AND weight_kg <= weight_high_kg
        AND weight_high_kg < 10000)
);

-- Farm and lane are as the sender gave them: an unknown farm is one reason to be here.
CREATE TABLE topline.set_aside (
    id text PRIMARY KEY,
    farm text NOT NULL,
    lane text NOT NULL,
    received_at timestamptz NOT NULL,
    reason text NOT NULL
);

CREATE VIEW topline.latest_estimates AS
SELECT e.* FROM topline.estimates e
WHERE NOT EXISTS (
    SELECT FROM topline.estimates later WHERE later.passage_id = e.passage_id AND later.id > e.id
);

CREATE SCHEMA herd;
COMMENT ON SCHEMA herd IS 'Stable views for analysis.';

CREATE VIEW herd.measurements WITH (security_invoker) AS
SELECT
    p.id AS passage_id,
    f.name AS farm,
    l.name AS lane,
    p.eid,
    p.captured_at,
    (p.captured_at AT TIME ZONE f.time_zone)::date AS farm_day,
    e.weight_kg,
    e.weight_low_kg,
    e.weight_high_kg,
    NULL::double precision AS bcs,
    e.calibrated,
    e.familiar,
    p.simulated,
    (p.traits ->> 'withers_height_m')::double precision AS withers_height_m,
    (p.traits ->> 'hip_height_m')::double precision AS hip_height_m,
    (p.traits ->> 'body_length_m')::double precision AS body_length_m,
    (p.traits ->> 'body_width_m')::double precision AS body_width_m,
    p.traits,
    p.frames_used,
    p.segmenter_version,
    p.traits_version,
    e.model_version AS weight_model_version,
    e.estimated_at
FROM topline.passages p
JOIN topline.lanes l ON l.id = p.lane_id
JOIN topline.farms f ON f.id = l.farm_id
JOIN topline.latest_estimates e ON e.passage_id = p.id
WHERE NOT p.held;
COMMENT ON VIEW herd.measurements IS
    'One row for each measured passage, with its latest estimate. These are never scale weights.';
COMMENT ON COLUMN herd.measurements.eid IS '15 digits as text; null when no tag was matched.';
COMMENT ON COLUMN herd.measurements.farm_day IS 'The date of capture in the farm''s time zone.';
COMMENT ON COLUMN herd.measurements.weight_low_kg IS 'With weight_high_kg, a 90% interval.';
COMMENT ON COLUMN herd.measurements.bcs IS 'Body condition score; null where it was not scored.';
COMMENT ON COLUMN herd.measurements.calibrated IS 'Whether the model was fitted to a real scale.';
COMMENT ON COLUMN herd.measurements.familiar IS 'Whether it was fitted on animals like this one.';

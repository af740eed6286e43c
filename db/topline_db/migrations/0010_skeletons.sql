ALTER TABLE topline.passages
    -- Why its weight and score are withheld, and it is kept out of calibration.
    ADD doubt text,
    -- The weight that is withheld, which helps to decide whose passage it is.
    ADD doubted_kg double precision,
    -- A manager has said that it is of its tag's animal.
    ADD confirmed boolean NOT NULL DEFAULT false,
    -- That of its period in topline.corrections, as its estimates have it.
    ADD correction jsonb,
    ADD given_height_m double precision;
CREATE INDEX ON topline.passages (farm_id, captured_at) WHERE doubt IS NOT NULL;

ALTER TABLE topline.lanes
    -- The changes of floor or lens that its passages show.
    ADD changes jsonb NOT NULL DEFAULT '[]',
    ADD skeleton_noise double precision NOT NULL DEFAULT 1,
    -- A time at which the operator said that it read true.
    ADD true_at timestamptz;

-- What is undone in a lane's passages from each time on. It follows from the lane's changes.
CREATE TABLE topline.corrections (
    lane_id integer NOT NULL REFERENCES topline.lanes ON DELETE CASCADE,
    since timestamptz NOT NULL,
    correction jsonb,
    PRIMARY KEY (lane_id, since)
);

CREATE FUNCTION topline.skeleton(traits jsonb) RETURNS double precision[] LANGUAGE sql IMMUTABLE
RETURN CASE WHEN traits ?& ARRAY['mean_height_m', 'body_length_m', 'hip_width_m', 'cap_volume_m3'] THEN ARRAY[
    (traits -> 'mean_height_m')::double precision, (traits -> 'body_length_m')::double precision,
    (traits -> 'hip_width_m')::double precision, (traits -> 'cap_volume_m3')::double precision
] END;

-- A row with a lane in place of a tag asks for that lane's changes to be looked for around a time.
ALTER TABLE topline.stale ALTER tag DROP NOT NULL, ADD lane_id integer, ADD captured_at timestamptz;

CREATE FUNCTION topline.outdate_lane() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO topline.stale
    SELECT DISTINCT NEW.farm_id, NULL, NEW.farm_day, NEW.lane_id, at
    FROM unnest(ARRAY[CASE WHEN NOT OLD.held THEN OLD.captured_at END, NEW.captured_at]) at WHERE at IS NOT NULL;
    RETURN NULL;
END $$;
CREATE TRIGGER outdate_lane AFTER UPDATE OF eid, captured_at, held, excluded, refusal ON topline.passages
    FOR EACH ROW WHEN (NEW.view = 'top' AND NOT NEW.held) EXECUTE FUNCTION topline.outdate_lane();
CREATE TRIGGER outdate_lane_when_estimated AFTER UPDATE OF estimated_at ON topline.passages
    FOR EACH ROW WHEN (NEW.view = 'top' AND NOT NEW.held AND OLD.estimated_at IS NULL)
    EXECUTE FUNCTION topline.outdate_lane();

-- The history that is already stored is judged like any other.
INSERT INTO topline.stale
SELECT farm_id, NULL, date '0001-01-01', id, at
FROM topline.lanes, unnest(ARRAY['2000-01-01', now()]::timestamptz[]) at;
INSERT INTO topline.stale SELECT farm_id, key, date '0001-01-01' FROM topline.animals;

CREATE OR REPLACE VIEW herd.measurements WITH (security_invoker) AS
SELECT p.id AS passage_id, f.name AS farm, l.name AS lane, p.eid,
    CASE WHEN p.doubt IS NULL THEN coalesce(g.animal, p.eid) END AS animal,
    p.captured_at, p.farm_day, p.view, p.weight_kg, p.weight_low_kg, p.weight_high_kg, p.calibrated,
    p.familiar, p.bcs, p.bcs_low, p.bcs_high, p.bcs_scale, p.bcs_calibrated, p.simulated,
    (t.traits ->> 'withers_height_m')::double precision - shift.height_m AS withers_height_m,
    (t.traits ->> 'hip_height_m')::double precision - shift.height_m AS hip_height_m,
    (t.traits ->> 'back_height_m')::double precision - shift.height_m AS back_height_m,
    (t.traits ->> 'waist_height_m')::double precision - shift.height_m AS waist_height_m,
    (t.traits ->> 'chest_depth_m')::double precision AS chest_depth_m,
    (t.traits ->> 'body_length_m')::double precision / exp(shift.length) AS body_length_m,
    (t.traits ->> 'body_width_m')::double precision / exp(shift.girth) AS body_width_m,
    t.traits, p.frames_used, p.segmenter_version, p.traits_version, p.weight_model_version,
    p.bcs_model_version, p.estimated_at, p.updated_at, p.doubt,
    (shift.height_m, shift.length, shift.girth) <> (0, 0, 0) AS corrected
FROM topline.passages p
JOIN topline.lanes l ON l.id = p.lane_id
JOIN topline.farms f ON f.id = p.farm_id
LEFT JOIN topline.traits t ON t.passage_id = p.id
LEFT JOIN topline.tags g ON (g.farm_id, g.eid) = (p.farm_id, p.eid),
LATERAL (SELECT
    coalesce((p.correction -> 'shift' -> 0)::double precision, 0) AS height_m,
    coalesce((p.correction -> 'shift' -> 1)::double precision, 0) AS length,
    coalesce((p.correction -> 'shift' -> 3)::double precision, 0) AS girth
) shift
WHERE p.estimated_at IS NOT NULL AND p.refusal IS NULL AND NOT p.held AND NOT p.excluded;
COMMENT ON COLUMN herd.measurements.doubt IS 'Why its animal, weight and score are withheld; else null.';
COMMENT ON COLUMN herd.measurements.corrected IS
    'Whether a change of floor or lens is undone in its weight and sizes. traits stays as measured.';

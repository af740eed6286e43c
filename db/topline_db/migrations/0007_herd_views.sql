CREATE VIEW herd.animals WITH (security_invoker) AS
SELECT f.name AS farm, a.key AS animal, a.eid, a.vid, a.born_on, a.sex, a.breed, a.group_name,
    a.calvings, a.left_on, a.left_as, a.seen_on, a.weighed_on, a.weight_kg, a.weight_low_kg,
    a.weight_high_kg, a.calibrated, a.gain_kg_per_day, a.gain_margin_kg_per_day, a.target_kg,
    a.target_on, a.bcs, a.bcs_low, a.bcs_high, coalesce(f.targets ->> 'scale', 'dairy') AS bcs_scale,
    a.bcs_calibrated, a.simulated, a.updated_at
FROM topline.animals a JOIN topline.farms f ON f.id = a.farm_id;
COMMENT ON VIEW herd.animals IS 'One row for each animal on each farm, with its trend as of seen_on.';
COMMENT ON COLUMN herd.animals.animal IS 'With farm, the key: its first EID, or V and its visual tag.';
COMMENT ON COLUMN herd.animals.eid IS 'The tag that it wears now.';
COMMENT ON COLUMN herd.animals.left_as IS 'sold, died or moved; null while it is on the farm.';
COMMENT ON COLUMN herd.animals.gain_margin_kg_per_day IS 'Half of the gain''s 90% interval.';

CREATE VIEW herd.measurements WITH (security_invoker) AS
SELECT p.id AS passage_id, f.name AS farm, l.name AS lane, p.eid, coalesce(g.animal, p.eid) AS animal,
    p.captured_at, p.farm_day, p.view, p.weight_kg, p.weight_low_kg, p.weight_high_kg, p.calibrated,
    p.familiar, p.bcs, p.bcs_low, p.bcs_high, p.bcs_scale, p.bcs_calibrated, p.simulated,
    (t.traits ->> 'withers_height_m')::double precision AS withers_height_m,
    (t.traits ->> 'hip_height_m')::double precision AS hip_height_m,
    (t.traits ->> 'back_height_m')::double precision AS back_height_m,
    (t.traits ->> 'waist_height_m')::double precision AS waist_height_m,
    (t.traits ->> 'chest_depth_m')::double precision AS chest_depth_m,
    (t.traits ->> 'body_length_m')::double precision AS body_length_m,
    (t.traits ->> 'body_width_m')::double precision AS body_width_m,
    t.traits, p.frames_used, p.segmenter_version, p.traits_version, p.weight_model_version,
    p.bcs_model_version, p.estimated_at, p.updated_at
FROM topline.passages p
JOIN topline.lanes l ON l.id = p.lane_id
JOIN topline.farms f ON f.id = p.farm_id
LEFT JOIN topline.traits t ON t.passage_id = p.id
LEFT JOIN topline.tags g ON (g.farm_id, g.eid) = (p.farm_id, p.eid)
WHERE p.estimated_at IS NOT NULL AND p.refusal IS NULL AND NOT p.held AND NOT p.excluded;
COMMENT ON VIEW herd.measurements IS
    'One row for each measured passage, with its current estimates. These are never scale weights.';
COMMENT ON COLUMN herd.measurements.eid IS '15 digits as text; null when no tag was matched.';
COMMENT ON COLUMN herd.measurements.farm_day IS 'The date of capture in the farm''s time zone.';
COMMENT ON COLUMN herd.measurements.weight_low_kg IS 'With weight_high_kg, a 90% interval.';
COMMENT ON COLUMN herd.measurements.bcs IS 'Body condition on bcs_scale; null where it was not scored.';
COMMENT ON COLUMN herd.measurements.calibrated IS 'Whether the weight model was fitted to a scale.';
COMMENT ON COLUMN herd.measurements.familiar IS 'Whether it was fitted on animals like this one.';

CREATE VIEW herd.withdrawn WITH (security_invoker) AS
SELECT p.id AS passage_id, f.name AS farm, p.updated_at
FROM topline.passages p JOIN topline.farms f ON f.id = p.farm_id
WHERE p.estimated_at IS NOT NULL AND (p.refusal IS NOT NULL OR p.excluded);
COMMENT ON VIEW herd.withdrawn IS 'Passages that have left herd.measurements. Delete your copies.';

CREATE VIEW herd.traits WITH (security_invoker) AS
SELECT m.passage_id, m.farm, m.animal, m.captured_at, m.view, t.key AS trait,
    t.value::double precision AS value, m.segmenter_version, m.traits_version, m.updated_at
FROM herd.measurements m, jsonb_each(m.traits) t;
COMMENT ON VIEW herd.traits IS 'One row for each trait of each measurement. Units are in the names.';

CREATE VIEW herd.estimates WITH (security_invoker) AS
SELECT e.passage_id, f.name AS farm, CASE WHEN e.scale IS NULL THEN 'weight_kg' ELSE 'bcs' END AS quantity,
    e.scale AS bcs_scale, e.value, e.low, e.high, e.calibrated, e.model_version,
    e.estimated_at AS updated_at
FROM topline.estimates e
JOIN topline.passages p ON p.id = e.passage_id JOIN topline.farms f ON f.id = p.farm_id;
COMMENT ON VIEW herd.estimates IS 'Every estimate that a passage has had, to reproduce old figures.';

CREATE VIEW herd.weighings WITH (security_invoker) AS
SELECT f.name AS farm, w.animal, w.day AS farm_day, w.value AS weight_kg, w.updated_at
FROM topline.labels w JOIN topline.farms f ON f.id = w.farm_id WHERE w.scale IS NULL;
COMMENT ON VIEW herd.weighings IS 'Imported scale weights, one for each animal and day.';

CREATE VIEW herd.scores WITH (security_invoker) AS
SELECT f.name AS farm, s.animal, s.day AS farm_day, s.value AS bcs, s.scale AS bcs_scale, s.outlier,
    s.updated_at
FROM topline.labels s JOIN topline.farms f ON f.id = s.farm_id WHERE s.scale IS NOT NULL;
COMMENT ON VIEW herd.scores IS 'Imported condition scores: the median of each day''s scorers.';
COMMENT ON COLUMN herd.scores.outlier IS 'Unlike the weeks on either side, and so not used.';

CREATE VIEW herd.memberships WITH (security_invoker) AS
SELECT f.name AS farm, s.animal, s.group_name, nullif(s.since, '0001-01-01') AS since, s.until
FROM topline.stays s JOIN topline.farms f ON f.id = s.farm_id;
COMMENT ON VIEW herd.memberships IS 'Time in a group, from since to the day before until. Null is open.';

CREATE VIEW herd.daily_trends WITH (security_invoker) AS
SELECT f.name AS farm, d.animal, d.day AS farm_day, d.group_name, d.passes, d.seen_kg, d.weight_kg,
    d.weight_low_kg, d.weight_high_kg, d.calibrated, d.gain_kg_per_day, d.gain_margin_kg_per_day,
    d.seen_bcs, d.bcs, d.bcs_low, d.bcs_high, d.bcs_calibrated, d.elsewhere, d.simulated, d.updated_at
FROM topline.days d JOIN topline.farms f ON f.id = d.farm_id;
COMMENT ON VIEW herd.daily_trends IS
    'One row for each animal and day with a pass, weighing or score: the trend as it stood that day.';
COMMENT ON COLUMN herd.daily_trends.group_name IS 'The group that it was in on that day.';
COMMENT ON COLUMN herd.daily_trends.seen_kg IS 'The median of that day''s passes.';
COMMENT ON COLUMN herd.daily_trends.gain_kg_per_day IS 'Null while there are too few days to tell.';
COMMENT ON COLUMN herd.daily_trends.elsewhere IS 'From before it moved here. Leave it out of farm totals.';

CREATE VIEW herd.calibrations WITH (security_invoker) AS
SELECT f.name AS farm, c.id AS calibration_id, 'calibration/' || c.id AS model_version,
    CASE WHEN c.scale IS NULL THEN 'weight_kg' ELSE 'bcs' END AS quantity, c.scale AS bcs_scale, c.view,
    c.segmenter_version, c.traits_version, c.model_name, c.animals,
    (c.report -> 'figures' ->> 'mape')::double precision AS mape,
    (c.report -> 'figures' ->> 'mae')::double precision AS mae,
    (c.report -> 'figures' ->> 'coverage')::double precision AS coverage,
    c.live, c.verdict, c.created_at, c.updated_at
FROM topline.calibrations c JOIN topline.farms f ON f.id = c.farm_id;
COMMENT ON VIEW herd.calibrations IS 'Every calibration that was fitted, with its held-out accuracy.';

GRANT SELECT ON ALL TABLES IN SCHEMA herd TO topline_analyst, topline_grafana;

-- Made-up rows in the shape of real ones: 1,000 animals on a farm, each passing on 100 days.
SET session_replication_role = replica;
CREATE TEMP TABLE made AS
SELECT f.id AS farm_id, '999' || lpad((f.id * 10000 + n)::text, 12, '0') AS eid, n,
    'Pen ' || n % 8 AS group_name, 350 + 200 * random() AS kg, 0.5 + random() AS gain
FROM topline.farms f, generate_series(1, 1000) n
WHERE NOT EXISTS (SELECT FROM topline.lanes WHERE farm_id = f.id);

INSERT INTO topline.lanes (farm_id, name) SELECT DISTINCT farm_id, 'race' FROM made;
INSERT INTO topline.animals (
    farm_id, key, eid, vid, sex, group_name, seen_on, weight_kg, weight_low_kg, weight_high_kg, calibrated,
    gain_kg_per_day, gain_margin_kg_per_day, target_kg, bcs, bcs_low, bcs_high, bcs_calibrated
)
SELECT farm_id, eid, eid, n, 'female', group_name, current_date, kg, 0.95 * kg, 1.05 * kg, true, gain, 0.2,
    500, 2 + gain, 1.8 + gain, 2.2 + gain, true
FROM made;
INSERT INTO topline.tags SELECT farm_id, eid, eid FROM made;
INSERT INTO topline.stays SELECT farm_id, eid, group_name, '0001-01-01' FROM made;
INSERT INTO topline.labels SELECT farm_id, eid, current_date - 30, NULL, kg - 30 * gain, false FROM made;
INSERT INTO topline.alerts (farm_id, animal, kind, message)
SELECT farm_id, eid, 'losing_weight', 'Losing weight.' FROM made WHERE n % 50 = 0;

CREATE TEMP VIEW passes AS
SELECT m.*, current_date - ago AS day, kg - ago * gain AS seen, md5(eid || ago) AS id,
    current_date - ago + n * interval '1 second' AS at
FROM (SELECT generate_series(99, 0, -1) AS ago) days, LATERAL (SELECT * FROM made WHERE ago >= 0 OFFSET 0) m;

INSERT INTO topline.passages (
    id, lane_id, farm_id, farm_day, eid, read_eid, captured_at, received_at, held, simulated, stored_bytes,
    segmenter_version, traits_version, frames, frames_used, coverage, height_was_given, weight_kg,
    weight_low_kg, weight_high_kg, weight_model_version, calibrated, familiar, bcs, bcs_low, bcs_high,
    bcs_scale, bcs_calibrated, estimated_at, updated_at
)
SELECT p.id, (SELECT id FROM topline.lanes WHERE farm_id = p.farm_id), farm_id, day,
    CASE WHEN n % 50 <> 1 THEN eid END, eid, at, at, false, true, 0, 'laed/1', 2, 8, 4, 1, false, seen,
    0.93 * seen, 1.07 * seen, 'calibration/1', true, true, 3, 2.75, 3.25, 'dairy', true, at, at
FROM passes p;
INSERT INTO topline.traits
SELECT id, '{"mean_height_m": 1.3, "body_length_m": 1.4, "cap_volume_m3": 0.3}' FROM passes;
INSERT INTO topline.days (
    farm_id, animal, day, group_name, simulated, passes, seen_kg, weight_kg, weight_low_kg, weight_high_kg,
    calibrated, gain_kg_per_day, seen_bcs, bcs, bcs_low, bcs_high, bcs_calibrated
)
SELECT farm_id, eid, day, group_name, true, 1, seen, seen, 0.95 * seen, 1.05 * seen, true, gain, 3, 3, 2.8,
    3.2, true
FROM passes;
UPDATE topline.farms SET reviewed_on = now() AT TIME ZONE time_zone;

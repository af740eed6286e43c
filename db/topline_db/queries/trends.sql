-- name: stale_farms
SELECT id FROM topline.farms f WHERE EXISTS (SELECT FROM topline.stale WHERE farm_id = f.id) ORDER BY id;

-- name: new_day
UPDATE topline.farms SET reviewed_on = now() AT TIME ZONE time_zone
WHERE reviewed_on IS DISTINCT FROM (now() AT TIME ZONE time_zone)::date
RETURNING id, reviewed_on;

-- name: take_stale
WITH taken AS (
    DELETE FROM topline.stale WHERE farm_id = %(farm_id)s AND tag IN (
        SELECT DISTINCT tag FROM topline.stale WHERE farm_id = %(farm_id)s AND tag IS NOT NULL
        ORDER BY tag LIMIT %(most)s
    ) RETURNING tag, day
)
SELECT tag, min(day) AS day FROM taken GROUP BY tag;

-- name: animals
SELECT a.key, a.born_on, a.sex, a.calvings, a.dried_on, a.left_on, a.came_from, min(s.day) AS stale_from,
    (SELECT array_agg(kind) FROM topline.alerts WHERE (farm_id, animal) = (a.farm_id, a.key)) AS alerts
FROM unnest(%(tags)s::text[], %(days)s::date[]) s (tag, day)
LEFT JOIN topline.tags t ON (t.farm_id, t.eid) = (%(farm_id)s, s.tag)
JOIN topline.animals a ON (a.farm_id, a.key) = (%(farm_id)s, coalesce(t.animal, s.tag))
GROUP BY a.farm_id, a.key;

-- name: passes
SELECT t.animal, p.farm_day, p.view, p.lane_id, p.simulated, p.weight_kg, p.weight_low_kg, p.weight_high_kg,
    p.calibrated, CASE p.bcs_scale WHEN %(scale)s THEN p.bcs END AS bcs, p.bcs_low, p.bcs_high,
    p.bcs_calibrated, hashtext(concat(p.segmenter_version, p.correction)) AS setup
FROM topline.tags t JOIN topline.passages p USING (farm_id, eid)
WHERE t.farm_id = %(farm_id)s AND t.animal = ANY (%(keys)s)
    AND p.estimated_at IS NOT NULL AND p.refusal IS NULL AND NOT p.held AND NOT p.excluded
    AND p.doubt IS NULL
ORDER BY p.captured_at, p.id;

-- name: labels
SELECT animal, day, scale, value FROM topline.labels
WHERE farm_id = %(farm_id)s AND animal = ANY (%(keys)s) AND NOT outlier AND rejected IS NULL
    AND coalesce(scale, %(scale)s) = %(scale)s;

-- name: stays
SELECT animal, group_name, since FROM topline.stays
WHERE farm_id = %(farm_id)s AND animal = ANY (%(keys)s) ORDER BY since;

-- name: last_day
SELECT farm_day FROM topline.passages WHERE farm_id = %(farm_id)s AND NOT held AND doubt IS NULL
ORDER BY captured_at DESC LIMIT 1;

-- name: put_days
WITH given AS (SELECT * FROM jsonb_populate_recordset(NULL::topline.days, %(rows)s)), gone AS (
    DELETE FROM topline.days d USING unnest(%(keys)s::text[], %(since)s::date[]) s (key, since)
    WHERE (d.farm_id, d.animal) = (%(farm_id)s, s.key) AND d.day >= s.since
        AND NOT EXISTS (SELECT FROM given g WHERE (g.animal, g.day) = (d.animal, d.day))
)
INSERT INTO topline.days
SELECT %(farm_id)s, animal, day, group_name, false, simulated, passes, seen_kg, weight_kg, weight_low_kg,
    weight_high_kg, calibrated, gain_kg_per_day, gain_margin_kg_per_day, seen_bcs, bcs, bcs_low,
    bcs_high, bcs_calibrated
FROM given
ON CONFLICT (farm_id, animal, day) DO UPDATE SET (
    group_name, elsewhere, simulated, passes, seen_kg, weight_kg, weight_low_kg, weight_high_kg,
    calibrated, gain_kg_per_day, gain_margin_kg_per_day, seen_bcs, bcs, bcs_low, bcs_high, bcs_calibrated
) = (
    excluded.group_name, false, excluded.simulated, excluded.passes, excluded.seen_kg,
    excluded.weight_kg, excluded.weight_low_kg, excluded.weight_high_kg, excluded.calibrated,
    excluded.gain_kg_per_day, excluded.gain_margin_kg_per_day, excluded.seen_bcs, excluded.bcs,
    excluded.bcs_low, excluded.bcs_high, excluded.bcs_calibrated
);

-- name: bring_history
-- Only the farm that it left can record a move, so this shows nothing that that farm did not give.
INSERT INTO topline.days
SELECT a.farm_id, a.key, d.day, NULL, true, d.simulated, d.passes, d.seen_kg, d.weight_kg, d.weight_low_kg,
    d.weight_high_kg, d.calibrated, d.gain_kg_per_day, d.gain_margin_kg_per_day,
    CASE WHEN alike THEN d.seen_bcs END, CASE WHEN alike THEN d.bcs END,
    CASE WHEN alike THEN d.bcs_low END, CASE WHEN alike THEN d.bcs_high END, d.bcs_calibrated
FROM topline.animals a
JOIN topline.farms f ON f.name = a.came_from
JOIN topline.tags t ON (t.farm_id, t.eid) = (f.id, a.key)
JOIN topline.days d ON (d.farm_id, d.animal) = (t.farm_id, t.animal) AND d.day <= a.came_on,
LATERAL (SELECT coalesce(f.targets ->> 'scale', 'dairy') = %(scale)s AS alike) scales
WHERE a.farm_id = %(farm_id)s AND a.key = ANY (%(keys)s)
ON CONFLICT DO NOTHING;

-- name: put_standings
UPDATE topline.animals a SET (
    group_name, seen_on, weighed_on, simulated, weight_kg, weight_low_kg, weight_high_kg, calibrated,
    gain_kg_per_day, gain_margin_kg_per_day, target_kg, target_on, bcs, bcs_low, bcs_high,
    bcs_change_per_day, bcs_calibrated
) = (
    n.group_name, n.seen_on, n.weighed_on, n.simulated, n.weight_kg, n.weight_low_kg, n.weight_high_kg,
    n.calibrated, n.gain_kg_per_day, n.gain_margin_kg_per_day, n.target_kg, n.target_on, n.bcs,
    n.bcs_low, n.bcs_high, n.bcs_change_per_day, n.bcs_calibrated
)
FROM jsonb_populate_recordset(NULL::topline.animals, %(rows)s) n
WHERE (a.farm_id, a.key) = (%(farm_id)s, n.key);

-- Each gives a page after the row whose keys were `first` and `second`, and those of its own rows.

-- name: animals
SELECT animal AS first, '' AS second, * FROM herd.animals
WHERE farm = %(farm)s AND updated_at >= %(since)s AND animal > coalesce(%(first)s, '')
ORDER BY animal LIMIT %(most)s;

-- name: measurements
SELECT p.updated_at::text AS first, p.id AS second, m.* FROM (
    SELECT id, updated_at FROM topline.passages
    WHERE farm_id = %(farm_id)s AND updated_at >= %(since)s
        AND (updated_at, id) > (coalesce(%(first)s::timestamptz, '-infinity'), %(second)s)
        AND estimated_at IS NOT NULL AND refusal IS NULL AND NOT held AND NOT excluded
    ORDER BY updated_at, id LIMIT %(most)s
) p, LATERAL (SELECT * FROM herd.measurements WHERE passage_id = p.id LIMIT 1) m
ORDER BY p.updated_at, p.id;

-- name: withdrawn
SELECT passage_id AS first, '' AS second, * FROM herd.withdrawn
WHERE farm = %(farm)s AND updated_at >= %(since)s AND passage_id > coalesce(%(first)s, '')
ORDER BY passage_id LIMIT %(most)s;

-- name: weighings
SELECT farm_day::text AS first, animal AS second, * FROM herd.weighings
WHERE farm = %(farm)s AND updated_at >= %(since)s
    AND (farm_day, animal) > (coalesce(%(first)s::date, '-infinity'), %(second)s)
ORDER BY farm_day, animal LIMIT %(most)s;

-- name: scores
SELECT farm_day::text AS first, animal || ' ' || bcs_scale AS second, * FROM herd.scores
WHERE farm = %(farm)s AND updated_at >= %(since)s
    AND (farm_day, animal || ' ' || bcs_scale) > (coalesce(%(first)s::date, '-infinity'), %(second)s)
ORDER BY farm_day, 2 LIMIT %(most)s;

-- name: daily_trends
SELECT d.day::text AS first, d.animal AS second, t.* FROM (
    SELECT animal, day FROM topline.days
    WHERE farm_id = %(farm_id)s AND updated_at >= %(since)s
        AND (animal, day) > (%(second)s, coalesce(%(first)s::date, '-infinity'))
    ORDER BY animal, day LIMIT %(most)s
) d, LATERAL (
    SELECT * FROM herd.daily_trends WHERE (farm, animal, farm_day) = (%(farm)s, d.animal, d.day) LIMIT 1
) t
ORDER BY d.animal, d.day;

-- name: calibrations
SELECT calibration_id::text AS first, '' AS second, * FROM herd.calibrations
WHERE farm = %(farm)s AND updated_at >= %(since)s AND calibration_id > coalesce(%(first)s::integer, 0)
ORDER BY calibration_id LIMIT %(most)s;

-- name: events
-- For ICAR. A passage that was withdrawn, or lost its animal, is sent again as deleted.
SELECT updated_at::text AS first, id AS second, id, coalesce(eid, read_eid) AS eid, captured_at, updated_at,
    weight_kg, weight_low_kg, weight_high_kg, calibrated, bcs, bcs_scale, bcs_calibrated, simulated,
    excluded OR eid IS NULL OR refusal IS NOT NULL AS deleted
FROM topline.passages
WHERE farm_id = %(farm_id)s AND updated_at >= %(since)s AND updated_at < %(until)s
    AND (updated_at, id) > (coalesce(%(first)s::timestamptz, '-infinity'), %(second)s)
    AND coalesce(eid, read_eid) IS NOT NULL AND NOT held AND estimated_at IS NOT NULL
    AND (CASE WHEN %(scores)s THEN bcs ELSE weight_kg END IS NOT NULL OR refusal IS NOT NULL)
ORDER BY updated_at, id LIMIT %(most)s;

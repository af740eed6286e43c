-- name: live
SELECT id, created_at, scale FROM topline.calibrations
WHERE live AND (farm_id, view, segmenter_version, traits_version)
    = (%(farm_id)s, %(view)s, %(segmenter_version)s, %(traits_version)s);

-- name: model
SELECT model FROM topline.calibrations WHERE id = %(id)s;

-- name: inputs
SELECT p.id, p.lane_id, p.correction, t.traits, f.names, f.vectors
FROM topline.passages p JOIN topline.traits t ON t.passage_id = p.id,
LATERAL (
    SELECT array_agg(name) AS names, array_agg(vector) AS vectors FROM topline.features
    WHERE passage_id = p.id AND (%(extras)s::text[] IS NULL OR name = ANY (%(extras)s))
) f
WHERE p.id = ANY (%(ids)s);

-- name: lock
SELECT id, doubt, correction FROM topline.passages WHERE id = ANY (%(ids)s) ORDER BY id FOR NO KEY UPDATE;

-- name: put
WITH new AS (SELECT * FROM jsonb_populate_recordset(NULL::topline.passages, %(rows)s)), logged AS (
    INSERT INTO topline.estimates (passage_id, scale, model_version, calibrated, familiar, value, low, high)
    SELECT n.id, e.scale, e.version, e.calibrated, e.familiar, e.value, e.low, e.high
    FROM new n JOIN topline.passages p USING (id), LATERAL (VALUES
        (NULL, n.weight_model_version, p.weight_model_version, n.calibrated, n.familiar, n.weight_kg,
            n.weight_low_kg, n.weight_high_kg),
        (n.bcs_scale, n.bcs_model_version, CASE p.bcs_scale WHEN n.bcs_scale THEN p.bcs_model_version END,
            n.bcs_calibrated, true, n.bcs, n.bcs_low, n.bcs_high)
    ) e (scale, version, was, calibrated, familiar, value, low, high)
    WHERE p.id = ANY (%(ids)s) AND e.value IS NOT NULL AND (e.version IS DISTINCT FROM e.was OR CASE
        WHEN e.scale IS NULL THEN (e.value, e.high) IS DISTINCT FROM (p.weight_kg, p.weight_high_kg)
        ELSE (e.value, e.high) IS DISTINCT FROM (p.bcs, p.bcs_high)
    END)
)
UPDATE topline.passages p SET (
    weight_kg, weight_low_kg, weight_high_kg, weight_model_version, calibrated, familiar, bcs, bcs_low,
    bcs_high, bcs_scale, bcs_model_version, bcs_calibrated, doubted_kg, estimated_at
) = (
    n.weight_kg, n.weight_low_kg, n.weight_high_kg, n.weight_model_version, n.calibrated, n.familiar,
    n.bcs, n.bcs_low, n.bcs_high, n.bcs_scale, n.bcs_model_version, n.bcs_calibrated, n.doubted_kg, now()
) FROM new n WHERE n.id = p.id AND p.id = ANY (%(ids)s);

-- name: bases
SELECT DISTINCT farm_id, view, segmenter_version, traits_version FROM topline.passages
WHERE farm_id = %(farm_id)s AND refusal IS NULL;

-- name: bases_of
SELECT farm_id, view, segmenter_version, traits_version, array_agg(id ORDER BY id) AS ids
FROM topline.passages WHERE id = ANY (%(ids)s) AND refusal IS NULL GROUP BY 1, 2, 3, 4;

-- name: outdated
SELECT id FROM topline.passages
WHERE (farm_id, view, segmenter_version, traits_version)
        = (%(farm_id)s, %(view)s, %(segmenter_version)s, %(traits_version)s)
    AND refusal IS NULL AND estimated_at IS NOT NULL AND (
        weight_model_version IS DISTINCT FROM %(weight)s
        OR bcs IS NOT NULL AND (bcs_model_version, bcs_scale) IS DISTINCT FROM (%(bcs)s, %(scale)s)
    )
ORDER BY id;

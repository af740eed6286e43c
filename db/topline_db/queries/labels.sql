-- name: score_scale
SELECT coalesce(targets ->> 'scale', 'dairy') AS scale FROM topline.farms WHERE id = %(farm_id)s;

-- name: with_passes
-- Each label with its animal's three nearest estimates on either side. A doubted passage has no interval.
WITH seen AS NOT MATERIALIZED (
    SELECT p.farm_id, p.eid, p.farm_day, p.captured_at, p.doubt IS NOT NULL AS doubted, e.*
    FROM topline.passages p, LATERAL (
        SELECT CASE WHEN weighed THEN coalesce(weight_kg, doubted_kg) WHEN bcs_scale = %(scale)s THEN bcs END
                AS value,
            CASE WHEN weighed THEN weight_low_kg ELSE bcs_low END AS low,
            CASE WHEN weighed THEN weight_high_kg ELSE bcs_high END AS high,
            CASE WHEN weighed THEN calibrated ELSE bcs_calibrated END AS calibrated
        FROM (SELECT %(scale)s::text IS NULL AS weighed) quantity
    ) e
    WHERE e.value IS NOT NULL AND p.refusal IS NULL AND NOT p.held AND NOT p.excluded
)
SELECT l.animal, l.day, l.value, l.import_id, l.rejected, (
    SELECT json_agg(json_build_array(
        p.doubted, l.day - p.farm_day, p.value, p.low, p.high, p.calibrated, EXISTS (
            SELECT FROM unnest(a.calvings) calved
            WHERE calved BETWEEN least(p.farm_day, l.day) AND greatest(p.farm_day, l.day)
        )
    ))
    FROM topline.tags t, LATERAL (
        (
            SELECT * FROM seen
            WHERE (farm_id, eid) = (t.farm_id, t.eid) AND farm_day BETWEEN l.day - %(reach)s AND l.day
            ORDER BY farm_day DESC, captured_at DESC LIMIT 3
        ) UNION ALL (
            SELECT * FROM seen
            WHERE (farm_id, eid) = (t.farm_id, t.eid) AND farm_day BETWEEN l.day + 1 AND l.day + %(reach)s
            ORDER BY farm_day, captured_at LIMIT 3
        )
    ) p
    WHERE (t.farm_id, t.animal) = (l.farm_id, l.animal)
) AS passes
FROM topline.labels l JOIN topline.animals a ON (a.farm_id, a.key) = (l.farm_id, l.animal)
WHERE l.farm_id = %(farm_id)s AND l.scale IS NOT DISTINCT FROM %(scale)s;

-- name: mistyped
-- What the latest fit of each view left out.
SELECT jsonb_array_elements_text(report -> 'mistyped') AS label FROM (
    SELECT DISTINCT ON (view) report FROM topline.calibrations
    WHERE farm_id = %(farm_id)s AND scale IS NOT DISTINCT FROM %(scale)s
        AND digest <> '' AND NOT starts_with(digest, 'rejected')
    ORDER BY view, id DESC
) latest;

-- name: reject
WITH changed AS (
    UPDATE topline.labels l SET rejected = n.rejected
    FROM jsonb_populate_recordset(NULL::topline.labels, %(rows)s) n
    WHERE (l.farm_id, l.animal, l.day) = (%(farm_id)s, n.animal, n.day)
        AND l.scale IS NOT DISTINCT FROM n.scale
    RETURNING l.animal, l.day, l.scale, l.rejected
), unfounded AS (
    DELETE FROM topline.scale_checks c USING changed n
    WHERE (c.farm_id, c.animal, c.day) = (%(farm_id)s, n.animal, n.day)
        AND n.scale IS NULL AND n.rejected IS NOT NULL
)
INSERT INTO topline.stale SELECT %(farm_id)s, animal, min(day) FROM changed GROUP BY animal;

-- name: rejected
SELECT l.import_id, i.name AS file, l.scale, l.rejected AS reason, count(*), to_json((
    array_agg(
        json_build_object('key', a.key, 'eid', a.eid, 'vid', a.vid, 'day', l.day, 'value', l.value)
        ORDER BY l.day DESC, a.key
    )
)[:20]) AS labels
FROM topline.labels l
JOIN topline.animals a ON (a.farm_id, a.key) = (l.farm_id, l.animal)
JOIN topline.farms f ON f.id = l.farm_id
LEFT JOIN topline.imports i ON i.id = l.import_id
WHERE l.farm_id = %(farm_id)s AND l.rejected IS NOT NULL
    AND (l.scale IS NULL OR l.scale = coalesce(f.targets ->> 'scale', 'dairy'))
GROUP BY l.import_id, i.name, l.scale, l.rejected
ORDER BY l.import_id DESC NULLS LAST, l.scale NULLS FIRST, l.rejected;

ALTER TABLE topline.labels
    -- Why calibration rejected the label. A rejected label feeds no trend, list or alert.
    ADD rejected text,
    -- The import that gave it, since a wrong unit is wrong for a whole file.
    ADD import_id integer;

-- The latest import with such a label on that day. The farm's next import or undo makes it exact.
ALTER TABLE topline.labels DISABLE TRIGGER touch;
UPDATE topline.labels l SET import_id = given.id
FROM (
    SELECT i.farm_id, coalesce((r ->> 'day')::date, i.day) AS day, kind.weighed, max(i.id) AS id
    FROM topline.imports i, jsonb_array_elements(i.records) r,
        (VALUES ('weight_kg', true), ('bcs', false)) kind (field, weighed)
    WHERE i.undone_at IS NULL AND r ? kind.field
    GROUP BY 1, 2, 3
) given
WHERE (l.farm_id, l.day, l.scale IS NULL) = (given.farm_id, given.day, given.weighed);
ALTER TABLE topline.labels ENABLE TRIGGER touch;

CREATE OR REPLACE VIEW herd.weighings WITH (security_invoker) AS
SELECT f.name AS farm, w.animal, w.day AS farm_day, w.value AS weight_kg, w.updated_at, w.rejected
FROM topline.labels w JOIN topline.farms f ON f.id = w.farm_id WHERE w.scale IS NULL;
COMMENT ON COLUMN herd.weighings.rejected IS 'Why it feeds no trend or list; null while it is used.';

CREATE OR REPLACE VIEW herd.scores WITH (security_invoker) AS
SELECT f.name AS farm, s.animal, s.day AS farm_day, s.value AS bcs, s.scale AS bcs_scale, s.outlier,
    s.updated_at, s.rejected
FROM topline.labels s JOIN topline.farms f ON f.id = s.farm_id WHERE s.scale IS NOT NULL;
COMMENT ON COLUMN herd.scores.rejected IS 'Why it feeds no trend or list; null while it is used.';

CREATE OR REPLACE VIEW herd.calibrations WITH (security_invoker) AS
SELECT f.name AS farm, c.id AS calibration_id, 'calibration/' || c.id AS model_version,
    CASE WHEN c.scale IS NULL THEN 'weight_kg' ELSE 'bcs' END AS quantity, c.scale AS bcs_scale, c.view,
    c.segmenter_version, c.traits_version, c.model_name, c.animals,
    (c.report -> 'figures' ->> 'mape')::double precision AS mape,
    (c.report -> 'figures' ->> 'mae')::double precision AS mae,
    (c.report -> 'figures' ->> 'coverage')::double precision AS coverage,
    c.live AND (c.scale IS NULL OR c.scale = coalesce(f.targets ->> 'scale', 'dairy')) AS live,
    c.verdict, c.created_at, c.updated_at
FROM topline.calibrations c JOIN topline.farms f ON f.id = c.farm_id;
COMMENT ON COLUMN herd.calibrations.live IS 'In use now, which a fit on another scale than the farm''s is not.';

-- A label is judged by the first three passes after it, however much later they come. So when the
-- trends take up such a pass, calibration is asked to review the farm's labels.
CREATE FUNCTION topline.ask_for_label_review() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE topline.farms SET calibrations_asked = calibrations_asked + 1 WHERE id IN (
        SELECT s.farm_id FROM (SELECT DISTINCT * FROM taken WHERE day > '1990-01-01') s
        JOIN topline.tags t ON (t.farm_id, t.eid) = (s.farm_id, s.tag)
        JOIN topline.labels l ON (l.farm_id, l.animal) = (t.farm_id, t.animal)
            AND l.day BETWEEN s.day - 365 AND s.day
        WHERE NOT EXISTS (
            SELECT FROM topline.passages p
            WHERE (p.farm_id, p.eid) = (t.farm_id, t.eid) AND p.farm_day > l.day AND p.farm_day < s.day
                AND p.refusal IS NULL AND NOT p.held AND NOT p.excluded
            OFFSET 2
        )
    );
    RETURN NULL;
END $$;
CREATE TRIGGER ask_for_label_review AFTER DELETE ON topline.stale REFERENCING OLD TABLE AS taken
    FOR EACH STATEMENT EXECUTE FUNCTION topline.ask_for_label_review();

-- Every farm's labels are reviewed, its live fits are fitted again, and its scores follow the starter.
UPDATE topline.farms SET calibrations_asked = calibrations_asked + 1;

-- name: lock
SELECT pg_advisory_xact_lock(hashtext('topline herd'), %(farm_id)s);

-- name: seen_eids
SELECT DISTINCT eid FROM topline.passages WHERE farm_id = %(farm_id)s AND eid IS NOT NULL;

-- name: put
WITH given AS (SELECT * FROM jsonb_populate_recordset(NULL::topline.animals, %(rows)s)), gone AS (
    DELETE FROM topline.animals WHERE farm_id = %(farm_id)s AND key NOT IN (SELECT key FROM given)
)
INSERT INTO topline.animals (
    farm_id, key, eid, vid, born_on, sex, breed, calvings, dried_on, left_on, left_as, came_from, came_on
)
SELECT %(farm_id)s, key, eid, vid, born_on, sex, breed, calvings, dried_on, left_on, left_as,
    came_from, came_on
FROM given
ON CONFLICT (farm_id, key) DO UPDATE
SET (eid, vid, born_on, sex, breed, calvings, dried_on, left_on, left_as, came_from, came_on) = (
    excluded.eid, excluded.vid, excluded.born_on, excluded.sex, excluded.breed, excluded.calvings,
    excluded.dried_on, excluded.left_on, excluded.left_as, excluded.came_from, excluded.came_on
);

-- name: put_tags
WITH given AS (SELECT * FROM jsonb_populate_recordset(NULL::topline.tags, %(rows)s)), gone AS (
    DELETE FROM topline.tags WHERE farm_id = %(farm_id)s AND eid NOT IN (SELECT eid FROM given)
)
INSERT INTO topline.tags SELECT %(farm_id)s, eid, animal FROM given
ON CONFLICT (farm_id, eid) DO UPDATE SET animal = excluded.animal WHERE tags.animal <> excluded.animal;

-- name: touch_retagged
-- Their `animal` in herd.measurements is about to change.
UPDATE topline.passages p SET eid = p.eid
FROM jsonb_populate_recordset(NULL::topline.tags, %(rows)s) given
LEFT JOIN topline.tags t ON (t.farm_id, t.eid) = (%(farm_id)s, given.eid)
WHERE (p.farm_id, p.eid) = (%(farm_id)s, given.eid) AND given.animal <> coalesce(t.animal, given.eid);

-- name: clear_stays
DELETE FROM topline.stays WHERE farm_id = %(farm_id)s;

-- name: add_stays
INSERT INTO topline.stays SELECT %(farm_id)s, animal, group_name, since, until
FROM jsonb_populate_recordset(NULL::topline.stays, %(rows)s);

-- name: put_labels
WITH given AS (SELECT * FROM jsonb_populate_recordset(NULL::topline.labels, %(rows)s)), gone AS (
    DELETE FROM topline.labels l WHERE farm_id = %(farm_id)s AND NOT EXISTS (
        SELECT FROM given g
        WHERE (g.animal, g.day, coalesce(g.scale, '')) = (l.animal, l.day, coalesce(l.scale, ''))
    )
), unfounded AS (
    DELETE FROM topline.scale_checks c WHERE farm_id = %(farm_id)s AND NOT EXISTS (
        SELECT FROM given g WHERE (g.animal, g.day, g.value) = (c.animal, c.day, c.scale_kg)
    )
)
INSERT INTO topline.labels (farm_id, animal, day, scale, value, outlier, import_id)
SELECT %(farm_id)s, animal, day, scale, value, outlier, import_id FROM given
ON CONFLICT (farm_id, animal, day, scale) DO UPDATE
SET (value, outlier, import_id) = (excluded.value, excluded.outlier, excluded.import_id);

-- name: outdate
INSERT INTO topline.stale SELECT farm_id, key, %(day)s FROM topline.animals
WHERE farm_id = %(farm_id)s AND (left_on IS NULL OR %(day)s::date < '1990-01-01');

-- name: add_seen
WITH new AS (
    SELECT eid FROM unnest(%(tags)s::text[]) eid
    WHERE NOT EXISTS (SELECT FROM topline.tags t WHERE (t.farm_id, t.eid) = (%(farm_id)s, eid.eid))
        AND EXISTS (SELECT FROM topline.passages p WHERE (p.farm_id, p.eid) = (%(farm_id)s, eid.eid))
), added AS (
    INSERT INTO topline.animals (farm_id, key, eid) SELECT %(farm_id)s, eid, eid FROM new
)
INSERT INTO topline.tags SELECT %(farm_id)s, eid, eid FROM new;

-- name: find
SELECT a.* FROM topline.animals a
WHERE a.farm_id = %(farm_id)s AND a.key = coalesce(
    (SELECT animal FROM topline.tags WHERE farm_id = %(farm_id)s AND eid = %(key)s), %(key)s
);

-- name: wearing
SELECT eid FROM topline.animals
WHERE farm_id = %(farm_id)s AND vid = upper(%(vid)s) AND left_on IS NULL AND eid IS NOT NULL;

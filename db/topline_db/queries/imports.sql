-- name: live
SELECT id, day, records, digest FROM topline.imports
WHERE farm_id = %(farm_id)s AND undone_at IS NULL ORDER BY id;

-- name: add
INSERT INTO topline.imports (farm_id, name, digest, day, records, summary, caused_by)
VALUES (%(farm_id)s, %(name)s, %(digest)s, %(day)s, %(records)s, %(summary)s, %(caused_by)s)
RETURNING id;

-- name: undo
UPDATE topline.imports SET undone_at = now()
WHERE undone_at IS NULL AND %(id)s IN (id, caused_by) AND EXISTS (
    SELECT FROM topline.imports i WHERE i.id = %(id)s AND i.farm_id = %(farm_id)s AND i.caused_by IS NULL
)
RETURNING farm_id;

-- name: all
SELECT id, name, summary, created_at, undone_at, caused_by FROM topline.imports
WHERE farm_id = %(farm_id)s ORDER BY id DESC LIMIT 200;

-- name: matched
SELECT count(*) FROM unnest(%(eids)s::text[], %(days)s::date[]) w (eids, day)
WHERE EXISTS (
    SELECT FROM topline.passages p
    WHERE p.farm_id = %(farm_id)s AND p.eid = ANY (string_to_array(w.eids, ' '))
        AND p.farm_day BETWEEN w.day - %(within)s AND w.day + %(within)s
        AND p.refusal IS NULL AND NOT p.held AND NOT p.excluded
);

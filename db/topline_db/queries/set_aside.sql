-- name: add
INSERT INTO topline.set_aside (id, farm, lane, received_at, reason)
VALUES (%(id)s, %(farm)s, %(lane)s, %(received_at)s, %(reason)s)
ON CONFLICT (id) DO UPDATE SET reason = excluded.reason;

-- name: remove
DELETE FROM topline.set_aside WHERE id = %(id)s;

-- name: all
SELECT id, farm, lane FROM topline.set_aside ORDER BY received_at;

-- name: count
SELECT count(*) FROM topline.set_aside;

-- name: add
INSERT INTO topline.farms (name, time_zone) VALUES (%(name)s, %(time_zone)s)
ON CONFLICT DO NOTHING;

-- name: find
SELECT id, name, time_zone, targets FROM topline.farms WHERE lower(name) = lower(%(name)s);

-- name: all
SELECT id, name, time_zone, targets FROM topline.farms ORDER BY name;

-- name: knows_time_zone
SELECT FROM pg_timezone_names WHERE name = %(time_zone)s;

-- name: add_lane
INSERT INTO topline.lanes (farm_id, name) VALUES (%(farm_id)s, %(name)s) ON CONFLICT DO NOTHING;

-- name: find_lane
SELECT l.id FROM topline.lanes l JOIN topline.farms f ON f.id = l.farm_id
WHERE f.name = %(farm)s AND l.name = %(name)s;

-- name: numbered
SELECT id, name, time_zone, targets FROM topline.farms WHERE id = %(id)s;

-- name: set_targets
UPDATE topline.farms SET targets = %(targets)s WHERE id = %(id)s;

-- name: clear_scores
-- Until trends are redone on a new scale, the lists would judge the old scale's scores by its limits.
UPDATE topline.animals SET (bcs, bcs_low, bcs_high, bcs_change_per_day) = (NULL, NULL, NULL, NULL)
WHERE farm_id = %(id)s AND bcs IS NOT NULL;

-- name: groups
SELECT DISTINCT group_name FROM topline.animals
WHERE farm_id = %(id)s AND left_on IS NULL AND group_name <> '';

-- name: digest
SELECT digest_emails, digest_webhook FROM topline.farms WHERE id = %(id)s;

-- name: set_digest
UPDATE topline.farms SET digest_emails = %(emails)s, digest_webhook = %(webhook)s WHERE id = %(id)s;

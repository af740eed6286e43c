-- name: put
INSERT INTO topline.image_models VALUES (%(farm_id)s, %(source)s, %(card)s)
ON CONFLICT (farm_id, source) DO UPDATE SET card = excluded.card;

-- name: clear
DELETE FROM topline.image_models WHERE farm_id = %(farm_id)s;

-- name: find
SELECT card FROM topline.image_models m JOIN topline.farms f ON f.id = m.farm_id
WHERE f.name = %(farm)s AND source = %(source)s;

-- name: sources
SELECT source FROM topline.image_models WHERE farm_id = %(farm_id)s;

-- name: add_photo
INSERT INTO topline.photos (
    id, farm_id, animal, jpeg, model_version, refusal_message, weight_kg, weight_low_kg, weight_high_kg
) VALUES (
    gen_random_uuid(), %(farm_id)s, %(animal)s, %(jpeg)s, %(weight_model_version)s, %(refusal_message)s,
    %(weight_kg)s, %(weight_low_kg)s, %(weight_high_kg)s
);

-- name: photo
SELECT jpeg FROM topline.photos WHERE farm_id = %(farm_id)s AND id = %(id)s;

-- name: animals
-- A list is acted on, so an uncalibrated animal joins it only when its whole interval does.
-- `heifer_kg` and `other_kg` give the list's weight for each group, and under '' for all the rest.
-- `female` and `cow` follow the rules of topline.growth.alerts.Standing.
SELECT a.*, list_kg, old_weight_on, count(*) OVER () AS total,
    count(*) FILTER (WHERE eid IS NULL) OVER () AS without_eid, count(old_weight_on) OVER () AS old_weights,
    (SELECT array_agg(kind) FROM topline.alerts x WHERE (x.farm_id, x.animal) = (a.farm_id, a.key)) AS alerts
FROM topline.animals a,
LATERAL (SELECT
    coalesce(sex = 'female', group_name = ANY(%(breeding_groups)s::text[]), false) AS female,
    greatest(seen_on, weighed_on) AS latest_on
) known,
LATERAL (SELECT
    calvings <> '{}' OR dried_on IS NOT NULL OR female AND coalesce(born_on <= %(cows_born_by)s, false) AS cow,
    CASE WHEN weight_kg IS NOT NULL AND latest_on < %(recent_from)s THEN latest_on END AS old_weight_on,
    CASE WHEN female THEN %(heifer_kg)s::jsonb ELSE %(other_kg)s::jsonb END AS by_group
) kinds,
LATERAL (SELECT
    CASE WHEN calibrated THEN weight_kg ELSE weight_low_kg END AS sure_kg,
    (by_group ->> CASE WHEN by_group ? group_name THEN group_name ELSE '' END)::float AS list_kg,
    CASE WHEN bcs_calibrated THEN bcs ELSE bcs_high END AS sure_bcs,
    CASE %(sort)s::text
        WHEN 'weight' THEN weight_kg WHEN 'gain' THEN gain_kg_per_day WHEN 'condition' THEN bcs
        WHEN 'seen' THEN seen_on - date '2000-01-01' WHEN 'target' THEN target_on - date '2000-01-01'
    END AS number,
    CASE %(sort)s::text WHEN 'group' THEN group_name WHEN 'tag' THEN lpad(coalesce(vid, eid), 80) END AS words
) derived
WHERE farm_id = %(farm_id)s
    AND (left_on IS NULL OR %(list)s = 'all' AND %(search)s <> '')
    AND (%(group)s::text IS NULL OR group_name = %(group)s)
    AND (%(search)s = '' OR strpos(lower(vid), lower(%(search)s)) > 0
        OR strpos(concat_ws(' ', key, eid), replace(%(search)s, ' ', '')) > 0)
    AND CASE %(list)s::text
        WHEN 'ready' THEN sure_kg >= list_kg - %(rounding_kg)s AND NOT cow
        WHEN 'breeding' THEN sure_kg >= list_kg - %(rounding_kg)s AND NOT cow AND female
        WHEN 'thin' THEN sure_bcs <= %(score)s::float OR NOT %(typed)s AND key IN (
            SELECT animal FROM topline.alerts WHERE farm_id = %(farm_id)s AND kind = 'too_thin'
        )
        WHEN 'losing' THEN key IN (
            SELECT animal FROM topline.alerts WHERE farm_id = %(farm_id)s AND kind = 'losing_weight'
        )
        ELSE true
    END
ORDER BY number * CASE WHEN %(down)s THEN -1 ELSE 1 END,
    CASE WHEN %(down)s THEN words END DESC NULLS LAST, words, key
LIMIT %(most)s OFFSET %(skip)s;

-- name: unsexed
-- The animals that cannot be on the breeding list, since nothing says that they are female.
SELECT count(*) AS head FROM topline.animals
WHERE farm_id = %(farm_id)s AND left_on IS NULL AND sex IS NULL AND calvings = '{}' AND dried_on IS NULL
    AND (%(group)s::text IS NULL OR group_name = %(group)s)
    AND NOT coalesce(group_name = ANY(%(breeding_groups)s::text[]), false);

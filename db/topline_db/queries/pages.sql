-- name: summaries
-- Of the animals on a farm that were seen in the last week. A day's weather moves every gain
-- alike, so a tenth of their variance is not averaged away.
SELECT a.farm_id, CASE WHEN %(by_group)s THEN group_name END AS group_name, count(*) AS head,
    count(*) FILTER (WHERE lately) AS seen,
    avg(weight_kg) FILTER (WHERE lately) AS weight_kg,
    avg(gain_kg_per_day) FILTER (WHERE lately) AS gain_kg_per_day,
    sqrt(avg(gain_margin_kg_per_day ^ 2) FILTER (WHERE lately)
        * (0.1 + 0.9 / nullif(count(gain_kg_per_day) FILTER (WHERE lately), 0))) AS gain_margin_kg_per_day,
    avg(bcs) FILTER (WHERE lately) AS bcs,
    -- The day by which half of those with a target are at it.
    CASE WHEN %(by_group)s THEN nullif(percentile_disc(0.5) WITHIN GROUP (
        ORDER BY CASE WHEN weight_kg >= target_kg THEN today ELSE coalesce(target_on, 'infinity') END
    ) FILTER (WHERE %(by_group)s AND lately AND target_kg IS NOT NULL), 'infinity') END AS target_on,
    bool_and(calibrated) FILTER (WHERE lately) AS calibrated,
    bool_and(bcs_calibrated) FILTER (WHERE lately) AS bcs_calibrated,
    bool_or(simulated) AS simulated
FROM topline.animals a
JOIN (SELECT id, (now() AT TIME ZONE time_zone)::date AS today FROM topline.farms OFFSET 0) f ON f.id = a.farm_id,
LATERAL (SELECT seen_on > today - 7 AS lately) recency
WHERE a.farm_id = ANY (%(farm_ids)s) AND left_on IS NULL
GROUP BY 1, 2 ORDER BY 1, 2;

-- name: attention
SELECT farm_id, kind, count(*) FROM topline.alerts
WHERE farm_id = ANY (%(farm_ids)s) AND quiet_until < now() GROUP BY 1, 2 ORDER BY 1, 2;

-- name: distributions
SELECT array_agg(weight_kg) FILTER (WHERE weight_kg IS NOT NULL) AS weights,
    array_agg(gain_kg_per_day) FILTER (WHERE gain_kg_per_day IS NOT NULL) AS gains,
    array_agg(bcs) FILTER (WHERE bcs IS NOT NULL) AS scores
FROM topline.animals
WHERE farm_id = %(farm_id)s AND left_on IS NULL AND seen_on > %(today)s::date - 7
    AND (%(group)s::text IS NULL OR group_name = %(group)s);

-- name: unidentified
SELECT l.name AS lane, array_agg(p.weight_kg) AS weights, bool_and(p.calibrated) AS calibrated
FROM topline.passages p JOIN topline.lanes l ON l.id = p.lane_id
WHERE p.farm_id = %(farm_id)s AND p.eid IS NULL AND p.farm_day > %(today)s::date - 7
    AND p.weight_kg IS NOT NULL AND NOT p.held AND NOT p.excluded
GROUP BY l.name ORDER BY l.name;

-- name: doubted
SELECT count(*) FROM topline.passages
WHERE farm_id = %(farm_id)s AND doubt IS NOT NULL AND NOT excluded AND correction ->> 'withheld' IS NULL
    AND captured_at > now() - interval '7 days';

-- name: neighbours
-- The passages with this one's tag that are nearest to it in time, itself among them.
SELECT * FROM (
    SELECT p.id, p.captured_at, p.doubt, p.correction, p.weight_kg, p.calibrated, p.simulated,
        (SELECT traits FROM topline.traits WHERE passage_id = p.id)
    FROM topline.passages p
    WHERE p.farm_id = %(farm_id)s AND p.eid = %(eid)s AND p.view = 'top' AND p.refusal IS NULL AND NOT p.held
        AND NOT p.excluded
    ORDER BY abs(date_part('epoch', p.captured_at - %(at)s)) LIMIT 5
) nearest ORDER BY captured_at DESC;

-- name: group_days
-- A day on which under half of the group was seen would show who passed, not how they grew.
SELECT * FROM (
    SELECT day, count(*) AS head, max(count(*)) OVER (ORDER BY day ROWS BETWEEN 3 PRECEDING AND 3 FOLLOWING) AS most,
        CASE WHEN 2 * count(weight_kg) > count(*) THEN avg(weight_kg) END AS weight_kg,
        CASE WHEN 2 * count(bcs) > count(*) THEN avg(bcs) END AS bcs, bool_and(calibrated) AS calibrated,
        bool_and(bcs_calibrated) AS bcs_calibrated
    FROM topline.days
    WHERE farm_id = %(farm_id)s AND group_name = %(group)s AND day > %(today)s::date - 120 AND NOT elsewhere
    GROUP BY day
) days WHERE 2 * head >= most ORDER BY day;

-- name: days
SELECT * FROM topline.days WHERE farm_id = %(farm_id)s AND animal = %(animal)s ORDER BY day;

-- name: labels
SELECT day, scale, value, outlier FROM topline.labels
WHERE farm_id = %(farm_id)s AND animal = %(animal)s AND rejected IS NULL ORDER BY day;

-- name: passes
SELECT p.*, l.name AS lane FROM topline.tags t
JOIN topline.passages p USING (farm_id, eid) JOIN topline.lanes l ON l.id = p.lane_id
WHERE t.farm_id = %(farm_id)s AND t.animal = %(animal)s
ORDER BY p.captured_at DESC LIMIT %(most)s OFFSET %(skip)s;

-- name: dimensions
SELECT DISTINCT ON (p.view) p.view, p.farm_day, p.correction,
    (SELECT traits FROM topline.traits WHERE passage_id = p.id)
FROM topline.tags t JOIN topline.passages p USING (farm_id, eid)
WHERE t.farm_id = %(farm_id)s AND t.animal = %(animal)s AND p.view <> 'rump'
    AND p.refusal IS NULL AND NOT p.held AND NOT p.excluded AND p.doubt IS NULL
ORDER BY p.view DESC, p.captured_at DESC;

-- name: passages
SELECT p.*, l.name AS lane, a.vid FROM (
    SELECT * FROM topline.passages WHERE farm_id = %(farm_id)s AND CASE %(only)s::text
        WHEN 'refused' THEN refusal IS NOT NULL WHEN 'unidentified' THEN eid IS NULL
        WHEN 'doubted' THEN doubt IS NOT NULL AND NOT excluded ELSE true
    END
    ORDER BY captured_at DESC LIMIT %(most)s OFFSET %(skip)s
) p
JOIN topline.lanes l ON l.id = p.lane_id
LEFT JOIN topline.tags t ON (t.farm_id, t.eid) = (p.farm_id, p.eid)
LEFT JOIN topline.animals a ON (a.farm_id, a.key) = (t.farm_id, t.animal)
ORDER BY p.captured_at DESC;

-- name: passage
SELECT p.*, l.name AS lane, a.vid, x.traits,
    EXISTS (SELECT FROM topline.features WHERE passage_id = p.id AND starts_with(name, 'image_')) AS by_image
FROM topline.passages p
JOIN topline.lanes l ON l.id = p.lane_id
LEFT JOIN topline.traits x ON x.passage_id = p.id
LEFT JOIN topline.tags t ON (t.farm_id, t.eid) = (p.farm_id, p.eid)
LEFT JOIN topline.animals a ON (a.farm_id, a.key) = (t.farm_id, t.animal)
WHERE p.farm_id = %(farm_id)s AND p.id = %(id)s;

-- name: measurements
SELECT p.captured_at, l.name AS lane, p.eid, p.weight_kg, p.weight_low_kg, p.weight_high_kg, p.calibrated,
    p.bcs, p.bcs_low, p.bcs_high, p.bcs_calibrated, p.simulated
FROM topline.passages p JOIN topline.lanes l ON l.id = p.lane_id
WHERE p.farm_id = %(farm_id)s AND p.estimated_at IS NOT NULL AND p.refusal IS NULL AND NOT p.held
    AND NOT p.excluded
ORDER BY p.captured_at;

-- name: photos
SELECT id, created_at, refusal_message, weight_kg, weight_low_kg, weight_high_kg, true AS calibrated
FROM topline.photos WHERE farm_id = %(farm_id)s AND animal = %(animal)s ORDER BY created_at DESC LIMIT 6;

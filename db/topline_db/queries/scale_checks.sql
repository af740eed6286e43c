-- name: of_lane
SELECT camera_kg / scale_kg AS ratio, c.animal, fit.animals AS fitted_on
FROM topline.scale_checks c
JOIN topline.lanes l ON l.id = c.lane_id
JOIN topline.calibrations fit ON fit.id = c.calibration_id
WHERE l.id = %(id)s AND c.checked_at >= l.baseline_from
ORDER BY c.day DESC, c.checked_at DESC, md5(c.animal) LIMIT %(window)s;

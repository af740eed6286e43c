-- Why calibration rejected the label. A rejected label feeds no trend, list or alert.
ALTER TABLE topline.labels ADD rejected text;

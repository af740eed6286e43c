-- Why the passage is kept out of its animal's figures and out of calibration.
ALTER TABLE topline.passages ADD doubt text;

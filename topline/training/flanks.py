"""What do the side view's networks learn from? Simulated flanks, varied as real ones vary."""

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from topline.arrays import Floats
from topline.simulator.sides import any_side


def flank(seed: int) -> tuple[Floats, Floats]:
    """The points of this animal alone, and its landmarks."""
    side = any_side(seed)
    points = side.cloud(side.mask)
    return points[np.abs(points[:, 1]) < 0.7], side.landmarks


def other_breed(rng: Generator, points: Floats, landmarks: Floats) -> tuple[Floats, Floats]:
    """A heavier neck and brisket, a tucked flank, a raised tailhead, shorter legs, and a lean."""
    pin, shoulder = landmarks[-2:, 0]
    points, height_m = np.vstack([landmarks, points]), landmarks[0, 2]
    along, level = (points[:, 0] - pin) / (shoulder - pin), points[:, 2] / height_m
    low = np.clip((0.8 - level) / 0.3, 0, 1) * np.clip(level / 0.35, 0, 1)
    high = np.clip((level - 0.7) / 0.3, 0, 1)
    for at, wide, part, least, most in (
        (1.05, 0.13, low, -0.11, 0.01),
        (1.25, 0.15, low, -0.1, 0.01),
        (0.28, 0.09, low, -0.02, 0.08),
        (0.55, 0.12, low, -0.03, 0.04),
        (0.6, 2.0, low, -0.06, 0.02),
        (0.05, 0.08, high, -0.01, 0.04),
        (1.1, 0.1, high, -0.02, 0.05),
    ):
        bump = part * np.exp(-(((along - at) / wide) ** 2) / 2)
        points[:, 2] += height_m * rng.uniform(least, most) * bump
    if rng.random() < 0.4:  # a hind leg that trails, or is lifted in a kick or a long stride
        leg = (along < 0.3) & (level < 0.9) & (np.sign(points[:, 1]) != rng.choice([-1, 0, 1]))
        below_m = height_m * (0.9 - level) * np.clip((0.3 - along) / 0.25, 0, 1) * leg
        swing = rng.uniform(0.2, 1.1)
        points[:, 0] -= (
            np.sign(shoulder - pin) * np.sin(swing) * np.minimum(below_m, 0.5 * height_m)
        )
        points[:, 2] += (1 - np.cos(swing)) * below_m
    lean = Rotation.from_rotvec(rng.normal(0, [0.04, 0.01, 0.05])).as_matrix()
    points = points * rng.normal(1, [0.04, 0.15, 0]) @ lean
    return points[len(landmarks) :], points[: len(landmarks)]


def other_scanner(rng: Generator, points: Floats) -> Floats:
    """As it is, or from a sparse and noisy LiDAR, or scanned from both sides."""
    if rng.random() < 0.15:
        points = np.vstack([points, points * (1, -1, 1)])
    if rng.random() < 0.5:
        points = points[rng.random(len(points)) < rng.uniform(2500, 8000) / max(len(points), 1)]
        noise_m = rng.uniform(0, 0.05) * (1 + rng.uniform(0, 1) * np.abs(points[:, :1]))
        points = points + noise_m * rng.normal(size=points.shape) * (0.25, 1, 0.2)
    return points

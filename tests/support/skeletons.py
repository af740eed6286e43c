"""Traits of simulated animals, worked out from their proportions and not from frames."""

import numpy as np

from topline.simulator.animal import Kind, draw_animal

NOISE = np.array([0.004, 0.01, 0.01, 0.012])
"""A little more than rendered and measured passages have."""


def traits(rng, number, maturity=1.0, floor_m=0.0, scale=1.0, kind=Kind.DAIRY):
    """As a lane reads them that makes heights `floor_m` too great and lengths `scale` times so."""
    animal = draw_animal(9_000_000 + number, kind, min(maturity, 1))
    height_m = animal.withers_height_m
    taller = 1 + floor_m / height_m
    shares = np.array([1, 0.95 * animal.length, animal.hips, 0.78 * animal.barrel])
    read = height_m * shares * taller ** np.array([1, 0, 0.15, 0.27]) * [1, scale, scale, scale]
    high, long, hooks, girth = (read * np.exp(rng.normal(0, NOISE))).tolist()
    return {
        "mean_height_m": high,
        "hip_height_m": high + 0.01,
        "body_length_m": long,
        "hip_width_m": hooks,
        "cap_volume_m3": np.pi / 4 * long * girth**2,
    }

"""What is a simulated lane's herd? Heifers and cows with test tags, fixed by the lane's name."""

import zlib
from dataclasses import replace

import numpy as np

from topline.camera import Camera
from topline.simulator.anatomy import build
from topline.simulator.animal import Kind, draw_animal
from topline.simulator.lane import Layout, draw_lane
from topline.simulator.scene import Scene, draw_rig
from topline.simulator.traffic import Walker

_FIRST_ANIMAL = 10**10
"""No shipped model was fitted on these."""


def simulated_lane(
    name: str, size: tuple[int, int] = (848, 480), animals: int = 40
) -> tuple[Scene, list[Walker]]:
    """One animal in thirty has lost its tag. ISO 11784 keeps the country code 999 for tests."""
    seed = zlib.crc32(name.encode())
    rng = np.random.default_rng(seed)
    kind, herd = list(Kind)[rng.integers(2)], []
    for number in range(first := _FIRST_ANIMAL + seed % 10**6 * 10**4, first + animals):
        body = build(draw_animal(number, kind, maturity=min(1.0, rng.uniform(0.45, 1.2))))
        herd.append(Walker(body, f"999{number:012d}" if rng.random() > 1 / 30 else None))
    rig = draw_rig(rng, Camera.D435, height_m=rng.uniform(2.9, 3.2))
    rig = replace(rig, size=size, intrinsics=Camera.D435.intrinsics(*size))
    layout = [Layout.RAILS, Layout.WALLS, Layout.CHUTE][rng.integers(3)]
    widest_m = max(walker.body.width_m for walker in herd)
    return Scene(draw_lane(rng, (widest_m, 1.4), rig.height_m - 0.55, layout), rig), herd

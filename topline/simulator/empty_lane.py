"""Gives simulated footage the picture of its empty lane, with the same faults as its frames."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from topline.clips.footage import Footage
from topline.inference import thumbnail
from topline.simulator.scene import Scene


def with_empty_frame(rng: Generator, footage: Footage, scene: Scene) -> Footage:
    """Return the footage with a frame of the empty lane added last, for faults to be drawn on."""
    depth = np.concatenate([footage.depth, scene.shoot(rng)[0][None]])
    return replace(footage, depth=depth, times_s=(*footage.times_s, 0))


def as_clip(footage: Footage) -> Footage:
    """Return footage whose last frame has become its empty lane, as a capture agent sends it."""
    lane = np.rint(thumbnail.shrink(footage.depth[-1], 1)).astype(np.uint16)
    return replace(footage.take(list(range(len(footage) - 1))), empty_lane=lane)

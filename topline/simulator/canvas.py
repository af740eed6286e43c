"""Lets things be drawn onto depth frames, real or simulated, around the animal in them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.random import Generator

from topline.arrays import Floats, Mask
from topline.body.back import Back
from topline.body.floor import Floor
from topline.clips.footage import Footage
from topline.simulator.mesh import Mesh
from topline.simulator.raster import inverse_depth

_GROUND_M = 0.15
"""Whatever is lower than this is ground."""


@dataclass(frozen=True)
class Canvas:
    """Clean footage in the animal's coordinates: x forward from the trunk's middle, z up."""

    footage: Footage
    floor: Floor
    back: Back

    @property
    def half_length_m(self) -> float:
        return self.back.length_m / 2

    @property
    def half_width_m(self) -> float:
        return float(self.back.width_m.max()) / 2

    @property
    def top_m(self) -> float:
        return float(self.back.topline_m.max())

    @cached_property
    def depth_m(self) -> Floats:
        return np.asarray(self.footage.depth * np.float32(self.footage.depth_scale_m))

    def places(self, height_m: float) -> tuple[Floats, Floats]:
        """Return the x and y [H, W] at which each pixel's ray meets a level plane."""
        middle, forward = self._axis
        xy = self._rays[:2] * self._depth_at(height_m) - middle[:, None, None]
        return xy[0] * forward[0] + xy[1] * forward[1], xy[1] * forward[0] - xy[0] * forward[1]

    def with_depth(self, depth_m: Floats) -> Footage:
        depth = np.rint(depth_m / self.footage.depth_scale_m).clip(0, 65_534)
        return replace(self.footage, depth=depth.astype(np.uint16))

    def with_thing(self, mesh: Mesh) -> Footage:
        middle, forward = self._axis
        placed = mesh.placed(middle[0], middle[1], np.arctan2(forward[1], forward[0]))
        _, height, width = self.footage.depth.shape
        points = self.floor.unlevel(placed.vertices.T).T
        inverse = inverse_depth(points, placed.faces, self.footage.intrinsics, (width, height))
        in_front = (inverse * self.depth_m > 1) | ((inverse > 0) & (self.depth_m == 0))
        return self.with_depth(np.where(in_front, 1 / np.maximum(inverse, 1e-3), self.depth_m))

    def with_ground(self, where: Mask, rise_m: float | Floats) -> Footage:
        """Return the footage with the ground raised, or lowered, in these pixels."""
        ground = where & (self.depth_m > self._depth_at(max(_GROUND_M, float(np.max(rise_m)))))
        surface_m = np.maximum(self.depth_m, self._depth_at(_GROUND_M)) + rise_m / self._rays[2]
        return self.with_depth(np.where(ground, surface_m, self.depth_m))

    def anywhere_on_trunk(self, rng: Generator) -> tuple[float, float]:
        x, y = rng.uniform(-1.15, 1.15, 2) * (self.half_length_m, self.half_width_m)
        return x, y

    def overhead_m(self, rng: Generator) -> float:
        """Return a height between the back and the camera."""
        return self.top_m + rng.uniform(0.1, 0.55) * (self.floor.camera_height_m - self.top_m)

    def in_line_of_sight(self, x: float, y: float, height_m: float) -> Floats:
        """Return the point at this height that hides (x, y) on the back."""
        middle, forward = self._axis
        lens = np.array([-middle @ forward, middle[0] * forward[1] - middle[1] * forward[0]])
        share = (height_m - self.top_m) / (self.floor.camera_height_m - self.top_m)
        return np.append((1 - share) * np.array([x, y]) + share * lens, height_m)

    @cached_property
    def _axis(self) -> tuple[Floats, Floats]:
        pins, neck = self.back.spine_xy_m[[0, -1]]
        return (pins + neck) / 2, (neck - pins) / np.linalg.norm(neck - pins)

    @cached_property
    def _rays(self) -> Floats:
        """[(x, y, height), H, W] how far each pixel's ray goes in one metre of depth."""
        rows, columns = np.indices(self.footage.depth.shape[1:])
        x, y = self.footage.intrinsics.rays(
            np.asarray(columns, np.float32), np.asarray(rows, np.float32)
        )
        rays = np.stack([x, y, np.ones_like(x)])
        levelled = self.floor.level(rays.reshape(3, -1)).reshape(rays.shape)
        levelled[2] -= self.floor.camera_height_m
        return levelled

    def _depth_at(self, height_m: float) -> Floats:
        return np.asarray((height_m - self.floor.camera_height_m) / self._rays[2])

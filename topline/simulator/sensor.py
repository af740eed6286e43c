"""What does a real camera make of a perfect depth image? Noise, shadows, blur and holes."""

from dataclasses import dataclass
from enum import StrEnum

import cv2
import numpy as np
from numpy.random import Generator

from topline.arrays import Depth, Floats, Image, Mask

_FARTHEST_M = 12.0
_STEREO_PX_M = 424 * 0.05
"""A D435's focal length times its baseline: disparity in pixels at 1 m, 848 pixels wide."""


class Principle(StrEnum):
    STEREO = "stereo"
    TIME_OF_FLIGHT = "time-of-flight"
    IDEAL = "ideal"
    """Depth drawn from a scan or by another program: sharp, with ragged gaps."""


@dataclass(frozen=True)
class Sensor:
    """One camera's faults. Lengths in pixels are for a frame whose short side is 480."""

    seed: int
    principle: Principle
    noise: float
    """Stereo: disparity noise in pixels. Time of flight: depth noise in metres at 2 m."""
    blur_px: float
    bridge_px: float
    """Stereo matching paints over gaps narrower than this, joining a flank to a rail."""
    patchiness: float
    """About the share of the frame that is lost in patches."""

    def read(self, inverse_depth: Floats, rng: Generator) -> Depth:
        """Millimetres [H, W] from a perfect 1 / depth image."""
        # The same seed each frame: much of a camera's error stays put and does not average out.
        fixed = np.random.default_rng([self.seed, 1])
        faults = {
            Principle.STEREO: self._stereo,
            Principle.TIME_OF_FLIGHT: self._time_of_flight,
            Principle.IDEAL: self._ideal,
        }
        depth_m, lost = faults[self.principle](inverse_depth, rng, fixed)
        patches = _field(fixed, depth_m.shape, fixed.uniform(15, 90))
        patches += 0.3 * _field(rng, depth_m.shape, 5)
        lost |= patches > np.quantile(patches[::4, ::4], 1 - self.patchiness)
        lost |= (depth_m > _FARTHEST_M) | (depth_m < 0.3)
        return np.asarray(np.where(lost, 0, np.rint(depth_m * 1000)), np.uint16)

    def _stereo(self, inverse: Floats, rng: Generator, fixed: Generator) -> tuple[Floats, Mask]:
        shape, scale = inverse.shape, min(inverse.shape) / 480
        disparity = inverse * np.float32(_STEREO_PX_M)
        # Matching windows make edges wander by a pixel or two.
        rows, columns = np.indices(shape, np.float32)
        wander = fixed.uniform(0.4, 1.3) * scale
        columns_seen, rows_seen = (at + wander * _field(rng, shape, 9) for at in (columns, rows))
        seen = cv2.remap(disparity, columns_seen, rows_seen, cv2.INTER_NEAREST, None, 1)
        bridged = cv2.morphologyEx(seen, cv2.MORPH_CLOSE, _window(self.bridge_px * scale))
        seen = np.where(_field(fixed, shape, 50) > -0.7, bridged, seen)
        # The second lens cannot see what lies just behind the left edge of something nearer.
        in_second = columns - seen * scale
        nearest_beyond = np.minimum.accumulate(in_second[:, ::-1], axis=1)[:, ::-1]
        lost = (in_second > nearest_beyond + 1.5 * scale) & (_field(rng, shape, 30) > -0.8)
        lost |= in_second < fixed.uniform(0, 25) * scale
        step = cv2.morphologyEx(seen, cv2.MORPH_GRADIENT, _window(2))
        lost |= step > fixed.uniform(3, 9) + 2 * _field(rng, shape, 14)
        # Small steps become ramps, which reach further over the far side than over the near one.
        smooth = cv2.GaussianBlur(seen, (0, 0), self.blur_px * scale)
        read: Floats = np.maximum(smooth, seen + fixed.uniform(0.1, 0.7) * (smooth - seen))
        grain = 0.6 * _field(fixed, shape, 16) + 0.7 * _field(rng, shape, 11)
        read += self.noise * (grain + 0.25 * _field(rng, shape, 5) + 0.4 * _field(fixed, shape, 90))
        return _STEREO_PX_M / np.maximum(np.rint(read * 32) / 32, 1 / 32), lost

    def _time_of_flight(
        self, inverse: Floats, rng: Generator, fixed: Generator
    ) -> tuple[Floats, Mask]:
        shape = inverse.shape
        depth_m = 1 / np.maximum(inverse, 1e-3)
        rows, columns = np.indices(shape, np.float32)
        corner = np.hypot(2 * columns / shape[1] - 1, 2 * rows / shape[0] - 1)
        step = cv2.morphologyEx(depth_m, cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8))
        chance = rng.random(shape, np.float32)
        # A pixel across an edge mixes two echoes: it is dropped, or floats between the surfaces.
        mixed = cv2.GaussianBlur(depth_m, (3, 3), 0.8)
        depth_m = np.where(step > 0.1, mixed, depth_m)
        lost = (step > 0.15) & (chance < fixed.uniform(0.6, 1.0))
        lost |= corner + 0.2 * chance > fixed.uniform(1.05, 1.5)
        spread = self.noise * (depth_m / 2) * (1 + 2 * corner**4)
        grain = rng.standard_normal(shape, np.float32) + _field(fixed, shape, 90)
        return depth_m + spread * grain, lost

    def _ideal(self, inverse: Floats, rng: Generator, _: Generator) -> tuple[Floats, Mask]:
        shape = inverse.shape
        behind = cv2.erode(inverse, _window(5 * min(shape) / 480))
        ragged = np.where((_field(rng, shape, 4) > 1) & (inverse > 1.15 * behind), behind, inverse)
        return 1 / np.maximum(ragged, 1e-3), np.zeros(shape, bool)


def draw_sensor(rng: Generator, principle: Principle) -> Sensor:
    noise = rng.uniform(0.05, 0.09) if principle is Principle.STEREO else rng.uniform(0.0025, 0.005)
    patchiness = 0.0 if rng.random() < 0.3 else min(rng.exponential(0.02), 0.1)
    seed, blur, bridge = int(rng.integers(2**31)), rng.uniform(1, 4.5), rng.uniform(1, 20)
    return Sensor(seed, principle, noise, blur, bridge, patchiness)


def _window(across_px: float) -> Image:
    side = 2 * round(across_px / 2) + 1
    return np.ones((side, side), np.uint8)


def _field(rng: Generator, shape: tuple[int, ...], grain_px: float) -> Floats:
    """Smooth noise with an SD near 1, in blobs about `grain_px` across."""
    grain = max(grain_px * min(shape) / 480, 1)
    coarse = rng.standard_normal([int(side / grain) + 2 for side in shape], np.float32)
    return np.asarray(
        cv2.resize(coarse, (shape[1], shape[0]), interpolation=cv2.INTER_CUBIC) * 1.15, np.float32
    )

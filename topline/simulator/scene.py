"""What does a mounted camera see? Depth frames of a lane and whoever is in it, with true masks."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from topline.arrays import Depth, Floats, Mask
from topline.camera import Camera, Intrinsics
from topline.simulator.lane import Lane
from topline.simulator.mesh import Mesh, join
from topline.simulator.raster import inverse_depth
from topline.simulator.sensor import Principle, Sensor, draw_sensor


@dataclass(frozen=True)
class Rig:
    """A camera over the lane's origin. Angles are in radians."""

    size: tuple[int, int]
    """Width and height in pixels."""
    intrinsics: Intrinsics
    sensor: Sensor
    height_m: float
    offset_m: float = 0.0
    """To the side of the lane's centre line."""
    yaw: float = 0.0
    pitch: float = 0.0
    roll: float = 0.0

    @cached_property
    def axes(self) -> Floats:
        """Columns are the camera's x, y and z in the lane's frame."""
        angles = [self.yaw, self.pitch, np.pi + self.roll]
        return np.asarray(Rotation.from_euler("ZYX", angles).as_matrix())

    def view(self, mesh: Mesh) -> Floats:
        """Perfect 1 / depth [H, W] of one mesh."""
        points = (mesh.vertices - (0, self.offset_m, self.height_m)) @ self.axes
        return inverse_depth(points, mesh.faces, self.intrinsics, self.size)


def draw_rig(rng: Generator, camera: Camera | None = None, height_m: float | None = None) -> Rig:
    """A camera mounted with ordinary care: roughly level, along the lane, high enough."""
    camera = camera or list(Camera)[rng.choice(4, p=[0.5, 0.1, 0.15, 0.25])]
    kinect = camera is Camera.KINECT_V2
    size = (512, 424) if kinect else (848, 480)
    lowest = {Camera.D415: 3.3, Camera.KINECT_V2: 3.0}.get(camera, 2.6)
    return Rig(
        size,
        camera.intrinsics(*size),
        draw_sensor(rng, Principle.TIME_OF_FLIGHT if kinect else Principle.STEREO),
        height_m or rng.uniform(lowest, lowest + 0.7),
        offset_m=rng.normal(0, 0.06),
        yaw=rng.integers(2) * np.pi + rng.normal(0, 0.06),
        pitch=rng.normal(0, 0.05),
        roll=rng.normal(0, 0.035),
    )


@dataclass(frozen=True)
class Scene:
    lane: Lane
    rig: Rig

    @cached_property
    def _empty_lane(self) -> Floats:
        rig = self.rig
        rows, columns = np.indices(rig.size[::-1], np.float32)
        x, y = rig.intrinsics.rays(columns, rows)
        descent = -(x * rig.axes[2, 0] + y * rig.axes[2, 1] + rig.axes[2, 2])
        ground = (descent / (rig.height_m + self.lane.platform_m)).astype(np.float32)
        return np.asarray(np.maximum(ground, rig.view(self.lane.fixtures)))

    @cached_property
    def _crossbars(self) -> Floats:
        return self.rig.view(self.lane.crossbars)

    def shoot(
        self, rng: Generator, cattle: Sequence[Mesh] = (), others: Sequence[Mesh] = ()
    ) -> tuple[Depth, Mask]:
        """A frame in millimetres and the true mask of its cattle, with a seam where two touch."""
        layers = [np.maximum(self._empty_lane, self.rig.view(join(others)))]
        layers += [self.rig.view(animal) for animal in cattle]
        nearest, owner = layers[0], np.zeros(layers[0].shape, np.uint8)
        for number, layer in enumerate(layers[1:], start=1):
            owner[layer > nearest] = number
            nearest = np.maximum(nearest, layer)
        seam = np.ones((1 + min(self.rig.size) // 30,) * 2, np.uint8)
        mask = (owner > 0) & (cv2.dilate(owner, seam) == owner)
        return self.rig.sensor.read(np.maximum(nearest, self._crossbars), rng), mask

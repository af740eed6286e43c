"""What does a camera beside the lane see? A flank, the floor and fences, and the truth."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from topline.arrays import Floats, Mask
from topline.camera import Camera
from topline.clips.footage import Footage
from topline.clouds.dimensions import ALONG, LANDMARKS
from topline.simulator.anatomy import Body, build
from topline.simulator.animal import draw_animal
from topline.simulator.lane import Lane, Layout
from topline.simulator.mesh import Mesh, bar, box, join
from topline.simulator.pose import Pose, posed
from topline.simulator.scene import Rig, Scene
from topline.simulator.sensor import Principle, draw_sensor
from topline.views import View


@dataclass(frozen=True)
class Side:
    body: Body
    rig: Rig
    footage: Footage
    mask: Mask
    landmarks: Floats
    """[6, 3] in the frame of `cloud`."""

    def cloud(self, where: Mask | None = None) -> Floats:
        """[N, (along, across, up)] from the middle of the animal's trunk, on the floor."""
        depth_m = self.footage.depth[0] * self.footage.depth_scale_m
        points = self.rig.intrinsics.points(depth_m, depth_m > 0 if where is None else where).T
        return np.asarray(points @ self.rig.axes.T + (0, self.rig.offset_m, self.rig.height_m))


def any_side(seed: int, size: tuple[int, int] = (512, 424), body: Body | None = None) -> Side:
    """The animal with this seed, walking past a time-of-flight camera of its own."""
    rng = np.random.default_rng([seed, 8])
    body = body or build(draw_animal(seed))
    pose = Pose(
        heading=np.pi * rng.integers(2),
        bend=rng.normal(0, 0.08),
        neck_turn=rng.normal(0, 0.3),
        neck_drop=rng.uniform(-0.25, 0.95),
        head_drop=rng.uniform(0.2, 1.0),
        stride=rng.uniform(0, 1.7),
        phase=rng.uniform(0, 2 * np.pi),
        tail_swing=rng.normal(0, 0.3),
    )
    rig = _beside(rng, body, size)
    scene = Scene(Lane(Layout.OPEN, 1.0, 0.0, _fences(rng, body), join([])), rig)
    depth_mm, mask = scene.shoot(rng, [posed(body, pose)])
    depth_mm[depth_mm > 5000] = 0
    footage = Footage(depth_mm[None], rig.intrinsics, 0.001, (0.0,), view=View.SIDE)
    return Side(body, rig, footage, mask, _landmarks(body, pose))


def _beside(rng: Generator, body: Body, size: tuple[int, int]) -> Rig:
    away_m, height_m = (
        body.poll_m * rng.uniform(1.15, 1.5),
        body.withers_height_m * rng.uniform(0.55, 1.25),
    )
    sensor = draw_sensor(rng, Principle.TIME_OF_FLIGHT)
    sensor = replace(sensor, noise=rng.uniform(0.003, 0.012), patchiness=sensor.patchiness / 4)
    dip = np.arctan2(height_m - 0.55 * body.withers_height_m, away_m)
    lens = Camera.KINECT_V2.intrinsics(512, 424).resized(size[0] / 512, size[1] / 424)
    yaw, pitch = rng.normal(0, [0.05, 0.03])
    return Rig(size, lens, sensor, height_m, -away_m, yaw, pitch, np.pi / 2 - dip)


def _fences(rng: Generator, body: Body) -> Mesh:
    parts = []
    far_m, near_m = (body.width_m / 2 + rng.uniform(0.2, 0.7) for _ in range(2))
    if rng.random() < 0.3:
        parts.append(box((-4, 4), (far_m, far_m + 0.1), (0, rng.uniform(1.2, 2.5))))
    elif rng.random() < 0.6:
        parts += [bar((-4, far_m, z), (4, far_m, z), 0.025) for z in np.arange(0.3, 1.6, 0.3)]
    if rng.random() < 0.3:
        levels = rng.uniform(0.2, 1.5, rng.integers(1, 4))
        parts += [bar((-4, -near_m, z), (4, -near_m, z), 0.012) for z in levels]
    return join(parts)


def _landmarks(body: Body, pose: Pose) -> Floats:
    vertices, height_m = body.barrel.vertices, body.withers_height_m
    ring_x, ring = np.unique(vertices[vertices[:, 0] < 1.1 * body.length_m, 0], return_inverse=True)
    whole = np.bincount(ring) > 40  # the rings of the trunk, and not of the udder
    levels = [vertices[vertices[:, 0] == x, 2] for x in ring_x[whole]]
    top, bottom = (np.array([extreme(each) for each in levels]) for extreme in (np.max, np.min))
    x = np.array([ALONG[name] for name in LANDMARKS]) * body.length_m
    z = dict(zip(LANDMARKS, np.interp(x, ring_x[whole], top), strict=True))
    z["chest"] = np.interp(ALONG["chest"] * body.length_m, ring_x[whole], bottom)
    z["pin"], z["shoulder"] = z["pin"] - 0.06 * height_m, 0.66 * height_m
    # They ride along as loose vertices of the barrel, with the head held level.
    marked = replace(body.barrel, vertices=np.vstack([vertices, np.c_[x, 0 * x, list(z.values())]]))
    moved = posed(replace(body, barrel=marked), replace(pose, neck_drop=0, head_drop=0))
    return moved.vertices[len(vertices) : len(vertices) + len(LANDMARKS)]

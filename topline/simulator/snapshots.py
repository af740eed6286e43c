"""What must a segmenter cope with? Single frames from every sort of lane, mounting and mishap."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from topline.arrays import Depth, Mask
from topline.simulator.anatomy import Body, build
from topline.simulator.animal import draw_animal
from topline.simulator.bystanders import dog, person
from topline.simulator.lane import Lane, Layout, draw_lane
from topline.simulator.mesh import Mesh
from topline.simulator.pose import Pose, posed
from topline.simulator.scene import Rig, Scene, draw_rig
from topline.simulator.sensor import Principle, draw_sensor


def snapshots(seed: int, count: int, shrink: int = 1) -> Iterator[tuple[Depth, Mask]]:
    """Frames in millimetres, with true masks, of the animal with this seed in a lane of its own.

    `shrink` divides the resolution, to make training frames quickly.
    """
    rng = np.random.default_rng([seed, 3])
    body = build(draw_animal(seed))
    rig = _careless_rig(rng, body, shrink)
    lane = draw_lane(rng, (body.width_m, body.withers_height_m), headroom_m=rig.height_m - 0.55)
    scene = Scene(lane, rig)
    for _ in range(count):
        pose = _any_pose(rng, body, lane)
        cattle = [posed(body, pose)] if rng.random() < 0.93 else []
        if rng.random() < 0.14:
            cattle.append(posed(body, _neighbour(rng, body, lane, pose)))
        depth_mm, mask = scene.shoot(rng, cattle, _bystanders(rng, body, lane, pose))
        if rng.random() < 0.05:  # a wet or black floor gives no echo
            depth_mm[depth_mm > 1000 * (rig.height_m - rng.uniform(0.2, 0.6))] = 0
        yield depth_mm, mask


def _careless_rig(rng: Generator, body: Body, shrink: int) -> Rig:
    rig = draw_rig(rng, height_m=body.withers_height_m + rng.uniform(0.95, 2.4))
    size = rig.size[0] // shrink, rig.size[1] // shrink
    return replace(
        rig,
        size=size,
        intrinsics=rig.intrinsics.resized(1 / shrink, 1 / shrink),
        sensor=draw_sensor(rng, Principle.IDEAL) if rng.random() < 0.07 else rig.sensor,
        offset_m=rng.normal(0, 0.13),
        yaw=rng.uniform(0, 2 * np.pi) if rng.random() < 0.3 else rig.yaw,
        pitch=rig.pitch * rng.choice([1, 1, 3.5]),
        roll=rig.roll * rng.choice([1, 1, 3.5]),
    )


def _any_pose(rng: Generator, body: Body, lane: Lane) -> Pose:
    room = max(lane.half_width_m - body.width_m / 2, 0.0)
    freedom = min(1.0, 0.15 + 3 * room)
    return Pose(
        x_m=rng.normal(-0.15, rng.choice([0.35, 0.35, 1.0])),
        y_m=rng.uniform(-1, 1) * min(room, 0.5),
        heading=rng.normal(0, 0.4 if lane.layout is Layout.OPEN else 0.06 * freedom),
        bend=rng.normal(0, 0.25 * freedom),
        neck_turn=rng.normal(0, 0.45 * freedom),
        neck_drop=rng.uniform(-0.35, 1.15),
        head_drop=rng.uniform(0.3, 1.0),
        stride=rng.uniform(0, 1.2),
        phase=rng.uniform(0, 2 * np.pi),
        tail_swing=rng.normal(0, 0.2),
    )


def _neighbour(rng: Generator, body: Body, lane: Lane, first: Pose) -> Pose:
    """Nose to tail with the first animal, or beside it: flank to flank or across the fence."""
    pose, side = _any_pose(rng, body, lane), rng.choice([1, -1])
    if rng.random() < 0.5:
        return replace(pose, x_m=first.x_m + side * (body.poll_m + rng.uniform(0.1, 0.7)))
    beside = first.y_m + side * body.width_m * rng.uniform(0.95, 1.5)
    if lane.layout is not Layout.OPEN:
        beside = side * (lane.half_width_m + body.width_m / 2 + rng.uniform(0.1, 0.4))
    return replace(pose, y_m=beside, heading=first.heading + np.pi * rng.integers(2))


def _bystanders(rng: Generator, body: Body, lane: Lane, pose: Pose) -> list[Mesh]:
    others = []
    for figure, chance in ((person, 0.2), (person, 0.05), (dog, 0.08)):
        if rng.random() > chance:
            continue
        x, y = pose.x_m - body.length_m / 2 - rng.uniform(0.35, 1.0), pose.y_m
        if rng.random() < 0.6:
            clear = body.width_m / 2 if lane.layout is Layout.OPEN else lane.half_width_m
            x, y = (
                rng.uniform(-1.8, 1.8),
                y + rng.choice([1, -1]) * (clear + rng.uniform(0.25, 0.7)),
            )
        others.append(figure(rng).placed(x, y, rng.uniform(0, 2 * np.pi)))
    return others

"""What does a camera just above the hindquarters see? One rump, tilted, between its neighbours."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from topline.camera import Camera
from topline.clips.footage import Footage
from topline.simulator.anatomy import Body, build
from topline.simulator.animal import draw_animal
from topline.simulator.bystanders import person
from topline.simulator.lane import Layout, draw_lane
from topline.simulator.mesh import Mesh, bar
from topline.simulator.passage import Passage
from topline.simulator.pose import Pose, posed
from topline.simulator.scene import Rig, Scene, draw_rig
from topline.views import View


def any_rump(seed: int, frames: int = 1, shrink: int = 1) -> Passage:
    """The grown animal with this seed, under a camera of its own."""
    rng = np.random.default_rng([seed, 5])
    body = build(draw_animal(seed, maturity=min(1.0, rng.uniform(0.5, 1.6))))
    return stand(rng, body, close_rig(rng, body, shrink), frames)


def close_rig(rng: Generator, body: Body, shrink: int = 1, camera: Camera | None = None) -> Rig:
    """Looking down and towards the head. `shrink` divides the resolution."""
    rig = draw_rig(rng, camera or (Camera.KINECT_V2 if rng.random() < 0.5 else None))
    size, pitch = (rig.size[0] // shrink, rig.size[1] // shrink), rng.uniform(-0.75, 0.1)
    widest_view_m = 0.62 * rig.intrinsics.fx / rig.size[1]
    return replace(
        rig,
        size=size,
        intrinsics=rig.intrinsics.resized(1 / shrink, 1 / shrink),
        height_m=body.hip_height_m + (widest_view_m + rng.uniform(0, 0.65)) * np.cos(pitch),
        offset_m=0.0,
        yaw=0.0,
        pitch=pitch,
        roll=rng.normal(0, 0.07),
    )


def stand(rng: Generator, body: Body, rig: Rig, frames: int = 1) -> Passage:
    """The masks are of this animal alone: neighbours are background in a rump view."""
    above_m = rig.height_m - body.hip_height_m
    aim_x_m, heading = -np.tan(rig.pitch) * above_m + rng.normal(0, 0.07), rng.normal(0, 0.22)
    forward_m = 0.3 * body.length_m
    pose = Pose(
        x_m=aim_x_m + forward_m * np.cos(heading),
        y_m=np.tan(rig.roll) * above_m
        + rng.normal(0, 0.08 * above_m)
        + forward_m * np.sin(heading),
        heading=heading,
        bend=rng.normal(0, 0.15),
        neck_drop=rng.uniform(0, 1.1),
        tail_swing=rng.normal(0, 0.4),
    )
    layout = Layout.OPEN if rng.random() < 0.75 else None
    lane = draw_lane(rng, (body.width_m + 0.3, body.withers_height_m), 3.0, layout)
    scene, others = Scene(lane, rig), _company(rng, body, pose, lane.layout is Layout.OPEN)
    shots = []
    for _ in range(frames):
        swaying = replace(pose, stride=rng.uniform(0, 0.5), phase=rng.uniform(0, 2 * np.pi))
        shots.append(scene.shoot(rng, [posed(body, swaying)], others))
    depth_mm, masks = map(np.stack, zip(*shots, strict=True))
    if rng.random() < 0.15:  # a floor that is out of range, or gives no echo
        depth_mm[depth_mm > 1000 * (above_m + rng.uniform(0.8, 1.4)) / np.cos(rig.pitch)] = 0
    return Passage(
        body, Footage(depth_mm, rig.intrinsics, 0.001, (0.0,) * frames, view=View.RUMP), masks
    )


def _company(rng: Generator, body: Body, pose: Pose, room_beside: bool) -> list[Mesh]:
    """Neighbours at a feed fence, flank to flank, the fence, and whoever holds the camera."""
    others = []
    for side in (1, -1):
        if room_beside and rng.random() < 0.6:
            gap_m = side * body.width_m * rng.triangular(0.8, 0.9, 1.8)
            beside = replace(
                pose,
                x_m=pose.x_m + rng.normal(0, 0.25) - gap_m * np.sin(pose.heading),
                y_m=pose.y_m + gap_m * np.cos(pose.heading),
                heading=pose.heading + side * rng.normal(0.05, 0.12),
            )
            neighbour = posed(body, beside)
            others.append(Mesh(neighbour.vertices * (1, 1, rng.normal(1, 0.04)), neighbour.faces))
    if rng.random() < 0.6:
        x_m = pose.x_m + body.length_m / 2 + rng.uniform(0.1, 0.4)
        others += [bar((x_m, -3, z_m), (x_m, 3, z_m), 0.03) for z_m in (0.5, 1.5)]
        others += [bar((x_m, y, 0.5), (x_m, y + 0.1, 1.5), 0.02) for y in np.arange(-2, 2, 0.3)]
    if rng.random() < 0.15:
        others.append(person(rng).placed(-0.5, rng.choice([1, -1]) * rng.uniform(0.5, 0.9)))
    return others

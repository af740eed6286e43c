"""What does one passage look like? An animal walking under the camera, and the truth about it."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from topline.arrays import Mask
from topline.clips.footage import Footage
from topline.simulator.anatomy import Body, build
from topline.simulator.animal import draw_animal
from topline.simulator.lane import Lane, draw_lane
from topline.simulator.pose import Pose, posed
from topline.simulator.scene import Rig, Scene, draw_rig


@dataclass(frozen=True)
class Passage:
    body: Body
    footage: Footage
    masks: Mask
    """[N, H, W]"""


@dataclass(frozen=True)
class Gait:
    """How one animal carries itself on one passage."""

    start: Pose
    nodding: float

    def at(self, body: Body, x_m: float) -> Pose:
        """The pose with the middle of the trunk at `x_m`; legs and head keep time with it."""
        start = self.start
        phase = start.phase + 2 * np.pi * x_m / (1.1 * body.withers_height_m)
        return Pose(
            x_m=x_m,
            y_m=start.y_m + x_m * np.tan(start.heading),
            heading=start.heading,
            bend=start.bend + 0.05 * np.sin(phase),
            neck_turn=start.neck_turn + 0.08 * np.cos(phase),
            neck_drop=start.neck_drop + self.nodding * np.sin(2 * phase),
            head_drop=start.head_drop,
            stride=start.stride,
            phase=phase,
            tail_swing=start.tail_swing * np.sin(phase),
        )


def draw_gait(rng: Generator, body: Body, lane: Lane) -> Gait:
    """A narrow lane keeps an animal straight and in the middle; a wide one lets it wander."""
    room = max(lane.half_width_m - body.width_m / 2, 0.0)
    freedom = min(1.0, 0.15 + 3 * room)
    start = Pose(
        y_m=rng.uniform(-1, 1) * min(0.8 * room, 0.25),
        heading=rng.normal(0, 0.06 * freedom if room < 0.5 else 0.2),
        bend=rng.normal(0, 0.2 * freedom),
        neck_turn=rng.normal(0, 0.35 * freedom),
        neck_drop=rng.uniform(-0.25, 1.05),
        head_drop=rng.uniform(0.3, 1.0),
        stride=rng.uniform(0.3, 1.2),
        phase=rng.uniform(0, 2 * np.pi),
        tail_swing=rng.normal(0, 0.25),
    )
    return Gait(start, nodding=rng.uniform(0.03, 0.12))


def scene_for(rng: Generator, body: Body, rig: Rig | None = None) -> Scene:
    """Any lane that fits the animal, under the given camera or any."""
    rig = rig or draw_rig(rng)
    return Scene(
        draw_lane(rng, (body.width_m, body.withers_height_m), headroom_m=rig.height_m - 0.55), rig
    )


def walk(rng: Generator, body: Body, scene: Scene, frames: int = 8) -> Passage:
    """The metre or so of a walk that is nearest to the camera, where a lane keeps its frames."""
    gait = draw_gait(rng, body, scene.lane)
    places_m = np.linspace(-0.45, 0.35, 2 * frames + 1)[1::2] + rng.normal(0, 0.08)
    shots = [scene.shoot(rng, [posed(body, gait.at(body, x_m))]) for x_m in places_m]
    depth_mm, masks = map(np.stack, zip(*shots, strict=True))
    times_s = tuple(((places_m - places_m[0]) / rng.uniform(0.7, 1.6)).tolist())
    return Passage(body, Footage(depth_mm, scene.rig.intrinsics, 0.001, times_s), masks)


def any_passage(seed: int, frames: int = 8) -> Passage:
    """The animal with this seed, in a lane and under a camera of its own."""
    rng = np.random.default_rng([seed, 4])
    body = build(draw_animal(seed))
    return walk(rng, body, scene_for(rng, body), frames)


def empty_lane(seed: int) -> Footage:
    rng = np.random.default_rng([seed, 4])
    scene = scene_for(rng, build(draw_animal(seed)))
    return Footage(scene.shoot(rng)[0][None], scene.rig.intrinsics, 0.001, (0.0,))

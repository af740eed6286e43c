"""A simulated herd over time: animals of one breed that grow and change in one lane."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from topline.camera import Camera
from topline.simulator.anatomy import Body, build
from topline.simulator.animal import Animal, Kind, draw_animal
from topline.simulator.lane import Layout, draw_lane
from topline.simulator.mesh import box, join
from topline.simulator.passage import Passage, walk
from topline.simulator.scene import Scene, draw_rig


@dataclass(frozen=True)
class Breed:
    """Multiples of the usual proportions, which are all that the starter models have seen."""

    kind: Kind
    depth: float = 1.0
    hips: float = 1.0
    length: float = 1.0
    density_kg_m3: float = 1.0

    def animal(self, seed: int, maturity: float, condition: float | None = None) -> Animal:
        usual = draw_animal(seed, self.kind, maturity)
        own = {name: getattr(usual, name) * by for name, by in vars(self).items() if name != "kind"}
        return replace(usual, **own, condition=condition or usual.condition)


def grown(body: Body, gain_kg: float, condition_change: float = 0) -> Body:
    """The same animal, heavier by that much in frame, and by whatever its condition adds."""
    animal = body.animal
    size = (1 + gain_kg / (body.volume_m3 * animal.density_kg_m3)) ** (1 / 3)
    condition = animal.condition + condition_change
    return build(
        replace(animal, withers_height_m=animal.withers_height_m * size, condition=condition)
    )


def shrunk(body: Body, share: float, condition_change: float = 0) -> Body:
    """The same skeleton with a barrel that is smaller by `share`, as after illness or calving."""
    animal = body.animal
    barrel, depth = animal.barrel * (1 - share), animal.depth * (1 - share / 2)
    condition = animal.condition + condition_change
    return build(replace(animal, barrel=barrel, depth=depth, condition=condition))


@dataclass(frozen=True)
class Race:
    """One camera over one railed lane."""

    seed: int
    camera: Camera
    height_m: float = 3.0
    size: tuple[int, int] | None = None
    """If not the camera's usual."""
    focal_error: float = 0.0
    """How far the focal length that it is taken to have is from its true one."""
    bedding_m: float = 0.0
    """The depth of loose bedding. The camera takes it for the floor, but hooves sink through it."""
    measured_height_m: float | None = None
    """The camera's height as its clips give it, right or wrong."""

    @cached_property
    def scene(self) -> Scene:
        rng = np.random.default_rng([self.seed, 7])
        rig = draw_rig(rng, self.camera, self.height_m)
        size = self.size or rig.size
        sensor = replace(rig.sensor, patchiness=min(rig.sensor.patchiness, 0.005))
        rig = replace(rig, size=size, intrinsics=self.camera.intrinsics(*size), sensor=sensor)
        lane = draw_lane(rng, (0.85, 1.4), self.height_m - 0.55, Layout.RAILS)
        if self.bedding_m:
            bedding = box((-4, 4), (-3, 3), (0, self.bedding_m))
            lane = replace(lane, fixtures=join([lane.fixtures, bedding]))
        return Scene(replace(lane, crossbars=join([])), rig)

    def passage(self, body: Body, number: int, frames: int = 4) -> Passage:
        rng = np.random.default_rng([self.seed, body.animal.seed, number])
        passage = walk(rng, body, self.scene, frames)
        lens, error = passage.footage.intrinsics, 1 + self.focal_error
        told = replace(lens, fx=lens.fx * error, fy=lens.fy * error)
        footage = replace(passage.footage, intrinsics=told, camera_height_m=self.measured_height_m)
        return replace(passage, footage=footage)

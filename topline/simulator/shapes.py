"""What else may a cloud hold? Generic shapes, and the things that stand about a yard."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from topline.arrays import Floats
from topline.simulator.bystanders import person
from topline.simulator.mesh import Mesh, bar, box, join, limb, ovoid


def _legs(long: float, wide: float, high: float) -> list[Mesh]:
    return [bar((x, y, 0), (x, y, high), 0.04) for x in (-long, long) for y in (-wide, wide)]


def _table(long: float, wide: float, high: float) -> Mesh:
    return join([box((-long, long), (-wide, wide), (high, high + 0.05)), *_legs(long, wide, high)])


def _chair(long: float, wide: float, high: float) -> Mesh:
    back = box((wide - 0.05, wide), (-wide, wide), (high / 2, high / 2 + long))
    return join([_table(wide, wide, high / 2), back])


def _quadruped(long: float, wide: float, high: float) -> Mesh:
    trunk = ovoid((-long, 0, 0.7 * high), (long, 0, 0.7 * high), 0.3 * high, flatten=2 * wide)
    head = ovoid((0.8 * long, 0, 0.8 * high), (1.6 * long, 0, (0.2 + wide) * high), 0.14 * high)
    return join([trunk, head, *_legs(0.7 * long, 0.12 * high, 0.6 * high)])


def _vehicle(long: float, wide: float, high: float) -> Mesh:
    wheels = [
        bar((x, -wide, 0.2), (x, wide, 0.2), 0.2, around=12) for x in (-0.6 * long, 0.6 * long)
    ]
    cabin = box((-long / 2, long / 3), (-wide, wide), (0.5 * high, high))
    return join([box((-long, long), (-wide, wide), (0.2, 0.6 * high)), cabin, *wheels])


def _gate(long: float, wide: float, high: float) -> Mesh:
    rails = [bar((-long, 0, z), (long, 0, z), 0.03) for z in np.arange(high, 0, -0.6 * wide)]
    return join([*rails, *_legs(long, 0, high)])


GENERIC: dict[str, Callable[[float, float, float], Mesh]] = {
    "quadruped": _quadruped,
    "table": _table,
    "chair": _chair,
    "vehicle": _vehicle,
    "gate": _gate,
    "crate": lambda long, wide, high: box((-long, long), (-wide, wide), (0, high)),
    "wall": lambda long, _, high: box((-long, long), (0, 0.05), (0, high)),
    "drum": lambda _, wide, high: bar((0, 0, 0), (0, 0, high), wide, around=16),
    "bale": lambda long, _, high: bar((-long, 0, high / 2), (long, 0, high / 2), high / 2, 1, 16),
    "heap": lambda long, wide, high: ovoid(
        (-long, 0, high / 2), (long, 0, high / 2), high / 2, wide
    ),
    "cone": lambda _, wide, high: limb([(0, 0, 0), (0, 0, high)], [2 * wide, 0.02], around=16),
    "lamp": lambda long, _, high: join(
        [bar((0, 0, 0), (0, 0, 2 * high), 0.04), ovoid((0, 0, 2 * high), (long, 0, 2 * high), 0.1)]
    ),
}


def generic(rng: Generator, name: str) -> Floats:
    return near_side(rng, GENERIC[name](*rng.uniform([0.5, 0.25, 0.8], [1.1, 0.6, 1.6])))


def not_cattle(rng: Generator) -> Floats:
    if rng.random() < 0.2:
        return near_side(rng, person(rng).placed(0, 0, rng.uniform(0, 2 * np.pi)))
    return generic(rng, str(rng.choice(list(GENERIC)[1:])))


def near_side(rng: Generator, mesh: Mesh, count: int = 6000) -> Floats:
    """Noisy points on the faces that look towards a camera on one side."""
    corners = mesh.vertices[mesh.faces]
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    seen = np.maximum(normals @ (rng.normal(0, 0.3), -1, rng.uniform(0, 0.4)), 0)
    faces = rng.choice(len(corners), count, p=seen / seen.sum())
    points = (rng.dirichlet(np.ones(3), count)[..., None] * corners[faces]).sum(axis=1)
    return np.asarray(points + rng.normal(0, rng.uniform(0.002, 0.015), points.shape))

"""What stands around the animal? Rails, chutes, gates and clutter. The lane runs along x."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from numpy.random import Generator

from topline.simulator.mesh import Mesh, bar, box, join, ovoid

_REACH_M = 4.5


class Layout(StrEnum):
    OPEN = "open"
    RAILS = "rails"
    WALLS = "walls"
    CHUTE = "chute"


@dataclass(frozen=True)
class Lane:
    """Animals stand at z = 0, which is `platform_m` above the ground around."""

    layout: Layout
    half_width_m: float
    platform_m: float
    fixtures: Mesh
    crossbars: Mesh
    """Bars over the lane. The animal's outline goes on beneath them."""


def draw_lane(
    rng: Generator, animal_m: tuple[float, float], headroom_m: float, layout: Layout | None = None
) -> Lane:
    """A lane that an animal this wide and tall just fits, or fits with room to spare."""
    animal_width_m, animal_height_m = animal_m
    layout = layout or list(Layout)[rng.choice(4, p=[0.15, 0.45, 0.15, 0.25])]
    slack = rng.uniform(-0.03, 0.04) if rng.random() < 0.5 else rng.uniform(0.04, 0.35)
    half_width = animal_width_m / 2 + (1.0 if layout is Layout.OPEN else slack)
    platform = rng.uniform(0.04, 0.15) if layout is not Layout.OPEN and rng.random() < 0.2 else 0.0
    parts = _clutter(rng, half_width)
    if platform:
        ends = -rng.uniform(2.2, 3), rng.uniform(2.2, 3)
        parts.append(box(ends, (-half_width - 0.1, half_width + 0.1), (-platform, 0)))
    if layout is not Layout.OPEN:
        # A cattle race may tower over a calf, but a crate as narrow as the calf does not.
        top = rng.triangular(0.75, 1.2, 1.9) * (
            1 if half_width > 0.3 else min(1, animal_height_m / 1.3)
        )
        parts += _sides(rng, layout, half_width, top) + _gates(rng, half_width)
        parts += _beams(rng, half_width, headroom_m)
    crossbars = []
    if layout is not Layout.OPEN and rng.random() < 0.12:
        for x in rng.uniform(-1.8, 1.8, rng.integers(1, 3)):
            z = rng.uniform(min(1.8, headroom_m), min(2.1, headroom_m))
            crossbars.append(bar((x, -1.2, z), (x, 1.2, z), rng.uniform(0.012, 0.025)))
    return Lane(layout, half_width, platform, join(parts), join(crossbars))


def _sides(rng: Generator, layout: Layout, half_width: float, top: float) -> list[Mesh]:
    radius = rng.uniform(0.018, 0.055)
    levels = np.linspace(top, rng.uniform(0.2, 0.4), rng.integers(2, 7))
    flare = rng.uniform(0.08, 0.3) if layout is Layout.CHUTE else rng.choice([0, 0, 0.08])
    reach = rng.uniform(1.2, 2.2) if rng.random() < 0.35 else _REACH_M
    around, pitch = int(rng.choice([4, 6])), rng.uniform(0.8, 2.4)
    slant, rib_pitch = rng.normal(0, 0.35), rng.uniform(0.1, 0.35)
    parts = []
    for side in (1, -1) if rng.random() < 0.9 else (int(rng.choice([1, -1])),):

        def at(x: float, z: float, side: int = side) -> tuple[float, float, float]:
            return x, side * (half_width + radius + flare * (z - 0.9)), z

        parts += [bar(at(-reach, z), at(reach, z), radius, around=around) for z in levels]
        for x in np.arange(rng.uniform(0, pitch) - reach, reach, pitch):
            parts.append(bar(at(x, -0.2), at(x, top + 0.1), radius * 1.3, around=around))
        if layout is Layout.CHUTE:
            for x in np.arange(-min(reach, 2), min(reach, 2), rib_pitch):
                parts.append(bar(at(x, levels[-1]), at(x + slant, top), 0.016, around=4))
        if layout is Layout.WALLS:
            faces = side * half_width, side * (half_width + rng.uniform(0.03, 0.25))
            parts.append(box((-reach, reach), faces, (-0.2, top * rng.uniform(0.5, 1))))
        if rng.random() < 0.4:  # the next lane's fence
            y = side * (half_width + rng.uniform(0.6, 1.6))
            parts += [bar((-_REACH_M, y, z), (_REACH_M, y, z), radius) for z in levels]
    return parts


def _gates(rng: Generator, half_width: float) -> list[Mesh]:
    parts = []
    for end in (1, -1):
        if rng.random() < 0.5:
            continue
        x, top = end * rng.uniform(1.3, 2.3), rng.uniform(1.0, 1.8)
        swing, radius = rng.uniform(0, 1.3), rng.uniform(0.015, 0.035)
        levels, leaf = np.linspace(0.25, top, rng.integers(3, 7)), half_width * rng.uniform(0.6, 1)
        for side in (1, -1):
            hinge = x, side * half_width
            tip = x + end * leaf * np.sin(swing), side * (half_width - leaf * np.cos(swing))
            parts += [bar((*hinge, z), (*tip, z), radius) for z in levels]
            parts += [bar((*post, 0), (*post, top), radius * 1.3) for post in (hinge, tip)]
    return parts


def _beams(rng: Generator, half_width: float, headroom_m: float) -> list[Mesh]:
    """Pipes and girders beside the lane, nearer the camera than any animal."""
    if rng.random() < 0.55:
        return []
    z, radius = rng.uniform(min(1.7, headroom_m), min(2.2, headroom_m)), rng.uniform(0.02, 0.09)
    offsets = [side * (half_width + radius + rng.uniform(0, 0.25)) for side in (1, -1)]
    return [bar((-_REACH_M, y, z), (_REACH_M, y, z), radius, around=4) for y in offsets]


def _clutter(rng: Generator, half_width: float) -> list[Mesh]:
    """Crates, drums, bales and leaning poles, clear of the animal's way."""
    parts = []
    for _ in range(rng.integers(0, 6)):
        size, z = rng.uniform(0.08, 0.45), rng.uniform(0.1, 1.7)
        long = size * rng.uniform(1, 3)
        x, y = (
            rng.uniform(-3, 3),
            rng.choice([1, -1]) * (half_width + size + rng.uniform(0.15, 1.2)),
        )
        shapes = [
            box((-long, long), (-size, size), (-0.2, z)),
            bar((0, 0, -0.2), (0, 0, z), size, around=12),
            bar((-long, 0, z / 3), (long, 0, z / 3), size, around=12),
            bar((-long, size, 0), (long, -size, z), 0.03),
            ovoid((-size, 0, 0.1), (size, 0, 0.1), size),
        ]
        parts.append(shapes[rng.integers(len(shapes))].placed(x, y, rng.normal(0, 0.2)))
    return parts

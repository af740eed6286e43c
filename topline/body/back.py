"""What is a `Back`? The trunk as a height map in metres, straight along the spine, head removed."""

from dataclasses import dataclass, replace

import numpy as np

from topline.arrays import Floats
from topline.body.height_map import CAP, CELL_M, HeightMap, height_map
from topline.body.refusal import Reason, RefusalError
from topline.body.surface import Surface
from topline.body.trunk import Profiles, find_trunk, profiles

MAX_HOLES, MAX_SPOILT_ROWS = 0.2, 0.5


@dataclass(frozen=True)
class Back:
    height_m: Floats
    """[along, across] above the floor, 0 off the animal. Rows run from the pins to the neck,
    columns from the animal's right to its left, and the spine is the middle column."""
    topline_m: Floats
    """[along] the height of the spine."""
    width_m: Floats
    """[along] the width of the cap."""
    spine_xy_m: Floats
    """[along, 2] where each row's middle lies on the floor."""
    length_m: float
    """Rows are as near to `CELL_M` apart as fits this exactly."""


def build_back(surface: Surface) -> Back:
    animal = height_map(surface)
    along = profiles(animal)
    return cut_back(animal, along, *find_trunk(animal, along))


def cut_back(animal: HeightMap, along: Profiles, pins: float, neck: float) -> Back:
    """The part of the animal between two fractional rows."""
    rows = np.linspace(pins, neck, 2 * round(abs(neck - pins)) + 1)[1::2]
    height_m, topline_m = _at_rows(animal.height_m, rows), _at_rows(along.topline_m, rows)
    in_cap = height_m > (topline_m - CAP * animal.top_m)[:, None]
    guessed, spoilt = _at_rows(animal.guessed, rows), _at_rows(along.spoilt.astype(float), rows)
    if guessed[in_cap].mean() > MAX_HOLES or spoilt.mean() > MAX_SPOILT_ROWS:
        raise RefusalError(Reason.HOLES)
    right_to_left = np.s_[:, :: 1 if pins < neck else -1]
    return Back(
        np.ascontiguousarray(height_m[right_to_left]),
        topline_m,
        _at_rows(along.width_m, rows),
        _at_rows(animal.spine_xy_m, rows),
        abs(neck - pins) * CELL_M,
    )


def mean_back(backs: list[Back]) -> Back:
    """The first, with its heights averaged with the others' wherever it has any."""
    first = backs[0]
    rows, width = first.height_m.shape
    total, count = np.zeros((2, rows, width), np.float32)
    for back in backs:
        spare = (back.height_m.shape[1] - width) // 2
        heights = np.pad(back.height_m, ((0, 0), (max(-spare, 0),) * 2))[:, max(spare, 0) :]
        heights = heights[np.minimum(np.arange(rows), len(heights) - 1), :width]
        alike = np.abs(heights - first.height_m) < 0.08
        total += heights * alike
        count += alike
    return replace(first, height_m=total / count)


def _at_rows(values: Floats, rows: Floats) -> Floats:
    """Interpolates along the first axis."""
    before = np.clip(rows.astype(int), 0, len(values) - 2)
    share = np.clip(rows - before, 0, 1).astype(np.float32).reshape(-1, *[1] * (values.ndim - 1))
    return np.asarray(values[before] * (1 - share) + values[before + 1] * share)

"""What does a view from the side measure? Five dimensions, from a cloud or from depth frames."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from topline.arrays import Floats
from topline.body.refusal import RefusalError
from topline.camera import Intrinsics
from topline.clips.footage import Footage
from topline.clips.selection import spread
from topline.clouds.animal import LANDMARKER, Animal, Method, find_animal
from topline.clouds.dimensions import LANDMARKS, dimensions
from topline.clouds.silhouette import COLUMNS, ROWS, near_side
from topline.errors import BadInputError
from topline.formats.clouds import metres_per_unit
from topline.inference.models import Models
from topline.measuring.outcome import Measured, Measurement, Refused
from topline.views import View

_FRAMES, _MOST_POINTS = 3, 150_000
_SIZE, _LENS, _AWAY_M = (848, 480), Intrinsics(800, 800, 423.5, 239.5), 4.0
"""Of the camera that a cloud is shown to."""


@dataclass(frozen=True)
class CloudMeasurement:
    outcome: Measured | Refused
    animal: Animal | None
    version: str


def measure_cloud(points: Floats, models: Models, method: Method = "network") -> CloudMeasurement:
    """Of points [N, 3] in metres, centimetres or millimetres. Landmarks are in the same."""
    unit_m = metres_per_unit(points) if len(points) else 1.0
    try:
        animal = find_animal(points * unit_m, models, method)
    except RefusalError as refusal:
        version = models.run(LANDMARKER, np.zeros((1, 2, ROWS, COLUMNS), np.float32)).version
        return CloudMeasurement(Refused.of(refusal), None, version)
    landmarks = dict(
        zip(LANDMARKS, animal.standing.in_input(animal.landmarks) / unit_m, strict=True)
    )
    outcome = Measured(dimensions(animal.landmarks), 1, landmarks=landmarks)
    return CloudMeasurement(outcome, animal, animal.version)


def measure_side(footage: Footage, models: Models) -> Measurement:
    """The median of a few frames."""
    looks = [_frame(footage, frame, models) for frame in spread(len(footage), _FRAMES)]
    good = [(look, look.outcome) for look in looks if isinstance(look.outcome, Measured)]
    if not good:
        return looks[len(looks) // 2]
    look, shown = good[len(good) // 2]
    traits = {
        name: float(np.median([each.traits[name] for _, each in good])) for name in shown.traits
    }
    return replace(look, outcome=replace(shown, traits=traits, frames_used=len(good)))


def as_footage(points: Floats, models: Models) -> Footage:
    """A cloud as one depth frame of the animal's near side, which is how clips carry it."""
    found = measure_cloud(points, models)
    if found.animal is None:
        assert isinstance(found.outcome, Refused)
        raise BadInputError(f"refused: {found.outcome.message}")
    standing = found.animal.standing
    upright = (points * metres_per_unit(points) - standing.origin) @ standing.axes.T
    middle = found.animal.landmarks.mean(axis=0)
    x, y, z = (upright - (*middle[:2], 0.7)).T
    kept = (np.abs(y) < 0.8) & (standing.members | (upright[:, 2] < 0.15))
    seen = np.stack([x, -z, _AWAY_M - near_side(standing.points) * y])[:, kept]
    columns, rows = _LENS.pixels(seen).T
    inside = (columns >= 0) & (columns < _SIZE[0]) & (rows >= 0) & (rows < _SIZE[1])
    depth = np.full(_SIZE[::-1], 2**16 - 1, np.uint16)
    np.minimum.at(
        depth, (rows[inside], columns[inside]), np.rint(1000 * seen[2, inside]).astype(np.uint16)
    )
    depth[depth == 2**16 - 1] = 0
    return Footage(depth[None], _LENS, 0.001, (0.0,), view=View.SIDE)


def _frame(footage: Footage, frame: int, models: Models) -> Measurement:
    depth_m = footage.depth[frame] * np.float32(footage.depth_scale_m)
    step = int(np.sqrt(np.count_nonzero(depth_m) / _MOST_POINTS) + 0.7) or 1
    taken = np.zeros(depth_m.shape, bool)
    taken[::step, ::step] = depth_m[::step, ::step] > 0
    found = measure_cloud(footage.intrinsics.points(depth_m, taken).T.astype(float), models)
    mask = np.zeros(depth_m.shape, np.uint8)
    if found.animal:
        mask[taken] = found.animal.standing.members
        cv2.morphologyEx(mask, cv2.MORPH_CLOSE, np.ones((7, 7), np.uint8), mask)
    return Measurement(found.outcome, frame, mask > 0, found.version, float((depth_m > 0).mean()))

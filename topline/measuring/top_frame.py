"""Measures the trunk in each frame seen from the top, or says why the frame cannot be used."""

from dataclasses import dataclass, replace

import numpy as np

from topline.arrays import Floats
from topline.body import shape, sight
from topline.body.back import Back, build_back
from topline.body.floor import Floor
from topline.body.refusal import Reason, RefusalError
from topline.body.surface import lift
from topline.body.traits import Traits, measure_back
from topline.clips.footage import Footage
from topline.inference import checker
from topline.inference.models import Models
from topline.inference.segmenter import Blob, Segmentation
from topline.measuring.outcome import Refused

MAX_FLOOR_DOUBT, MAX_BACK_DOUBT, MAX_SCORE_DOUBT = 0.55, 0.25, 0.42
"""The checker's highest doubts at which a frame is used. Each lies above clean real frames."""
_MAY_BE_AN_OBSTACLE = Reason.NOT_CATTLE, Reason.TWO_ANIMALS, Reason.HOLES
"""A pipe or bar can cut an outline in two, or leave a part that is not the shape of cattle."""
_BESIDE_THE_LANE = 0.25
"""From the middle of the frame, as a share of its short side."""


@dataclass(frozen=True)
class Trunk:
    traits: Traits
    floor: Floor
    back: Back
    unscored: Refused | None = None
    """Why this frame's hindquarters cannot be scored."""


def measure_frames(
    footage: Footage, found: Segmentation, floor: Floor | Refused | None, models: Models
) -> list[Trunk | Refused]:
    """Return each frame's result. The checker is shown all of the frames' trunks in one batch."""
    results = [_measure_frame(footage, found, frame, floor) for frame in range(len(footage))]
    trunks = {frame: each for frame, each in enumerate(results) if isinstance(each, Trunk)}
    sights = [_look_around(footage, found, frame, trunk) for frame, trunk in trunks.items()]
    for frame, layers, doubts in zip(trunks, sights, checker.check(sights, models), strict=True):
        results[frame] = _checked(trunks[frame], doubts, layers, footage)
    return results


def _measure_frame(
    footage: Footage, found: Segmentation, frame: int, floor: Floor | Refused | None
) -> Trunk | Refused:
    if floor is None or not (blobs := found.animals[frame]):
        return Refused.of(Reason.NO_ANIMAL)
    if isinstance(floor, Refused):
        return floor

    def trunk_of(blob: Blob) -> Trunk | Refused:
        depth, mask = footage.depth[frame], found.mask(frame, [blob])
        try:
            back = build_back(lift(depth, footage.depth_scale_m, mask, footage.intrinsics, floor))
            shape.check_cattle(traits := measure_back(back), back)
        except RefusalError as refusal:
            return Refused.of(refusal)
        return Trunk(traits, floor, back)

    if not all(map(_beside_the_lane, blobs)):  # the segmenter may take a crate or bale for cattle
        blobs = [b for b in blobs if not _beside_the_lane(b) or isinstance(trunk_of(b), Trunk)]
    result = Refused.of(Reason.TWO_ANIMALS) if _two_animals(blobs) else trunk_of(blobs[0])
    if isinstance(result, Refused) and result.reason in _MAY_BE_AN_OBSTACLE:
        try:
            sight.check_border(found.depth_m[frame], blobs[0].pixels, found.lens, floor)
        except RefusalError as refusal:
            return Refused.of(refusal)
    return result


def _look_around(footage: Footage, found: Segmentation, frame: int, trunk: Trunk) -> Floats:
    """Return the checker's input, with the ground from the empty lane if the footage has that."""
    unit_m, lane = footage.depth_scale_m, footage.empty_lane
    whole = sight.Picture(footage.depth[frame], unit_m, footage.intrinsics)
    ground = sight.Picture(found.depth_m[frame] if lane is None else lane * unit_m, 1, found.lens)
    return sight.look_around(trunk.back, trunk.floor, whole, ground)


def _checked(
    trunk: Trunk, doubts: checker.Doubts, layers: Floats, footage: Footage
) -> Trunk | Refused:
    if doubts.back > MAX_BACK_DOUBT:
        return _fault(doubts.cause, layers)
    if doubts.floor > MAX_FLOOR_DOUBT and footage.camera_height_m is None:
        return Refused.of(Reason.UNEVEN_FLOOR)
    try:
        shape.check_lens(trunk.traits)
    except RefusalError as refusal:
        return Refused.of(refusal)
    if sight.rump_is_covered(layers):
        return replace(trunk, unscored=_fault(Reason.HIDDEN, layers))
    if doubts.score > MAX_SCORE_DOUBT:
        return replace(trunk, unscored=_fault(doubts.cause, layers))
    return trunk


def _fault(cause: Reason, layers: Floats) -> Refused:
    height_m = sight.obstacle_height_m(layers) if cause is Reason.HIDDEN else None
    return Refused.of(RefusalError(cause, f"{height_m:.1f} m above the floor" if height_m else ""))


def _beside_the_lane(blob: Blob) -> bool:
    across = blob.pixels.sum(axis=int(np.argmax(blob.pixels.shape)))
    middle = across @ np.linspace(-0.5, 0.5, len(across)) / across.sum()
    return bool(abs(middle) > _BESIDE_THE_LANE)


def _two_animals(blobs: list[Blob]) -> bool:
    """The head of the next animal may show, but nothing that could be taken for the largest."""
    first, *others = blobs
    return any(
        other.area_m2 > (0.2 if other.whole else 0.6) * first.area_m2
        or (other.whole and other.off_centre < first.off_centre - 0.05)
        for other in others
    )

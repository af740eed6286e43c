"""Measures the trunk in one frame seen from the top, or says why the frame cannot be used."""

from dataclasses import dataclass

import numpy as np

from topline.body import shape
from topline.body.back import Back, build_back
from topline.body.floor import Floor
from topline.body.refusal import Reason, RefusalError
from topline.body.sight import check_in_sight, check_overhead, look_around
from topline.body.surface import lift
from topline.body.traits import Traits, measure_back
from topline.clips.footage import Footage
from topline.inference.segmenter import Blob, Segmentation
from topline.measuring.outcome import Refused

_MAY_BE_AN_OBSTACLE = Reason.NOT_CATTLE, Reason.TWO_ANIMALS, Reason.HOLES
"""A pipe or bar can cut an outline in two, or leave a part that is not the shape of cattle."""
_BESIDE_THE_LANE = 0.25
"""From the middle of the frame, as a share of its short side."""


@dataclass(frozen=True)
class Trunk:
    traits: Traits
    floor: Floor
    back: Back
    unscored: Refused | None
    """Why this frame's hindquarters cannot be scored."""


def measure_frame(
    footage: Footage, found: Segmentation, frame: int, floor: Floor | Refused | None
) -> Trunk | Refused:
    if floor is None or not (blobs := found.animals[frame]):
        return Refused.of(Reason.NO_ANIMAL)
    if isinstance(floor, Refused):
        return floor

    def trunk_of(blob: Blob) -> Trunk | Refused:
        try:
            return _trunk(footage, found, frame, floor, blob)
        except RefusalError as refusal:
            return Refused.of(refusal)

    if not all(map(_beside_the_lane, blobs)):  # the segmenter may take a crate or bale for cattle
        blobs = [b for b in blobs if not _beside_the_lane(b) or isinstance(trunk_of(b), Trunk)]
    result = Refused.of(Reason.TWO_ANIMALS) if _two_animals(blobs) else trunk_of(blobs[0])
    if isinstance(result, Refused) and result.reason in _MAY_BE_AN_OBSTACLE:
        try:
            check_overhead(found.depth_m[frame], blobs[0].pixels, found.lens, floor)
        except RefusalError as refusal:
            return Refused.of(refusal)
    return result


def _trunk(footage: Footage, found: Segmentation, frame: int, floor: Floor, blob: Blob) -> Trunk:
    depth, scale_m, lens = footage.depth[frame], footage.depth_scale_m, footage.intrinsics
    back = build_back(lift(depth, scale_m, found.mask(frame, [blob]), lens, floor))
    traits = measure_back(back)
    shape.check_size(traits)
    sight = look_around(back, depth, scale_m, lens, floor)
    check_in_sight(sight)
    shape.check_proportions(traits, back)
    shape.check_surface(sight)
    shape.check_lens(traits)
    try:
        shape.check_hindquarters(sight)
    except RefusalError as refusal:
        return Trunk(traits, floor, back, Refused.of(refusal))
    return Trunk(traits, floor, back, None)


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

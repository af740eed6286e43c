"""What does a passage measure? Frames -> masks -> floor -> backs -> traits, or why not."""

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from topline.arrays import Mask
from topline.body.back import Back, build_back
from topline.body.floor import Floor, find_floor
from topline.body.refusal import Reason, RefusalError
from topline.body.surface import lift
from topline.body.traits import Traits, check_cattle, combine, measure_back
from topline.clips.footage import Footage
from topline.inference.models import Models
from topline.inference.segmenter import Blob, Segmentation, look_closer, segment

_ENOUGH = 4
"""Frames that agree. The error left after them is the camera's own, which more do not shrink."""


@dataclass(frozen=True)
class Measured:
    traits: Traits
    frames_used: int
    floor: Floor
    back: Back
    """Of the frame that is shown."""


@dataclass(frozen=True)
class Refused:
    reason: Reason
    message: str


@dataclass(frozen=True)
class Measurement:
    outcome: Measured | Refused
    frame: int
    """The frame that best shows the outcome."""
    mask: Mask
    """The cattle in that frame."""
    segmenter_version: str
    coverage: float
    """The share of all pixels that have depth."""


@dataclass(frozen=True)
class _Look:
    """What one frame showed."""

    frame: int
    cattle_m2: float
    mask: Callable[[], Mask]
    result: Measured | Refused


def measure(footage: Footage, models: Models) -> Measurement:
    """Looks at a few frames spread over the passage, and at more only if those leave doubt."""
    looks: list[_Look] = []
    floor: Floor | Refused | None = None
    rounds = math.ceil(len(footage) / _ENOUGH)
    for first in range(rounds):
        frames = list(range(first, len(footage), rounds))
        part = footage.take(frames)
        found = look_closer(segment(part, models), part, models)
        if any(found.animals) and not isinstance(floor, Floor):
            floor = _floor(part, found)
        for at, (frame, animals) in enumerate(zip(frames, found.animals, strict=True)):
            cattle_m2 = sum(animal.area_m2 for animal in animals)
            mask = partial(found.mask, at, animals)
            looks.append(_Look(frame, cattle_m2, mask, _measure_frame(part, found, at, floor)))
        outcome, shown = _judge(looks)
        if isinstance(outcome, Measured) and outcome.frames_used >= _ENOUGH:
            break
    coverage = float((found.depth_m > 0).mean())
    return Measurement(outcome, shown.frame, shown.mask(), found.version, coverage)


def _floor(footage: Footage, found: Segmentation) -> Floor | Refused:
    try:
        return find_floor(found.depth_m, found.log_odds > 0, found.lens, footage.camera_height_m)
    except RefusalError as refusal:
        return Refused(refusal.reason, str(refusal))


def _measure_frame(
    footage: Footage, found: Segmentation, frame: int, floor: Floor | Refused | None
) -> Measured | Refused:
    if floor is None or not found.animals[frame]:
        return Refused(Reason.NO_ANIMAL, Reason.NO_ANIMAL.in_words())
    if isinstance(floor, Refused):
        return floor
    try:
        mask = found.mask(frame, [_the_animal(found.animals[frame])])
        depth = footage.depth[frame]
        back = build_back(lift(depth, footage.depth_scale_m, mask, footage.intrinsics, floor))
        traits = measure_back(back)
        check_cattle(traits, back)
    except RefusalError as refusal:
        return Refused(refusal.reason, str(refusal))
    return Measured(traits, 1, floor, back)


def _judge(looks: list[_Look]) -> tuple[Measured | Refused, _Look]:
    """The passage's outcome, and the frame that best shows it."""
    good = [(look, look.result) for look in looks if isinstance(look.result, Measured)]
    bad = [(look, look.result) for look in looks if isinstance(look.result, Refused)]
    counts = Counter(refusal.reason for look, refusal in bad if look.cattle_m2)
    # A frame that is cut off or holed says nothing against the others; these two reasons do.
    if len(good) <= counts[Reason.NOT_CATTLE] + counts[Reason.TWO_ANIMALS]:
        look, refusal = max(bad, key=lambda each: (counts[each[1].reason], each[0].cattle_m2))
        return refusal, look
    traits, agreeing = combine([measured.traits for _, measured in good])
    if len(agreeing) < 2 / 3 * len(good):
        return Refused(Reason.UNSTEADY, Reason.UNSTEADY.in_words()), good[0][0]
    look, typical = good[agreeing[0]]
    return replace(typical, traits=traits, frames_used=len(agreeing)), look


def _the_animal(in_view: list[Blob]) -> Blob:
    """The head of the next animal may show, but nothing that could be taken for this one."""
    first, *others = in_view
    for other in others:
        large = other.area_m2 > (0.2 if other.whole else 0.6) * first.area_m2
        if large or (other.off_centre < first.off_centre - 0.05 and other.whole):
            raise RefusalError(Reason.TWO_ANIMALS)
    return first

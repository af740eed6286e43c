"""What does a view from the top measure? Masks -> floor -> backs -> traits, or why not."""

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import partial
from statistics import fmean

from topline.arrays import Mask
from topline.body.back import Back, build_back, mean_back
from topline.body.floor import Floor, find_floor
from topline.body.refusal import Reason, RefusalError
from topline.body.surface import lift
from topline.body.traits import (
    HEIGHTS_AT,
    Traits,
    agreeing,
    check_cattle,
    mean_traits,
    measure_back,
)
from topline.clips.footage import Footage
from topline.inference.models import Models
from topline.inference.segmenter import Blob, Segmentation, look_closer, segment
from topline.measuring.outcome import Measured, Measurement, Refused
from topline.measuring.scoring import score_traits

_ENOUGH = 4
"""Frames that agree. The error left after them is the camera's own, which more do not shrink."""


@dataclass(frozen=True)
class _Trunk:
    traits: Traits
    floor: Floor
    back: Back


@dataclass(frozen=True)
class _Look:
    """What one frame showed."""

    frame: int
    cattle_m2: float
    mask: Callable[[], Mask]
    result: _Trunk | Refused


def measure_top(footage: Footage, models: Models) -> Measurement:
    """Looks at a few frames spread over the passage, and at more only if those leave doubt."""
    looks: list[_Look] = []
    floor: Floor | Refused | None = None
    frames = list(range(0, len(footage), math.ceil(len(footage) / _ENOUGH)))
    while frames:
        part = footage.take(frames)
        found = look_closer(segment(part, models), part, models)
        if any(found.animals) and not isinstance(floor, Floor):
            floor = _floor(part, found)
        for at, (frame, animals) in enumerate(zip(frames, found.animals, strict=True)):
            cattle_m2 = sum(animal.area_m2 for animal in animals)
            mask = partial(found.mask, at, animals)
            looks.append(_Look(frame, cattle_m2, mask, _measure_frame(part, found, at, floor)))
        agreed, shown = _judge(looks)
        missing = _ENOUGH if isinstance(agreed, Refused) else max(_ENOUGH - len(agreed), 0)
        frames = _likeliest(looks, len(footage))[:missing]
    outcome = agreed if isinstance(agreed, Refused) else _combined(agreed, footage)
    coverage = float((found.depth_m > 0).mean())
    return Measurement(outcome, shown.frame, shown.mask(), found.version, coverage)


def _likeliest(looks: list[_Look], count: int) -> list[int]:
    """The frames not yet looked at, the nearest to the middle of the good ones first."""
    good = [look.frame for look in looks if isinstance(look.result, _Trunk)]
    middle = fmean(good or range(count))
    left = set(range(count)) - {look.frame for look in looks}
    return sorted(left, key=lambda frame: (abs(frame - middle), frame))


def _combined(trunks: list[_Trunk], footage: Footage) -> Measured:
    """Condition is read from the mean of the backs, in which much of the noise has cancelled."""
    floor, back = trunks[0].floor, trunks[0].back
    traits = mean_traits([trunk.traits for trunk in trunks])
    sizes = Measured(asdict(traits), len(trunks), floor, back)
    pixel_m = (floor.camera_height_m - traits.hip_height_m) / footage.intrinsics.fx
    try:
        bones, landmarks = score_traits(
            mean_back([trunk.back for trunk in trunks]),
            floor,
            HEIGHTS_AT["hip"] * back.length_m,
            pixel_m,
        )
    except RefusalError as refusal:
        return replace(sizes, unscored=str(refusal))
    return replace(sizes, traits=sizes.traits | bones, landmarks=landmarks)


def _floor(footage: Footage, found: Segmentation) -> Floor | Refused:
    try:
        return find_floor(found.depth_m, found.log_odds > 0, found.lens, footage.camera_height_m)
    except RefusalError as refusal:
        return Refused.of(refusal)


def _measure_frame(
    footage: Footage, found: Segmentation, frame: int, floor: Floor | Refused | None
) -> _Trunk | Refused:
    if floor is None or not found.animals[frame]:
        return Refused.of(Reason.NO_ANIMAL)
    if isinstance(floor, Refused):
        return floor
    try:
        mask = found.mask(frame, [_the_animal(found.animals[frame])])
        depth = footage.depth[frame]
        back = build_back(lift(depth, footage.depth_scale_m, mask, footage.intrinsics, floor))
        traits = measure_back(back)
        check_cattle(traits, back)
    except RefusalError as refusal:
        return Refused.of(refusal)
    return _Trunk(traits, floor, back)


def _judge(looks: list[_Look]) -> tuple[list[_Trunk] | Refused, _Look]:
    """The trunks that agree, the most typical first, and the frame that best shows the outcome."""
    good = [(look, look.result) for look in looks if isinstance(look.result, _Trunk)]
    bad = [(look, look.result) for look in looks if isinstance(look.result, Refused)]
    counts = Counter(refusal.reason for look, refusal in bad if look.cattle_m2)
    # A frame that is cut off or holed says nothing against the others; these two reasons do.
    if len(good) <= counts[Reason.NOT_CATTLE] + counts[Reason.TWO_ANIMALS]:
        look, refusal = max(bad, key=lambda each: (counts[each[1].reason], each[0].cattle_m2))
        return refusal, look
    alike = agreeing([trunk.traits for _, trunk in good])
    if len(alike) < 2 / 3 * len(good):
        return Refused.of(Reason.UNSTEADY), good[0][0]
    return [good[at][1] for at in alike], good[alike[0]][0]


def _the_animal(in_view: list[Blob]) -> Blob:
    """The head of the next animal may show, but nothing that could be taken for this one."""
    first, *others = in_view
    for other in others:
        large = other.area_m2 > (0.2 if other.whole else 0.6) * first.area_m2
        if large or (other.off_centre < first.off_centre - 0.05 and other.whole):
            raise RefusalError(Reason.TWO_ANIMALS)
    return first

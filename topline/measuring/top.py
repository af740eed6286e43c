"""Measures a passage seen from the top, from the frames that agree with each other."""

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import partial
from statistics import fmean

import numpy as np

from topline.arrays import Mask
from topline.body.back import mean_back
from topline.body.floor import Floor, find_floor
from topline.body.refusal import Reason, RefusalError
from topline.body.traits import HEIGHTS_AT, agreeing, mean_traits
from topline.clips.footage import Footage
from topline.inference.models import Models
from topline.inference.segmenter import Segmentation, look_closer, segment
from topline.measuring.outcome import Measured, Measurement, Refused
from topline.measuring.scoring import score_traits
from topline.measuring.top_frame import Trunk, measure_frames

_ENOUGH = 4
"""Frames that agree. The error left after them is the camera's own, which more do not shrink."""
_AGAINST_THE_OTHERS = {
    Reason.TWO_ANIMALS: 1.0,
    Reason.WRONG_LENS: 1.0,
    Reason.UNEVEN_FLOOR: 1.0,
    Reason.MISSHAPEN: 0.8,
    Reason.NOT_CATTLE: 0.5,
}
"""How many good frames a refused one outweighs. Where most frames are misshapen, the rest have the
same fault just within its limit. A frame that is cut off, holed or hidden outweighs none, because
an animal walks into the view, and out from under a bar."""
_FAULTS = Reason.HIDDEN, Reason.MISSHAPEN


@dataclass(frozen=True)
class _Look:
    """What one frame showed."""

    frame: int
    cattle_m2: float
    mask: Callable[[], Mask]
    result: Trunk | Refused

    @property
    def fault(self) -> Refused | None:
        """What is in the way of a score."""
        if isinstance(self.result, Trunk):
            return self.result.unscored
        return self.result if self.result.reason in _FAULTS else None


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
        results = measure_frames(part, found, floor, models)
        for at, (frame, animals) in enumerate(zip(frames, found.animals, strict=True)):
            cattle_m2 = sum(animal.area_m2 for animal in animals)
            mask = partial(found.mask, at, animals)
            looks.append(_Look(frame, cattle_m2, mask, results[at]))
        agreed, shown = _judge(looks)
        clear = [] if isinstance(agreed, Refused) else [t for t in agreed if t.unscored is None]
        missing = max(_ENOUGH - len(clear), 0)
        frames = _likeliest(looks, len(footage))[:missing]
    outcome = agreed if isinstance(agreed, Refused) else _combined(agreed, looks, footage)
    coverage = float((found.depth_m > 0).mean())
    return Measurement(outcome, shown.frame, shown.mask(), found.version, coverage)


def _likeliest(looks: list[_Look], count: int) -> list[int]:
    """The frames not yet looked at, the nearest to the middle of the good ones first."""
    good = [look.frame for look in looks if isinstance(look.result, Trunk)]
    middle = fmean(good or range(count))
    left = set(range(count)) - {look.frame for look in looks}
    return sorted(left, key=lambda frame: (abs(frame - middle), frame))


def _combined(trunks: list[Trunk], looks: list[_Look], footage: Footage) -> Measured:
    """Condition is read from the mean of the backs, in which much of the noise has cancelled."""
    floor, back = trunks[0].floor, trunks[0].back
    traits = mean_traits([trunk.traits for trunk in trunks])
    sizes = Measured(asdict(traits), len(trunks), floor, back)
    pixel_m = (floor.camera_height_m - traits.hip_height_m) / footage.intrinsics.fx
    clear = [trunk.back for trunk in trunks if trunk.unscored is None]
    # The few frames that a fault has left are too noisy, and may hold a little of it.
    faults = [look.fault for look in looks if look.fault] if len(clear) < _ENOUGH else []
    backs = clear or [trunk.back for trunk in trunks]
    hooks_m = HEIGHTS_AT["hip"] * backs[0].length_m
    try:
        bones, landmarks = score_traits(mean_back(backs), floor, hooks_m, pixel_m)
    except RefusalError as refusal:
        # Noise can look like a misshapen back, so only a fault that was seen comes before it.
        faults = [each for each in faults if each.reason is not Reason.MISSHAPEN]
        faults.append(Refused.of(refusal))
    if faults:
        return replace(sizes, unscored=faults[0].message)
    return replace(sizes, traits=sizes.traits | bones, landmarks=landmarks)


def _floor(footage: Footage, found: Segmentation) -> Floor | Refused:
    cattle, lane = found.log_odds > 0, footage.empty_lane
    lane_m = None if lane is None else lane * np.float32(footage.depth_scale_m)
    try:
        return find_floor(found.depth_m, cattle, found.lens, footage.camera_height_m, lane_m)
    except RefusalError as refusal:
        return Refused.of(refusal)


def _judge(looks: list[_Look]) -> tuple[list[Trunk] | Refused, _Look]:
    """The trunks that agree, the most typical first, and the frame that best shows the outcome."""
    good = [(look, look.result) for look in looks if isinstance(look.result, Trunk)]
    bad = [(look, look.result) for look in looks if isinstance(look.result, Refused)]
    counts = Counter(refusal.reason for look, refusal in bad if look.cattle_m2)
    if len(good) <= sum(counts[reason] * by for reason, by in _AGAINST_THE_OTHERS.items()):
        look, refusal = max(bad, key=lambda each: (counts[each[1].reason], each[0].cattle_m2))
        return refusal, look
    alike = agreeing([trunk.traits for _, trunk in good])
    if len(alike) < 2 / 3 * len(good):
        return Refused.of(Reason.UNSTEADY), good[0][0]
    return [good[at][1] for at in alike], good[alike[0]][0]

"""What does a close view of the hindquarters measure? The traits of condition, and no size."""

import numpy as np

from topline.body.refusal import Reason, RefusalError
from topline.body.rump import build_rump
from topline.clips.footage import Footage
from topline.clips.selection import spread
from topline.inference.models import Models
from topline.inference.segmenter import Segmentation, segment
from topline.measuring.outcome import Measured, Measurement, Refused
from topline.measuring.scoring import score_traits

_ENOUGH = 2
"""Frames. From so near, a camera's noise is far below the differences between animals."""


def measure_rump(footage: Footage, models: Models) -> Measurement:
    looks: list[Measurement] = []
    good: list[Measured] = []
    for frame in dict.fromkeys([*spread(len(footage), _ENOUGH), *spread(len(footage), 6)]):
        found = segment(one := footage.take([frame]), models)
        outcome, mask = _look(one, found), found.mask(0, found.animals[0][:1])
        coverage = float((found.depth_m > 0).mean())
        looks.append(Measurement(outcome, frame, mask, found.version, coverage))
        good += [outcome] if isinstance(outcome, Measured) else []
        if len(good) == _ENOUGH:
            break
    if not good:
        return looks[0]
    traits = {name: float(np.mean([each.traits[name] for each in good])) for name in good[0].traits}
    shown = next(look for look in looks if look.outcome is good[0])
    mean = Measured(traits, len(good), None, good[0].back, good[0].landmarks)
    return Measurement(mean, shown.frame, shown.mask, shown.segmenter_version, shown.coverage)


def _look(footage: Footage, found: Segmentation) -> Measured | Refused:
    if not (animals := found.animals[0]):
        return Refused.of(Reason.NO_ANIMAL)
    lens, mask = footage.intrinsics, found.mask(0, animals[:1])
    try:
        back, floor = build_rump(footage.depth[0], footage.depth_scale_m, mask, lens)
        traits, landmarks = score_traits(back, floor, None, animals[0].distance_m / lens.fx)
    except RefusalError as refusal:
        return Refused.of(refusal)
    return Measured(traits, 1, None, back, landmarks)

"""What does a passage measure? Frames -> masks -> floor -> backs -> traits, or why not."""

from collections import Counter
from dataclasses import dataclass

from topline.arrays import Mask
from topline.body.back import Back, build_back
from topline.body.floor import Floor, find_floor
from topline.body.refusal import Reason, RefusalError
from topline.body.surface import lift
from topline.body.traits import Traits, check_cattle, combine, measure_back
from topline.clips.footage import Footage
from topline.inference.models import Models
from topline.inference.segmenter import Blob, Segmentation, segment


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


def measure(footage: Footage, models: Models) -> Measurement:
    found = segment(footage, models)
    animals = [found.animals(frame) for frame in range(len(footage))]
    outcome: Measured | Refused
    try:
        outcome, shown = _measure_frames(footage, found, animals)
    except RefusalError as refusal:
        outcome = Refused(refusal.reason, str(refusal))
        shown = max(range(len(footage)), key=lambda at: sum(a.area_m2 for a in animals[at]))
    coverage = float((found.depth_m > 0).mean())
    return Measurement(outcome, shown, found.mask(shown, animals[shown]), found.version, coverage)


def _measure_frames(
    footage: Footage, found: Segmentation, animals: list[list[Blob]]
) -> tuple[Measured, int]:
    if not any(animals):
        raise RefusalError(Reason.NO_ANIMAL)
    floor = find_floor(found.depth_m, found.log_odds > 0, found.lens, footage.camera_height_m)
    good: list[tuple[int, Back, Traits]] = []
    refusals: list[RefusalError] = []
    for frame, in_view in enumerate(animals):
        if not in_view:
            continue
        try:
            mask = found.mask(frame, [_the_animal(in_view)])
            depth = footage.depth[frame]
            back = build_back(lift(depth, footage.depth_scale_m, mask, footage.intrinsics, floor))
            traits = measure_back(back)
            check_cattle(traits, back)
        except RefusalError as refusal:
            refusals.append(refusal)
        else:
            good.append((frame, back, traits))

    # A frame that is cut off or holed says nothing against the others; these two reasons do.
    counts = Counter(refusal.reason for refusal in refusals)
    if len(good) <= counts[Reason.NOT_CATTLE] + counts[Reason.TWO_ANIMALS]:
        raise max(refusals, key=lambda refusal: counts[refusal.reason])
    traits, agreeing = combine([traits for _, _, traits in good])
    shown, back, _ = good[agreeing[0]]
    return Measured(traits, len(agreeing), floor, back), shown


def _the_animal(in_view: list[Blob]) -> Blob:
    """The head of the next animal may show, but nothing that could be taken for this one."""
    first, *others = in_view
    for other in others:
        large = other.area_m2 > (0.2 if other.whole else 0.6) * first.area_m2
        if large or (other.off_centre < first.off_centre - 0.05 and other.whole):
            raise RefusalError(Reason.TWO_ANIMALS)
    return first

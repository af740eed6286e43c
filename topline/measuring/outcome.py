"""What comes of measuring? Traits with all that a picture of them needs, or a refusal."""

from dataclasses import dataclass, field

from topline.arrays import Floats, Mask
from topline.body.back import Back
from topline.body.floor import Floor
from topline.body.refusal import Reason, RefusalError


@dataclass(frozen=True)
class Measured:
    traits: dict[str, float]
    frames_used: int
    floor: Floor | None = None
    """The real one, in a view from the top."""
    back: Back | None = None
    """Of the frame that is shown."""
    landmarks: dict[str, Floats] = field(default_factory=dict)
    """(x, y, z) in the input's own coordinates."""
    unscored: str | None = None
    """Why the traits of condition are missing."""


@dataclass(frozen=True)
class Refused:
    reason: Reason
    message: str

    @classmethod
    def of(cls, cause: Reason | RefusalError) -> Refused:
        if isinstance(cause, RefusalError):
            return cls(cause.reason, str(cause))
        return cls(cause, cause.in_words())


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

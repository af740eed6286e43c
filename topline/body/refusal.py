"""Why did a passage get no weight or score? The reasons, each with what to do about it."""

from enum import StrEnum


class Reason(StrEnum):
    NO_ANIMAL = "no_animal"
    NOT_CATTLE = "not_cattle"
    CUT_OFF = "cut_off"
    TWO_ANIMALS = "two_animals"
    HOLES = "holes"
    HIDDEN = "hidden"
    MISSHAPEN = "misshapen"
    WRONG_LENS = "wrong_lens"
    NO_FLOOR = "no_floor"
    UNEVEN_FLOOR = "uneven_floor"
    WRONG_HEIGHT = "wrong_height"
    UNSTEADY = "unsteady"
    RUMP_CUT_OFF = "rump_cut_off"
    TOO_FAR = "too_far"
    TOO_COARSE = "too_coarse"
    NO_BONES = "no_bones"
    NO_FLANK = "no_flank"
    FLANK_CUT_OFF = "flank_cut_off"
    SPARSE = "sparse"
    NO_SUBJECT = "no_subject"
    SUBJECT_CUT_OFF = "subject_cut_off"
    NO_MARKER = "no_marker"

    def in_words(self, detail: str = "") -> str:
        what, advice = _WORDS[self]
        return f"{what} ({detail}); {advice}" if detail else f"{what}; {advice}"


_WORDS = {
    Reason.NO_ANIMAL: (
        "no animal in view",
        "check that the camera looks down on the lane, with nothing in the way",
    ),
    Reason.NOT_CATTLE: (
        "not the shape or size of cattle",
        "if it was cattle, keep things off it, and check the camera's model, height and units",
    ),
    Reason.CUT_OFF: (
        "the trunk is cut off by the edge of the view",
        "mount the camera higher, clear of beams, with the picture's long side along the lane",
    ),
    Reason.TWO_ANIMALS: ("two animals in view", "let them through one at a time"),
    Reason.HOLES: (
        "too many holes in the depth on the back",
        "clean the lens, shade the lane and keep bars out of the view",
    ),
    Reason.HIDDEN: (
        "something hides part of the trunk",
        "keep pipes, bars and people from between the camera and the animal",
    ),
    Reason.MISSHAPEN: (
        "the back has a step or a lopsided part that cattle do not have",
        "shade the lane from direct sun, and keep people and things off the animal",
    ),
    Reason.WRONG_LENS: (
        "the animal's length and width do not fit its height",
        "check the camera's model and height; aligned depth needs the colour lens's intrinsics",
    ),
    Reason.UNEVEN_FLOOR: (
        "the floor around the animal has more than one level, as a step, platform or puddle gives",
        "give the camera's height above where the animals stand",
    ),
    Reason.NO_FLOOR: (
        "no floor in view to measure heights from",
        "give the camera's height above the floor",
    ),
    Reason.WRONG_HEIGHT: (
        "the camera's height does not match the floor in view",
        "measure it again from where the animals stand, or leave it out",
    ),
    Reason.UNSTEADY: (
        "the frames disagree about the animal's size",
        "check that they show one animal, walking or standing",
    ),
    Reason.RUMP_CUT_OFF: (
        "the rump is not in view from pins to short ribs",
        "aim at the middle of the rump, from a little further away",
    ),
    Reason.NO_BONES: (
        "the hooks and pins cannot be made out",
        "look down on the rump of a grown animal, from straight above its spine",
    ),
    Reason.NO_FLANK: ("no cattle in the cloud", "scan one standing animal from the side"),
    Reason.FLANK_CUT_OFF: (
        "no whole animal from pins to shoulder and from back to feet",
        "scan from further away, with nothing touching it",
    ),
    Reason.SPARSE: (
        "the cloud is too sparse or noisy",
        "scan from nearer, out of the sun and dust",
    ),
    Reason.NO_SUBJECT: ("no cattle in the picture", "fill it with one animal, from the side"),
    Reason.SUBJECT_CUT_OFF: ("the animal is cut off by the picture's edge", "step back"),
    Reason.NO_MARKER: ("no marker on the animal", "put the round sticker flat on its flank"),
    Reason.TOO_FAR: (
        "too far away for a rump view",
        "use the top view, come within a metre, or check the depth's units",
    ),
    Reason.TOO_COARSE: (
        "the depth is too coarse to score condition",
        "lower the camera, raise its resolution or clean its lens",
    ),
}


class RefusalError(Exception):
    """A frame or passage that cannot be measured. This is a result, not a fault."""

    def __init__(self, reason: Reason, detail: str = "") -> None:
        super().__init__(reason.in_words(detail))
        self.reason = reason

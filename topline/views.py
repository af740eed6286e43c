"""Where is the camera? Each view shows other traits, and has models of its own."""

from enum import StrEnum


class View(StrEnum):
    TOP = "top"
    """The whole animal, from about 3 m up."""
    RUMP = "rump"
    """The hindquarters, from within a metre or so."""
    SIDE = "side"

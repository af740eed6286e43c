"""What does a passage measure? Its traits, or why it has none, in whichever view it was taken."""

from topline.clips.footage import Footage
from topline.errors import needs_extra
from topline.inference.models import Models
from topline.measuring.outcome import Measured, Measurement, Refused
from topline.measuring.rump import measure_rump
from topline.measuring.top import measure_top
from topline.views import View

__all__ = ["Measured", "Measurement", "Refused", "measure"]


def measure(footage: Footage, models: Models) -> Measurement:
    if footage.view is View.SIDE:
        with needs_extra("side views", "clouds"):
            from topline.measuring.side import measure_side
        return measure_side(footage, models)
    return (measure_rump if footage.view is View.RUMP else measure_top)(footage, models)

"""What serves until a farm is calibrated? Models of simulated animals, with wide intervals."""

from functools import cache
from pathlib import Path

from topline.estimators.model import Model
from topline.estimators.quantities import Scale
from topline.views import View

VERSION = "starter/1"


def file_of(view: View, scale: Scale | None) -> Path:
    return Path(__file__).with_name(f"starter_{view}_{scale or 'weight'}.json")


@cache
def starter(view: View = View.TOP, scale: Scale | None = None) -> Model | None:
    """Of weight, or with a `scale` of condition. None where the view shows too little."""
    if scale is Scale.NEW_ZEALAND and (dairy := starter(view, Scale.DAIRY)):
        points, line = scale.per_dairy_point, dairy.anchor
        line = line.but(offset=scale.from_dairy(line.offset), gain=line.gain * points)
        # The two scales agree only loosely.
        return dairy.but(scale=scale, anchor=line, half_width=1.3 * points * dairy.half_width)
    file = file_of(view, scale)
    return Model.model_validate_json(file.read_bytes()) if file.exists() else None

"""The starter models, fitted to simulated animals, which serve until a farm is calibrated."""

from functools import cache
from pathlib import Path

from topline.estimators.model import BeefBuild, Model
from topline.estimators.predictors import Member
from topline.estimators.quantities import Scale
from topline.views import View

VERSION, WEIGHT_VERSION = "starter/2", "starter/1"
"""Of condition and of weight. Stored estimates of another version are made again."""
_CONVERSION_DOUBT = 1.3
"""The scales agree only loosely, so a converted interval is this much wider."""
_BEEF_DOUBT = 0.35
"""The SD in dairy points that is added for a beef build, whose bones show less."""


def file_of(view: View, scale: Scale | None) -> Path:
    """The `dairy` file holds the line for a dairy build, and `us_beef` that for a beef build."""
    return Path(__file__).with_name(f"starter_{view}_{scale or 'weight'}.json")


@cache
def starter(view: View = View.TOP, scale: Scale | None = None) -> Model | None:
    """Returns the model of weight, or with a `scale` of condition, if the view has one.

    A view has one model of condition, and the scale only converts its answers.
    """
    if scale is None:
        return _read(view, None)
    dairy, beef = _read(view, Scale.DAIRY), _read(view, Scale.US_BEEF)
    if not (dairy and dairy.familiar and beef and beef.familiar):
        return None
    points, line = scale.per_dairy_point, _converted(dairy.anchor, Scale.DAIRY, scale)
    return dairy.but(
        scale=scale,
        anchor=line,
        half_width=dairy.half_width * (1 if scale is Scale.DAIRY else _CONVERSION_DOUBT * points),
        beef=BeefBuild(
            dairy_line=line,
            beef_line=_converted(beef.anchor, Scale.US_BEEF, scale),
            dairy_animals=dairy.familiar,
            beef_animals=beef.familiar,
            error=_BEEF_DOUBT * points,
        ),
    )


def _read(view: View, scale: Scale | None) -> Model | None:
    file = file_of(view, scale)
    return Model.model_validate_json(file.read_bytes()) if file.exists() else None


def _converted(line: Member, source: Scale, scale: Scale) -> Member:
    gain = line.gain * scale.per_dairy_point / source.per_dairy_point
    return line.but(offset=scale.from_dairy(source.to_dairy(line.offset)), gain=gain)

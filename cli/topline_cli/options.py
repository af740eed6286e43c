"""Which options do several commands share, and how are they read?"""

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated
from zoneinfo import ZoneInfo

from typer import Argument, Option

from topline.camera import Camera, Intrinsics
from topline.errors import BadInputError
from topline.estimators.quantities import Scale
from topline.views import View

if TYPE_CHECKING:
    from topline.formats.passage import CameraOptions

Paths = Annotated[
    list[str],
    Argument(metavar="PATH...", help="Each is one passage: a clip, recording, folder or frame."),
]
CameraName = Annotated[Camera | None, Option("--camera", help="For files that do not say.")]
IntrinsicsText = Annotated[
    str | None,
    Option("--intrinsics", metavar="FX,FY,CX,CY", help="In pixels; better than --camera."),
]
CameraHeight = Annotated[
    float | None, Option(metavar="M", help="Above the floor. Found from the frames if not given.")
]
DepthScale = Annotated[
    float | None, Option(metavar="M", help="Metres in one unit of 16-bit depth, if not 0.001.")
]
ViewName = Annotated[View | None, Option("--view", help="Else a clip's own, or top.")]
ScaleName = Annotated[Scale, Option("--scale", help="Of condition scores.")]
ModalityName = Annotated[str, Option("--modality", metavar="NAME", help="What a network sees.")]
Epochs = Annotated[int | None, Option(min=1, help="Else 25 for a small CNN, and 8 for the others.")]
FromScratch = Annotated[bool, Option("--from-scratch", help="Without ImageNet's weights.")]
Farm = Annotated[str, Option("--farm", metavar="NAME")]
Labels = Annotated[Path, Argument(metavar="LABELS.csv", help="Paths in it are relative to it.")]
Certificate = Annotated[Path | None, Option(metavar="PEM", resolve_path=True, help="For TLS.")]
Key = Annotated[Path | None, Option(metavar="PEM", resolve_path=True, help="The certificate's.")]
Json = Annotated[bool, Option("--json", help="Print JSON, one line for each result.")]


def camera_options(
    camera: Camera | None,
    intrinsics: str | None,
    height_m: float | None,
    depth_scale_m: float | None,
    colour: bool = False,
    view: View | None = None,
) -> CameraOptions:
    from topline.formats.passage import CameraOptions

    lens = None
    if intrinsics is not None:
        try:
            fx, fy, cx, cy = map(float, intrinsics.split(","))
        except ValueError as error:
            raise BadInputError(f"--intrinsics takes FX,FY,CX,CY, not {intrinsics!r}") from error
        lens = Intrinsics(fx, fy, cx, cy)
    return CameraOptions(camera, lens, height_m, depth_scale_m, colour, view)


def among(asked: list[str] | None, known: list[str]) -> list[str]:
    """All of them, if none was asked for."""
    if unknown := [name for name in asked or [] if name not in known]:
        raise BadInputError(
            f"there is no {unknown[0]!r} here; choose from {', '.join(known) or 'none'}"
        )
    return asked or known


def moment(text: str, time_zone: str) -> datetime:
    """A time without an offset is on the farm's clock."""
    try:
        parsed = datetime.fromisoformat(text)
    except ValueError as error:
        raise BadInputError(f"--at takes a time like 2026-03-14T06:30, not {text!r}") from error
    return parsed if parsed.tzinfo else parsed.replace(tzinfo=ZoneInfo(time_zone))

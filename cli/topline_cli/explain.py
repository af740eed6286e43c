"""`topline explain`: which regions or traits moved an estimate."""

from pathlib import Path
from typing import Annotated

from typer import Option, Typer

from topline.estimators.quantities import Scale
from topline_cli import options, output

app = Typer()


@app.command()
def explain(
    path: Path,
    model: Annotated[list[Path] | None, Option(metavar="DIR", help="Else the starters.")] = None,
    picture: Annotated[Path, Option(metavar="FILE", help="For regions.")] = Path("explained.png"),
    camera: options.CameraName = None,
    intrinsics: options.IntrinsicsText = None,
    camera_height: options.CameraHeight = None,
    depth_scale: options.DepthScale = None,
    view: options.ViewName = None,
    scale: options.ScaleName = Scale.DAIRY,
) -> None:
    """Show with LIME which regions of a picture, or which traits, moved its estimate."""
    from topline.body.refusal import RefusalError
    from topline.errors import BadInputError
    from topline_cli.assessing import Assessor
    from topline_cli.explanations import explained

    given = options.camera_options(camera, intrinsics, camera_height, depth_scale, view=view)
    try:
        explained(path, Assessor(given, scale, model or []), picture)
    except RefusalError as refusal:
        print(output.plain(f"{path}: refused: {refusal}"))
    except BadInputError as error:
        raise BadInputError(f"{path}: {error}") from error

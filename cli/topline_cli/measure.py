"""`topline measure`: weights from files, with no server."""

import json
from pathlib import Path
from typing import Annotated, Literal

from typer import Exit, Option, Typer

from topline.estimators.quantities import Scale
from topline_cli import options, output

app = Typer()


@app.command()
def measure(
    paths: options.Paths,
    camera: options.CameraName = None,
    intrinsics: options.IntrinsicsText = None,
    camera_height: options.CameraHeight = None,
    depth_scale: options.DepthScale = None,
    view: options.ViewName = None,
    scale: options.ScaleName = Scale.DAIRY,
    model: Annotated[
        list[Path] | None, Option(metavar="DIR", help="From topline train. Repeat for several.")
    ] = None,
    landmarks: Annotated[Literal["network", "fpfh"], Option(help="For clouds.")] = "network",
    masks: Annotated[Path | None, Option(metavar="DIR", help="Write every frame's mask.")] = None,
    picture: Annotated[
        Path | None,
        Option(metavar="FILE|DIR", help="Draw mask, spine and measurements; a DIR for several."),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Weigh, score and measure passages from files, with no server."""
    from topline_cli.assessing import Assessor
    from topline_cli.reports import Measurer, print_table

    given = options.camera_options(camera, intrinsics, camera_height, depth_scale, view=view)
    reports = []
    with output.progress("Measuring") as say:
        measurer = Measurer(
            Assessor(given, scale, model or [], landmarks), masks, picture, len(paths), say
        )
        for path in paths:
            report = measurer.report(path)
            reports.append(report)
            if report["status"] == "unreadable":
                output.complain(f"{path}: {report['reason']}")
            if as_json:
                print(json.dumps(report), flush=True)
    if not as_json:
        print_table(reports)
    raise Exit(2 if any(report["status"] == "unreadable" for report in reports) else 0)

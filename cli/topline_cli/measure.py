"""`topline measure`: weights from files, with no server."""

import json
from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Exit, Option, Typer

from topline_cli import options, output

app = Typer()


class View(StrEnum):
    TOP = "top"


@app.command()
def measure(
    paths: options.Paths,
    camera: options.CameraName = None,
    intrinsics: options.IntrinsicsText = None,
    camera_height: options.CameraHeight = None,
    depth_scale: options.DepthScale = None,
    view: Annotated[View, Option(help="Where the camera is.")] = View.TOP,
    masks: Annotated[Path | None, Option(metavar="DIR", help="Write every frame's mask.")] = None,
    picture: Annotated[
        Path | None,
        Option(metavar="FILE|DIR", help="Draw mask, spine and measurements; a DIR for several."),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Weigh and measure passages from files, with no server."""
    from topline_cli.reports import Measurer, print_table

    given = options.camera_options(camera, intrinsics, camera_height, depth_scale)
    reports = []
    with output.progress("Measuring") as say:
        measurer = Measurer(given, masks, picture, len(paths), say)
        for path in paths:
            report = measurer.report(path)
            reports.append(report)
            if report.status == "unreadable":
                output.complain(f"{path}: {report.reason}")
            if as_json:
                print(json.dumps(asdict(report)), flush=True)
    if not as_json:
        print_table(reports)
    raise Exit(2 if any(report.status == "unreadable" for report in reports) else 0)

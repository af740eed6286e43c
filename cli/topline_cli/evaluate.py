"""`topline evaluate`: how well each model does on animals that it never saw."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Context, Option, Typer

from topline.errors import needs_extra
from topline.estimators.quantities import Scale
from topline_cli import options, output

app = Typer(help="Compare models on held-out animals.")
Names = Annotated[list[str] | None, Option("--model", metavar="NAME", help="Repeat; else all.")]
Report = Annotated[Path | None, Option(metavar="FILE", help="Write an HTML report with plots.")]


@app.command("weight", help="Cross-validate weight models on a table of numbers or of paths.")
@app.command("bcs", help="Cross-validate condition models on a table of numbers or of paths.")
def regression(
    context: Context,
    labels: options.Labels,
    names: Names = None,
    folds: Annotated[int, Option(min=3)] = 20,
    shuffles: Annotated[int, Option(min=1, max=100, help="Average over so many.")] = 1,
    seed: Annotated[int, Option(min=0, help="Of the first shuffle of the folds.")] = 0,
    report: Report = None,
    camera: options.CameraName = None,
    intrinsics: options.IntrinsicsText = None,
    camera_height: options.CameraHeight = None,
    depth_scale: options.DepthScale = None,
    view: options.ViewName = None,
    scale: options.ScaleName = Scale.DAIRY,
    as_json: options.Json = False,
) -> None:
    from topline_cli.evaluations import evaluate, read, show

    given = options.camera_options(camera, intrinsics, camera_height, depth_scale, view=view)
    labelled = read(labels, scale if context.info_name == "bcs" else None, given)
    show(evaluate(labelled, names, folds, range(seed, seed + shuffles), report), as_json)


@app.command()
def segmenter(
    labels: options.Labels,
    names: Names = None,
    size: Literal["small", "paper"] = "small",
    steps: Annotated[int, Option(min=10, help="In each fold, of 4 frames.")] = 150,
    folds: Annotated[int | None, Option(min=2, help="Else one for each animal.")] = None,
    camera: options.CameraName = None,
    intrinsics: options.IntrinsicsText = None,
    depth_scale: options.DepthScale = None,
    view: options.ViewName = None,
    as_json: options.Json = False,
) -> None:
    """Compare LAED's attentions and ablations, and a U-Net, leaving one animal out at a time."""
    from topline_cli.evaluations import show

    with needs_extra("training", "train"):
        from topline.training import laed, tuning

    chosen = options.among(names, list(tuning.VARIANTS))
    given = options.camera_options(camera, intrinsics, None, depth_scale, view=view)
    outlines, sized = (
        tuning.Outlines.read(labels, given),
        laed.PAPER if size == "paper" else laed.SMALL,
    )
    with output.progress("Training") as say:
        lines = tuning.compare(outlines, chosen, sized, steps, folds or len(outlines.animals), say)
    show(lines, as_json)


@app.command()
def image(
    labels: options.Labels,
    names: Annotated[
        list[str] | None, Option("--model", metavar="NAME", help="Repeat; else auto.")
    ] = None,
    modalities: Annotated[list[str] | None, Option("--modality", help="Repeat; else rgb.")] = None,
    folds: Annotated[int, Option(min=2)] = 5,
    epochs: options.Epochs = None,
    from_scratch: options.FromScratch = False,
    report: Report = None,
    camera: options.CameraName = None,
    intrinsics: options.IntrinsicsText = None,
    view: options.ViewName = None,
    as_json: options.Json = False,
) -> None:
    """Compare image models by modality, split by animal, and by any farm column too."""
    from topline_cli import image_runs
    from topline_cli.evaluations import show

    plans = image_runs.plans_of(names or ["auto"], modalities or ["rgb"], epochs, from_scratch)
    given = options.camera_options(camera, intrinsics, None, None, view=view)
    show(image_runs.evaluate(*image_runs.read(labels, plans, given), folds, None, report), as_json)

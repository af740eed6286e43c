"""`topline train`: fit a model to labelled files, for `--model` or for the platform."""

from pathlib import Path
from typing import Annotated

from typer import Context, Option, Typer

from topline.errors import needs_extra
from topline.estimators.quantities import Scale
from topline_cli import options, output

app = Typer(help="Fit a model to your own labels.")
Out = Annotated[Path, Option(metavar="DIR")]


@app.command("weight", help="Fit weight to a table with animal, weight_kg, and path or numbers.")
@app.command("bcs", help="Fit condition to a table with animal, bcs, and path or numbers.")
def regression(
    context: Context,
    labels: options.Labels,
    out: Out,
    model: Annotated[str, Option(metavar="NAME", help="As topline evaluate names it.")] = "auto",
    camera: options.CameraName = None,
    intrinsics: options.IntrinsicsText = None,
    camera_height: options.CameraHeight = None,
    depth_scale: options.DepthScale = None,
    view: options.ViewName = None,
    scale: options.ScaleName = Scale.DAIRY,
) -> None:
    from topline.estimators.contest import Contest
    from topline.estimators.folder import Folder, Trained
    from topline_cli.evaluations import evaluate, read, show

    given = options.camera_options(camera, intrinsics, camera_height, depth_scale, view=view)
    labelled = read(labels, scale if context.info_name == "bcs" else None, given)
    out.mkdir(parents=True, exist_ok=True)
    show(evaluate(labelled, [model], 10, range(1), out / f"{context.info_name}.html"), False)
    fitted = Contest(labelled.task, labelled.examples).model(model)
    basis = {"view": labelled.view, "segmenter_version": labelled.segmenter_version}
    Folder(out).save(Trained.model_validate(basis | {"model": fitted}))
    print(f"Saved {fitted.name} in {output.plain(out)}, with a report.")
    if fitted.note:
        print(fitted.note)


@app.command()
def segmenter(
    labels: options.Labels,
    out: Out,
    steps: Annotated[int, Option(min=10)] = 400,
    camera: options.CameraName = None,
    intrinsics: options.IntrinsicsText = None,
    depth_scale: options.DepthScale = None,
    view: options.ViewName = None,
) -> None:
    """Fine-tune LAED on a table with path, animal and mask (LabelMe or PNG)."""
    from topline.estimators.folder import Folder

    with needs_extra("training", "train"):
        from topline.training.tuning import Outlines, fine_tune

    given = options.camera_options(camera, intrinsics, None, depth_scale, view=view)
    before, after = fine_tune(Outlines.read(labels, given), steps, Folder(out).repository)
    print(
        f"Dice on held-out animals: {after:.1%}, from {before:.1%}. Saved in {output.plain(out)}."
    )
    if after <= before:
        print("The shipped segmenter is as good; there is no reason to use this one.")


@app.command()
def image(
    labels: options.Labels,
    out: Out,
    model: Annotated[str, Option(metavar="NAME", help="As topline evaluate names it.")] = "auto",
    modality: options.ModalityName = "rgb",
    epochs: options.Epochs = None,
    from_scratch: options.FromScratch = False,
    camera: options.CameraName = None,
    intrinsics: options.IntrinsicsText = None,
    view: options.ViewName = None,
) -> None:
    """Fit weight to photos, masks or colour clips, in a table with path, animal and weight_kg.

    A network that was stopped goes on from its last epoch.
    """
    from topline.training.image_models import NETWORKS
    from topline_cli import image_runs
    from topline_cli.evaluations import show

    plans = image_runs.plans_of([model], [modality], epochs, from_scratch)
    given = options.camera_options(camera, intrinsics, None, None, view=view)
    pictures, (plan,) = image_runs.read(labels, plans, given)
    out.mkdir(parents=True, exist_ok=True)
    if plan.architecture not in NETWORKS:
        show(image_runs.evaluate(pictures, [plan], 5, 5, out / "image.html"), False)
    print(f"Saved {image_runs.train(pictures, plan, out)}, in {output.plain(out)}.")

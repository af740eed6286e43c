"""`topline build`: make the shipped models again, from the simulator alone."""

import logging
from pathlib import Path
from typing import Annotated

from typer import Option, Typer

from topline.errors import needs_extra

app = Typer(help="Make the shipped models again, from the simulator alone.")
Out = Annotated[Path, Option(metavar="FILE")]
Repository = Annotated[Path, Option(metavar="DIR", help="A model repository.")]


@app.command()
def segmenter(
    out: Out,
    animals: Annotated[int, Option(min=1, max=100_000)] = 10_000,
    steps: Annotated[int, Option(min=20)] = 20_000,
) -> None:
    """Train the small LAED, and export it as ONNX."""
    with needs_extra("training", "train"):
        from topline.training.segmenter import export, fit, simulate_examples

    logging.basicConfig(format="%(message)s")
    logging.getLogger("topline").setLevel(logging.INFO)
    export(fit(simulate_examples(range(animals)), steps), out)


@app.command()
def rump_segmenter(
    out: Out,
    animals: Annotated[int, Option(min=1, max=100_000)] = 5000,
    steps: Annotated[int, Option(min=20)] = 5000,
) -> None:
    """Fine-tune the shipped LAED on close views of rumps, and export it as ONNX."""
    from topline.inference.repository import SHIPPED

    with needs_extra("training", "train"):
        from topline.training.segmenter import export, fit, load, simulate_rump_examples

    start = load(SHIPPED / "laed/1/model.onnx")
    export(fit(simulate_rump_examples(range(animals)), steps, start, rate=4e-3), out)


@app.command()
def starters(animals: Annotated[int, Option(min=30, max=100_000)] = 1000) -> None:
    """Fit the starter models to what the shipped segmenters measure, and save them in place."""
    from topline.estimators.quantities import Scale
    from topline.estimators.starters import file_of
    from topline.training.starters import fit, simulate_examples
    from topline.views import View

    scored = [(view, scale) for view in (View.TOP, View.RUMP) for scale in Scale]
    for view, scale in [(View.TOP, None), *(s for s in scored if s[1] is not Scale.NEW_ZEALAND)]:
        model = fit(
            simulate_examples(animals * 2 // 5 if scale else animals, view, scale), view, scale
        )
        file_of(view, scale).write_text(model.model_dump_json(exclude_none=True) + "\n")


@app.command()
def checker(
    out: Repository,
    animals: Annotated[int, Option(min=2, max=50_000)] = 8400,
    steps: Annotated[int, Option(min=20)] = 20_000,
) -> None:
    """Train the network that tells whether a fault in a frame has changed its result."""
    with needs_extra("training", "train"):
        from topline.training.checker import build

    build(animals, steps, out)


@app.command()
def side_landmarks(
    out: Repository,
    animals: Annotated[int, Option(min=2, max=20_000)] = 2500,
    steps: Annotated[int, Option(min=20)] = 12_000,
) -> None:
    """Train the network that finds landmarks from the side."""
    with needs_extra("training", "train"):
        from topline.training.side_landmarks import build

    build(animals, steps, out)


@app.command()
def kd_network(
    out: Repository,
    animals: Annotated[int, Option(min=10, max=5000)] = 400,
    steps: Annotated[int, Option(min=30)] = 3000,
    shapenet: Annotated[Path | None, Option(metavar="DIR", help="Else generated shapes.")] = None,
) -> None:
    """Train the Kd-network that tells cattle from other clusters, and show what transfer gains."""
    with needs_extra("training", "train"):
        from topline.training.kd_network import build

    for name, accuracy in build(animals, steps, out, shapenet).items():
        print(f"{name}: {accuracy:.1%}")


@app.command()
def fpfh_templates(animals: Annotated[int, Option(min=1, max=1000)] = 40) -> None:
    """Describe the landmarks of simulated animals for --landmarks fpfh, and save them in place."""
    import json

    from topline.simulator.sides import any_side

    with needs_extra("point clouds", "clouds"):
        from topline.clouds import fpfh

    sides = map(any_side, range(animals))
    templates = [fpfh.templates_of(each.cloud(each.mask), each.landmarks) for each in sides]
    fpfh.TEMPLATES.write_text(json.dumps(templates, separators=(",", ":")) + "\n")

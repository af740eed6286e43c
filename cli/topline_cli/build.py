"""`topline build`: make the shipped models again, from the simulator alone."""

import logging
from pathlib import Path
from typing import Annotated

from typer import Option, Typer

from topline.errors import needs_extra

app = Typer(help="Make the shipped models again, from the simulator alone.")
Out = Annotated[Path, Option(metavar="FILE")]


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
    from topline.inference.models import REPOSITORY

    with needs_extra("training", "train"):
        from topline.training.segmenter import export, fit, load, simulate_rump_examples

    start = load(REPOSITORY / "laed/1/model.onnx")
    export(fit(simulate_rump_examples(range(animals)), steps, start, rate=4e-3), out)


@app.command()
def weight(out: Out, animals: Annotated[int, Option(min=10, max=100_000)] = 1000) -> None:
    """Fit the starter weight model to what the shipped segmenter measures."""
    from topline.training.starter_weight import fit, simulate_examples

    out.write_text(fit(simulate_examples(animals)).model_dump_json(indent=2) + "\n")

"""`topline demo`: simulated animals through a platform of its own, beside their true weights."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Annotated

from typer import Option, Typer

from topline_cli import output
from topline_cli.connection import transaction

app = Typer()
_FARM = "Simulated farm"
_FIRST_ANIMAL = 5_000_000
"""No shipped model was fitted on these."""


@app.command()
def demo(animals: Annotated[int, Option(min=1, max=500)] = 12) -> None:
    """Send simulated animals through a temporary platform, and show weights beside the truth."""
    from topline import settings
    from topline.clips.clip import Clip
    from topline.clips.queue import ClipQueue
    from topline.clips.selection import within_budget
    from topline.clips.sender import Sender
    from topline.simulator.passage import any_passage
    from topline_db import farms

    with (
        output.progress("Starting PostgreSQL, Redis and the workers") as say,
        _temporary_platform(),
    ):
        with transaction() as db:
            farms.add(db, _FARM, "UTC")
        sender, bodies = Sender(ClipQueue(settings.load().redis)), {}
        for number in range(1, animals + 1):
            say(f"Walking animal {number} of {animals} under a camera")
            passage = any_passage(_FIRST_ANIMAL + number)
            footage, eid = within_budget(passage.footage), f"999{number:012d}"
            clip = Clip(footage, _FARM, f"lane {number}", datetime.now(UTC), eid, simulated=True)
            sender.send(clip)
            bodies[clip.id] = eid, passage.body
        results = [(*bodies[clip_id], sender.receipt(clip_id)) for clip_id in bodies]
        say("Stopping")

    rows, errors = [], []
    for eid, body, receipt in results:
        true_kg, animal = body.weight_kg(), body.animal
        weight = output.weight(receipt.weight_kg, receipt.weight_low_kg, receipt.weight_high_kg)
        if receipt.weight_kg:
            errors.append(receipt.weight_kg / true_kg - 1)
        note = f"{errors[-1]:+.1%}" if weight else receipt.reason
        rows.append([eid, animal.description, f"{true_kg:.0f} kg", weight or receipt.outcome, note])
    output.table(["EID", "Animal", "True weight", "From the camera", "Error"], rows)
    if errors:
        print(f"Mean error {sum(map(abs, errors)) / len(errors):.1%}, on simulated animals.")
    print(output.UNCALIBRATED)


@contextmanager
def _temporary_platform() -> Iterator[None]:
    from topline_cli.stack import platform

    # Settings for a real platform must not lead simulated animals into it.
    for name in [name for name in os.environ if name.startswith("TOPLINE_")]:
        del os.environ[name]
    with tempfile.TemporaryDirectory(prefix="topline-demo-") as home:
        os.environ["TOPLINE_HOME"] = home
        try:
            platform.up(platform.Plan())
            yield
        finally:
            platform.down()

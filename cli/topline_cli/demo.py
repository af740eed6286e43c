"""`topline demo`: simulated animals through a platform of its own, beside their true weights."""

import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option, Typer

from topline_cli import output
from topline_cli.connection import transaction

if TYPE_CHECKING:
    from topline.clips.receipt import Receipt

app = Typer()
_FARM = "Simulated farm"
_FIRST_ANIMAL = 5_000_000
"""No shipped model was fitted on these."""
Result = tuple[str, float | None, "Receipt"]
"""What was sent, its true weight, and what came of it."""


@app.command()
def demo(
    animals: Annotated[int, Option(min=1, max=500)] = 12,
    triton: Annotated[bool, Option("--triton", help="Run the models in a Triton server.")] = False,
    live: Annotated[
        bool, Option("--live", help="Then watch a simulated lane until Ctrl-C.")
    ] = False,
) -> None:
    """Send simulated animals through a temporary platform, and show weights beside the truth."""
    with _temporary_platform(triton) as home:
        with output.progress("Sending") as say:
            results = _send(animals, say)
        _show(results)
        if live:
            _watch_a_lane(home)


@contextmanager
def _temporary_platform(triton: bool) -> Iterator[Path]:
    from topline_cli.stack import platform

    # Settings for a real platform must not lead simulated animals into it.
    for name in [name for name in os.environ if name.startswith("TOPLINE_")]:
        del os.environ[name]
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, signal.default_int_handler)
    with tempfile.TemporaryDirectory(prefix="topline-demo-") as home:
        os.environ["TOPLINE_HOME"] = home
        try:
            with output.progress("Starting PostgreSQL, Redis and the workers"):
                platform.up(platform.Plan(triton=triton))
            yield Path(home)
        finally:
            with output.progress("Stopping"):
                platform.down()


def _send(animals: int, say: Callable[[str], None]) -> list[Result]:
    """Each animal has a lane and camera of its own. An empty lane and a damaged clip follow."""
    from topline import settings
    from topline.clips import clip_file
    from topline.clips.clip import Clip
    from topline.clips.queue import ClipQueue
    from topline.clips.selection import within_budget
    from topline.clips.sender import Sender
    from topline.simulator.passage import any_passage, empty_lane
    from topline_db import farms

    with transaction() as db:
        farms.add(db, _FARM, "UTC")
    sender = Sender(ClipQueue(settings.load().redis))
    sent: dict[str, tuple[str, float | None]] = {}
    for number in range(1, animals + 1):
        say(f"Walking animal {number} of {animals} under a camera")
        passage, eid = any_passage(_FIRST_ANIMAL + number), f"999{number:012d}"
        footage, now = within_budget(passage.footage), datetime.now(UTC)
        sender.send(clip := Clip(footage, _FARM, f"lane {number}", now, eid, simulated=True))
        sent[clip.id] = passage.body.animal.description, passage.body.weight_kg()
    sender.send(empty := replace(clip, footage=empty_lane(_FIRST_ANIMAL), eid=None))
    damaged = replace(clip, lane="damaged")
    sender.send_encoded(damaged.id, clip_file.encode(damaged)[:1000], _FARM, damaged.lane)
    sent |= {empty.id: ("an empty lane", None), damaged.id: ("a damaged clip", None)}
    return [(*truth, sender.receipt(clip_id)) for clip_id, truth in sent.items()]


def _show(results: list[Result]) -> None:
    rows, errors = [], []
    for what, true_kg, receipt in results:
        weight = output.weight(receipt.weight_kg, receipt.weight_low_kg, receipt.weight_high_kg)
        note = receipt.reason
        if true_kg and receipt.weight_kg:
            errors.append(receipt.weight_kg / true_kg - 1)
            note = f"{errors[-1]:+.1%}"
        rows.append([what, true_kg and f"{true_kg:.0f} kg", weight or receipt.outcome, note])
    output.table(["Passage", "True weight", "From the camera", "Error"], rows)
    if errors:
        print(f"Mean error {sum(map(abs, errors)) / len(errors):.1%}, on simulated animals.")
    print(output.UNCALIBRATED, flush=True)


def _watch_a_lane(home: Path) -> None:
    topline, config = [sys.executable, "-Pm", "topline_cli"], home / "capture.toml"
    add = ["device", "add", "race", "--farm", _FARM, "--source", "simulator", "--spool", "spool"]
    config.write_bytes(subprocess.check_output([*topline, *add]))
    print(f"In another terminal: TOPLINE_HOME={home} topline status", flush=True)
    with subprocess.Popen([*topline, "capture", "--config", config]) as agent:
        with suppress(KeyboardInterrupt):
            agent.wait()
        agent.terminate()

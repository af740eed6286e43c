"""`topline status`: what is running and where, and how clips are flowing."""

import json
import re
from collections.abc import Iterator
from contextlib import closing
from dataclasses import asdict
from typing import TYPE_CHECKING

from typer import Typer

from topline_cli import options, output

if TYPE_CHECKING:
    from topline.settings import Settings
    from topline_monitoring.state import Flow, Records, State

app = Typer()


@app.command()
def status(as_json: options.Json = False) -> None:
    """Show what is running, the backlog, and what needs attention. The JSON holds passwords."""
    from topline import settings
    from topline_cli.stack.program import running

    given = settings.load()
    pids = {name: process.pid for name, process in running(settings.home() / "run").items()}
    addresses = {
        "database_url": given.database if given.database_url else None,
        "redis_url": given.redis if given.redis_url else None,
        **given.model_dump(include={"api_url", "metrics_url", "prometheus_url", "triton_address"}),
    }
    state = _state(given) if given.database_url and given.redis_url else None
    if as_json:
        extra = {"grafana_database_password": given.grafana_password, "pids": pids}
        health = state and asdict(state)
        print(
            json.dumps(
                addresses | extra | {"state": health}, default=lambda beat: beat.model_dump()
            )
        )
    elif state is None:
        print(f"Nothing is running in {settings.home()}. Start it with topline up.")
    else:
        rows = [
            (name, re.sub(r":[^:@/]+@", ":***@", url)) for name, url in addresses.items() if url
        ]
        rows.append(
            ("processes", ", ".join(f"{name} {pid}" for name, pid in pids.items()) or "elsewhere")
        )
        rows += _flow(state.flow) if state.flow else [("ATTENTION", "Redis does not answer")]
        rows += (
            _records(state.records)
            if state.records
            else [("ATTENTION", "PostgreSQL does not answer")]
        )
        output.table(["Topline", ""], rows)


def _state(given: Settings) -> State:
    import logging

    from topline.clips.queue import ClipQueue
    from topline_db.database import Database
    from topline_monitoring.state import read_state

    logging.getLogger("psycopg.pool").setLevel(logging.CRITICAL)
    with closing(Database(given.database, wait_s=2)) as database:
        return read_state(ClipQueue(given.redis), database)


def _flow(flow: Flow) -> Iterator[tuple[str, str]]:
    from topline import tally

    yield "waiting", f"{flow.waiting_clips} clips, the oldest for {output.span(flow.oldest_s)}"
    yield "Redis memory", f"{flow.memory_share:.0%} used"
    counts = [f"{n:.0f} {result}" for result, n in tally.passages(flow.totals).items() if n]
    yield "handled", ", ".join(counts).replace("_", " ") or "nothing yet"
    steps = {step: tally.histogram(flow.totals, step) for step in tally.STEPS}
    means = [f"{step} {1000 * sum_s / n[-1]:.0f} ms" for step, (n, sum_s) in steps.items() if n[-1]]
    if means:
        yield "mean times", ", ".join(means)


def _records(records: Records) -> Iterator[tuple[str, str]]:
    yield "lanes, devices", f"{len(records.lanes)}, {len(records.devices)}"
    if records.set_aside:
        yield (
            "ATTENTION",
            f"{records.set_aside} set aside: topline passage list --outcome set_aside",
        )
    for lane in records.lanes:
        for advice in lane.drift.values():
            yield "ATTENTION", f"{lane.name} on {lane.farm}: {advice}"
    for device in records.devices:
        where, beat = f"{device.name} on {device.farm}", device.heartbeat
        if beat is None or device.silent_s > 120:
            yield "ATTENTION", f"{where} has not been heard for {output.span(device.silent_s)}"
            continue
        if beat.passages_lost:
            yield "ATTENTION", f"{where} has lost {beat.passages_lost} passages"
        for name, health in beat.lanes.items():
            if not health.frames_per_s or health.reader_connected is False:
                yield "ATTENTION", f"{name} on {device.farm}: {health.in_words()}"

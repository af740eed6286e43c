"""How much of the bare library's rate does the platform keep, on the same cores?"""

import itertools
import multiprocessing
import os
import statistics
import time
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

import cv2
import psutil
from tritonclient.grpc import InferenceServerClient

from benchmarks.passage import from_bytes, simulated_passage
from tests.support.platform import Platform, eventually
from topline.clips import clip_file
from topline.clips.clip import Clip
from topline.clips.queue import MAX_IN_FLIGHT
from topline.clips.selection import within_budget
from topline.inference.models import LocalModels
from topline_cli.stack.platform import KEEP_MEMORY

CORES = min(os.cpu_count() or 1, 4)
_serial = itertools.count(1)
_models = cache(LocalModels)
_footage = cache(lambda number: within_budget(simulated_passage(number)))
Encoded = tuple[str, bytes]


def _clips(count: int) -> list[Encoded]:
    clips = []
    for number in itertools.islice(_serial, count):
        footage = _footage(number % 4)
        depth = footage.depth.copy()
        depth[0, 0, 0] = number
        clip = Clip(replace(footage, depth=depth), "Hill", "race", datetime.now(UTC))
        clips.append((clip.id, clip_file.encode(clip)))
    return clips


def _bare(clip: Encoded) -> None:
    cv2.setNumThreads(1)
    from_bytes(clip[1], _models())


def _library_rate(clips: list[Encoded]) -> float:
    with multiprocessing.get_context("spawn").Pool(CORES) as pool:
        pool.map(_bare, clips[: 4 * CORES], chunksize=1)
        started_s = time.perf_counter()
        pool.map(_bare, clips, chunksize=4)
        return len(clips) / (time.perf_counter() - started_s)


def _push(platform: Platform, clips: list[Encoded]) -> None:
    queue = platform.queue()
    for number, (clip_id, data) in enumerate(clips):
        queue.push(clip_id, data, "Hill", "race", sender=f"sender {number // MAX_IN_FLIGHT}")


def _until_drained(platform: Platform, started_s: float, poll_s: float = 0.05) -> float:
    queue = platform.queue()
    while queue.waiting_since():
        time.sleep(poll_s)
    return time.perf_counter() - started_s


def _rate(platform: Platform, clips: list[Encoded]) -> float:
    """From the first push to the last receipt, with the sender on the same cores."""
    started_s = time.perf_counter()
    _push(platform, clips)
    return len(clips) / _until_drained(platform, started_s)


def _drain_rate(platform: Platform, clips: list[Encoded], workers: list[str]) -> float:
    with platform.paused(*workers):
        _push(platform, clips)
    return len(clips) / _until_drained(platform, time.perf_counter())


def run(folder: Path) -> Iterator[str]:
    warm, steady, short, long, singles = (_clips(count) for count in (10, 400, 40, 400, 10))
    workers = ["measure", *(f"measure-{number}" for number in range(2, CORES + 1))]
    os.environ.update(KEEP_MEMORY)  # the library gets the same allocator settings as the workers
    library = _library_rate(steady)
    yield f"bare library, {CORES} processes: {library:.1f} passages/s"
    with Platform(folder / "local").running("--workers", CORES) as platform:
        _rate(platform, warm)
        rate = _rate(platform, steady)
        yield f"platform, {CORES} workers: {rate:.1f} passages/s = {rate / library:.0%}"
        for clips in (short, long):
            rate = _drain_rate(platform, clips, workers)
            yield f"a backlog of {len(clips)}: {rate:.1f} passages/s"
        latencies = []
        for clip in singles:
            time.sleep(1.3)
            started_s = time.perf_counter()
            _push(platform, [clip])
            latencies.append(_until_drained(platform, started_s, poll_s=0.005))
        median_s = statistics.median(latencies)
        yield f"idle, push to receipt: median {median_s:.2f} s, longest {max(latencies):.2f} s"
        parent = psutil.Process(platform.pid("measure"))
        sizes = [each.memory_info().rss / 1e6 for each in (parent, *parent.children())]
        yield f"a measure worker: {sum(sizes):.0f} MB resident, parent and child together"
        (row,) = platform.sql(
            "SELECT (pg_total_relation_size('topline.passages')"
            " + pg_total_relation_size('topline.traits')"
            " + pg_total_relation_size('topline.estimates')) / count(*) AS rows,"
            " avg(stored_bytes) / 1e6 AS files FROM topline.passages"
        )
        yield f"kept for a passage: {row['rows']} bytes in tables, {row['files']:.2f} MB of files"

    with Platform(folder / "triton").running("--triton", "--workers", 4) as platform:
        eventually(lambda: _rate(platform, warm))
        rate = _rate(platform, steady)
        with InferenceServerClient(platform.addresses["triton_address"]) as client:
            (model,) = client.get_inference_statistics("laed").model_stats
        clips_in_batch = model.inference_stats.success.count / model.execution_count
        yield (
            f"through a CPU Triton, 4 workers: {rate:.1f} passages/s = {rate / library:.0%}; "
            f"{clips_in_batch:.2f} clips in a batch, the largest "
            f"{max(each.batch_size for each in model.batch_stats)} frames"
        )

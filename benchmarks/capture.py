"""Does the agent give each animal one clip with the right tag, and what does watching cost?"""

import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from topline.clips import clip_file
from topline.formats.frame import Frame
from topline.inference.models import Models
from topline.simulator.farm import simulated_lane
from topline.simulator.traffic import traffic
from topline_capture.config import Config, Lane
from topline_capture.identity import Read
from topline_capture.sources import Shot
from topline_capture.spool import Spool, State
from topline_capture.watcher import Watcher

_FRAMES_PER_S = 15
"""The agent looks at every second frame of 30, so the others need not be drawn."""


def _config(spool: Path) -> Config:
    lanes = [Lane(name="lane", source="simulator")]
    return Config(url="http://127.0.0.1", token="none", farm="farm", spool=spool, lane=lanes)


def passages(models: Models, lane: str, animals: int) -> Counter[str]:
    """Counts by outcome, for one lane's traffic drawn at 424x240."""
    scene, herd = simulated_lane(lane, (424, 240), animals)
    rng = np.random.default_rng(list(lane.encode()))
    nearest = {}
    with tempfile.TemporaryDirectory() as folder:
        spool = Spool(Path(folder), 1e10)
        watcher = Watcher(_config(spool.folder), 0, spool, models)
        for moment in traffic(rng, scene, iter(herd), _FRAMES_PER_S):
            time_s, places_m = moment.time_s, moment.places_m
            nearest[round(time_s * _FRAMES_PER_S)] = min(places_m, key=lambda n: abs(places_m[n]))
            frame = Frame("", moment.depth_mm, intrinsics=scene.rig.intrinsics, clock_s=time_s)
            reads = [Read(time_s, eid) for eid in moment.reads]
            watcher.see(Shot(time_s, partial(replace, frame), reads))
        watcher.finish()
        clips = [
            (
                nearest[round(entry.stamp.uptime_s * _FRAMES_PER_S)],
                clip_file.decode(entry.path.read_bytes()),
            )
            for entry in spool.entries(State.WAITING)
        ]
    each = Counter(number for number, _ in clips)
    counts = Counter(
        {0: "no clip", 1: "one clip"}.get(each[n], "several clips") for n in range(animals)
    )
    for number, clip in clips:
        counts["empty lane"] += clip.footage.empty_lane is not None
        true = herd[number].eid
        if clip.eid is None:
            counts["unidentified" if true else "untagged"] += 1
        else:
            counts["right tag" if clip.eid == true else "wrong tag"] += 1
    return counts


def run(models: Models, lanes: int = 10, animals: int = 50) -> Iterator[str]:
    total: Counter[str] = Counter()
    for number in range(1, lanes + 1):
        total += (counts := passages(models, f"lane {number}", animals))
        yield f"lane {number}: {dict(counts)}"
    yield f"all {lanes * animals} animals: {dict(total)}"

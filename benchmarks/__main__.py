"""Runs the benchmarks that are named, or all of them: `python -m benchmarks [NAME]...`.

Those of speed also rewrite their tables in docs/performance.md.
"""

import os
import re
import sys
import tempfile
from pathlib import Path

os.environ["OMP_NUM_THREADS"] = "1"

from benchmarks import (
    accuracy,
    calibration,
    capture,
    condition,
    dirty,
    drift,
    drill,
    features,
    growth,
    herds,
    images,
    mounting,
    passage,
    segmenters,
    sides,
    skeleton,
    throughput,
    watching,
)
from topline.inference.models import LocalModels

real = Path(os.environ["TOPLINE_REAL_DATA"]) if os.environ.get("TOPLINE_REAL_DATA") else None
# No benchmark may reach a platform of the user's own.
for name in [name for name in os.environ if name.startswith("TOPLINE_")]:
    del os.environ[name]

ACCURACY = {
    "accuracy": lambda _: accuracy.run(LocalModels(), real),
    "dirty": lambda _: dirty.run(LocalModels(), real),
    "mounting": lambda _: mounting.run(LocalModels()),
    "calibration": lambda _: calibration.run(real),
    "condition": lambda _: condition.run(LocalModels(), real),
    "growth": lambda _: growth.run(real),
    "skeleton": lambda _: skeleton.run(LocalModels()),
    "sides": lambda _: sides.run(LocalModels(), real),
    "photos": lambda folder: images.on_photos(folder, real),
    "colour": images.on_clips,
    "segmenters": segmenters.run,
    "capture": lambda _: capture.run(LocalModels()),
    "drift": lambda _: drift.run(LocalModels()),
}
SPEED = {
    "passage": lambda _: passage.run(real),
    "features": features.run,
    "networks": images.speeds,
    "throughput": throughput.run,
    "herds": herds.run,
    "watching": lambda _: watching.run(),
    "drill": drill.run,
}
BENCHMARKS = SPEED | ACCURACY
PAGE = Path(__file__).parents[1] / "docs/performance.md"


def publish(name: str, lines: list[str]) -> None:
    """Each line is `what: result`."""
    rows = "".join(f"| {line.replace(': ', ' | ', 1)} |\n" for line in lines)
    old = re.compile(rf"(?<=<!-- {name} -->\n)(\|.*\n)*")
    PAGE.write_text(old.sub(lambda _: f"| What | Result |\n|---|---|\n{rows}", PAGE.read_text()))


if unknown := set(sys.argv[1:]) - BENCHMARKS.keys():
    sys.exit(f"there is no benchmark named {min(unknown)}; choose from {', '.join(BENCHMARKS)}")
for name in sys.argv[1:] or BENCHMARKS:
    print(f"== {name}", flush=True)
    lines = []
    with tempfile.TemporaryDirectory() as folder:
        for line in BENCHMARKS[name](Path(folder)):
            print(line, flush=True)
            lines.append(line)
    if name in SPEED:
        publish(name, lines)

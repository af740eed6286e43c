"""Runs the benchmarks that are named, or all of them: `python -m benchmarks [NAME]...`."""

import os
import sys
import tempfile
from pathlib import Path

os.environ["OMP_NUM_THREADS"] = "1"

from benchmarks import (
    accuracy,
    calibration,
    capture,
    condition,
    drift,
    drill,
    growth,
    images,
    passage,
    sides,
    throughput,
    watching,
)
from topline.inference.models import LocalModels

real = Path(os.environ["TOPLINE_REAL_DATA"]) if os.environ.get("TOPLINE_REAL_DATA") else None
# No benchmark may reach a platform of the user's own.
for name in [name for name in os.environ if name.startswith("TOPLINE_")]:
    del os.environ[name]

BENCHMARKS = {
    "accuracy": lambda _: accuracy.run(LocalModels(), real),
    "calibration": lambda _: calibration.run(real),
    "condition": lambda _: condition.run(LocalModels(), real),
    "growth": lambda _: growth.run(real),
    "images": lambda folder: images.run(folder, real),
    "sides": lambda _: sides.run(LocalModels(), real),
    "passage": lambda _: passage.run(real),
    "throughput": throughput.run,
    "capture": lambda _: capture.run(LocalModels()),
    "watching": lambda _: watching.run(),
    "drift": lambda _: drift.run(LocalModels()),
    "drill": drill.run,
}

if unknown := set(sys.argv[1:]) - BENCHMARKS.keys():
    sys.exit(f"there is no benchmark named {min(unknown)}; choose from {', '.join(BENCHMARKS)}")
for name in sys.argv[1:] or BENCHMARKS:
    print(f"== {name}", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        for line in BENCHMARKS[name](Path(folder)):
            print(line, flush=True)

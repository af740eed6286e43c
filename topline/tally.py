"""What have all the workers done? Totals that they add to in Redis, and one exporter reads.

Totals kept in one place are right however many processes and machines there are.
"""

import math
import time
from collections.abc import Mapping
from itertools import accumulate

from topline.body.refusal import Reason

STEPS = "wait", "decode", "measure", "features", "store", "estimate"
BOUNDS_S = 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60, 600, math.inf
RESULTS = "measured", "repeat", "set_aside", *Reason


def passage(result: str) -> dict[str, float]:
    return {f"passages:{result}": 1}


def seconds(step: str, taken_s: float) -> dict[str, float]:
    bound = next(bound for bound in BOUNDS_S if taken_s <= bound)
    return {f"{step}:{bound}": 1, f"{step}:sum": max(taken_s, 0)}


def passages(totals: Mapping[str, float]) -> dict[str, float]:
    return {str(result): totals.get(f"passages:{result}", 0) for result in RESULTS}


def histogram(totals: Mapping[str, float], step: str) -> tuple[list[float], float]:
    """How many took no longer than each of `BOUNDS_S`, and the seconds of all together."""
    counts = accumulate(totals.get(f"{step}:{bound}", 0) for bound in BOUNDS_S)
    return list(counts), totals.get(f"{step}:sum", 0)


class Laps:
    """Times one clip's steps, one after another."""

    def __init__(self, waited_s: float) -> None:
        self.amounts, self._since_s = seconds("wait", waited_s), time.perf_counter()

    def end(self, step: str) -> None:
        now_s = time.perf_counter()
        self.amounts |= seconds(step, now_s - self._since_s)
        self._since_s = now_s

"""How is a chart drawn? As SVG that fills any width without stretching its text. No script."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import date

import numpy as np
from markupsafe import Markup

Numbers = Sequence[float]


@dataclass
class Chart:
    """Each mark has a class, which `charts.css` styles. With `days`, x is a date's ordinal."""

    title: str
    x_label: str = ""
    days: bool = False
    least_span: float = 0
    """Of the y axis, so that a flat curve does not magnify its noise."""
    _marks: list[tuple[str, str, Numbers, Numbers]] = field(default_factory=list)

    def line(self, x: Numbers, y: Numbers, style: str = "") -> Chart:
        return self._add("polyline", f"line {style}", x, y)

    def band(self, x: Numbers, low: Numbers, high: Numbers, style: str = "") -> Chart:
        return self._add("polygon", f"band {style}", [*x, *x[::-1]], [*low, *high[::-1]])

    def dots(self, x: Numbers, y: Numbers, style: str = "") -> Chart:
        return self._add("dots", f"dot {style}", x, y)

    def histogram(self, values: Numbers, step: float | None = None, style: str = "") -> Chart:
        if len(values):
            step = step or _step(max(np.ptp(values), 0.1 * max(map(abs, values)), 1), 20)
            bins, counts = np.unique(np.floor(np.divide(values, step)), return_counts=True)
            for left, count in zip(bins * step, counts.tolist(), strict=True):
                sides = [left + 0.06 * step] * 2 + [left + 0.94 * step] * 2
                self._add("polygon", f"bar {style}", sides, [0, count, count, 0])
        self.least_span = 0
        return self

    def __bool__(self) -> bool:
        return bool(self._marks)

    def __html__(self) -> Markup:
        if not self:
            return Markup("")
        xs, ys = [x for m in self._marks for x in m[2]], [y for m in self._marks for y in m[3]]
        across, x_ticks = _axis(min(xs), max(xs), 4 if self.days else 0, 4, whole=self.days)
        bars = "bar" in self._marks[0][1]
        up, y_ticks = _axis(min(ys), max(ys), self.least_span, 5, whole=bars)
        parts = [
            Markup(
                '<line class="grid" x2="100%" y1="{0:.1f}%" y2="{0:.1f}%"/>'
                '<text x="-8" y="{0:.1f}%" dy="4" text-anchor="end">{1:g}</text>'
            ).format(100 - up(tick), tick)
            for tick in y_ticks
        ]
        for tick in x_ticks:
            day = date.fromordinal(int(tick)) if self.days else None
            long = max(xs) - min(xs) > 300
            words = (
                f"{tick:g}" if day is None else f"{day:%b %Y}" if long else f"{day.day} {day:%b}"
            )
            text = '<text x="{:.1f}%" y="100%" dy="18" text-anchor="middle">{}</text>'
            parts.append(Markup(text).format(across(tick), words))
        for shape, style, x, y in self._marks:
            points = [(across(a), 100 - up(b)) for a, b in zip(x, y, strict=True)]
            parts.append(_mark(shape, style, points))
        return Markup(
            '<figure class="chart"><figcaption>{0}</figcaption>'
            '<svg role="img" aria-label="{0}">{1}</svg><p>{2}</p></figure>'
        ).format(self.title, Markup("").join(parts), self.x_label)

    def _add(self, shape: str, style: str, x: Numbers, y: Numbers) -> Chart:
        if len(x):
            self._marks.append((shape, style, x, y))
        return self


def _mark(shape: str, style: str, points: list[tuple[float, float]]) -> Markup:
    """A dot is a line of no length with round ends, which stays round when stretched."""
    if shape == "dots":
        shape, geometry = "path", ("d", "".join(f"M{x:.1f} {y:.1f}h.001" for x, y in points))
    else:
        geometry = "points", " ".join(f"{x:.2f},{y:.2f}" for x, y in points)
    plot = '<svg viewBox="0 0 100 100" preserveAspectRatio="none"><{} class="{}" {}="{}"/></svg>'
    return Markup(plot).format(shape, style, *geometry)


def _step(span: float, count: int) -> float:
    power = 10.0 ** math.floor(math.log10(span / count))
    return next(power * each for each in (1, 2, 5, 10) if power * each >= span / count)


def _axis(
    low: float, high: float, least_span: float, ticks: int, whole: bool
) -> tuple[Callable[[float], float], list[float]]:
    """From a value to its percentage along the axis; and round values to mark."""
    margin = max(least_span - (high - low), 0.06 * (high - low), 1e-3) / 2
    low, high = low - margin * (low != 0), high + margin
    step = max(_step(high - low, ticks + 1), whole)
    marked = np.arange(math.ceil(low / step), math.floor(high / step) + 1) * step
    return lambda value: 100 * (value - low) / (high - low), marked.round(6).tolist()

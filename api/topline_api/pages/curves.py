"""Which charts do the pages show? Growth and condition over time, and how a herd is spread."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from topline.reports.charts import Chart
from topline_api.rendering import Local

Rows = Sequence[dict[str, Any]]


def weight_curve(
    local: Local, days: Rows, labels: Rows = (), target_kg: float | None = None
) -> Chart:
    chart = Chart(f"Weight, {local.unit}", days=True, least_span=40 * local.per_kg)
    columns = "weight_kg", "weight_low_kg", "weight_high_kg", "seen_kg", "calibrated"
    weighed = [each for each in labels if not each["scale"]]
    near = target_kg and days and abs(target_kg - (days[-1]["weight_kg"] or 0)) < 100
    if near:
        ends = [days[at]["day"].toordinal() for at in (0, -1)]
        chart.line(ends, [float(target_kg or 0) * local.per_kg] * 2, "guide")
    return _curve(chart, days, columns, weighed, local.per_kg)


def condition_curve(local: Local, days: Rows, labels: Rows = ()) -> Chart:
    scale = local.farm.targets.scale
    chart = Chart(f"Condition, {scale.in_words}", days=True, least_span=scale.per_dairy_point)
    scored = [each for each in labels if each["scale"] == scale and not each["outlier"]]
    return _curve(
        chart, days, ("bcs", "bcs_low", "bcs_high", "seen_bcs", "bcs_calibrated"), scored, 1
    )


def _curve(
    chart: Chart, days: Rows, columns: tuple[str, ...], labels: Rows, factor: float
) -> Chart:
    value, low, high, seen, calibrated = columns

    def series(rows: Rows, *names: str) -> list[list[float]]:
        known = [row for row in rows if row.get(names[0]) is not None]
        x = [float(row["day"].toordinal()) for row in known]
        return [x, *([row[name] * factor for row in known] for name in names)]

    for elsewhere in (True, False):
        rows = [row for row in days if row.get("elsewhere", False) == elsewhere]
        sure = all(row[calibrated] is not False for row in rows)
        style = "elsewhere" if elsewhere else "" if sure else "uncalibrated"
        x, lows, highs = series(rows, low, high)
        (x_seen, y_seen), (x_trend, y_trend) = series(rows, seen), series(rows, value)
        chart.band(x, lows, highs, style).dots(x_seen, y_seen, style).line(x_trend, y_trend, style)
    x, y = series(labels, "value")
    return chart.dots(x, y, "scale")


def spread(
    title: str,
    values: Sequence[float] | None,
    factor: float,
    sure: bool | None,
    step: float | None = None,
) -> Chart:
    style = "uncalibrated" if sure is False else ""
    return Chart(title).histogram(np.multiply(values or [], factor).tolist(), step, style)

"""How are held-out results shown? One table and one set of plots, for every kind of model."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, FileSystemLoader

from topline.arrays import Floats
from topline.reports.charts import Chart

FOLDER = Path(__file__).parent
_COLUMNS = {
    "model": ("Model", "{}"),
    "modality": ("Modality", "{}"),
    "split": ("Split by", "{}"),
    "mape": ("MAPE", "{:.2f}%"),
    "mae": ("MAE", "{:.3g}"),
    "rmse": ("RMSE", "{:.3g}"),
    "r2": ("R²", "{:.2f}"),
    "correlation": ("r", "{:.2f}"),
    "within_quarter": ("Within 0.25", "{:.0%}"),
    "within_half": ("Within 0.5", "{:.0%}"),
    "kappa": ("Kappa", "{:.2f}"),
    "bias": ("Bias (95%)", "{:+.2f} ({bias_low:+.2f} to {bias_high:+.2f})"),
    "coverage": ("In 90% interval", "{:.0%}"),
    "dice": ("Dice (95%)", "{:.1%} ({dice_low:.1%} to {dice_high:.1%})"),
    "dice_p": ("p", "{:.3f}"),
    "iou": ("IoU (95%)", "{:.1%} ({iou_low:.1%} to {iou_high:.1%})"),
    "iou_p": ("p", "{:.3f}"),
}
Line = Mapping[str, Any]


def table(lines: Sequence[Line]) -> tuple[list[str], list[list[str | None]]]:
    shown = {key: each for key, each in _COLUMNS.items() if any(key in line for line in lines)}
    rows = [
        [
            form.format(line[key], **line) if key in line else None
            for key, (_, form) in shown.items()
        ]
        for line in lines
    ]
    return [heading for heading, _ in shown.values()], rows


def against_actual(actual: Floats, estimated: Floats, unit: str) -> Chart:
    ends = [float(actual.min()), float(actual.max())]
    chart = Chart(f"Estimated against actual, {unit}", f"Actual, {unit}").line(ends, ends, "guide")
    return chart.dots(actual.tolist(), estimated.tolist())


def plots(actual: Floats, estimated: Floats, unit: str) -> list[Chart]:
    errors, ends = estimated - actual, [float(actual.min()), float(actual.max())]
    residuals = Chart(f"Residuals, {unit}", f"Actual, {unit}").line(ends, [0, 0], "guide")
    sizes, step, of = np.abs(errors), 0.125, unit
    if unit == "kg":
        sizes, step, of = np.minimum(100 * sizes / actual, 50), 2.5, "%"
    return [
        against_actual(actual, estimated, unit),
        residuals.dots(actual.tolist(), errors.tolist()),
        Chart("Estimates in each band of error", f"Error, {of}").histogram(sizes.tolist(), step),
    ]


def page(
    title: str, method: str, lines: Sequence[Line], sections: Mapping[str, list[Chart]]
) -> str:
    headings, rows = table(lines)
    template = Environment(loader=FileSystemLoader(FOLDER), autoescape=True).get_template(
        "report.html"
    )
    return template.render(
        title=title, method=method, headings=headings, rows=rows, sections=sections
    )

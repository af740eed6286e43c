"""What does `topline measure` say about a path? Its report, and the masks and picture asked for."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Literal

import numpy as np

from topline import pictures
from topline.body.traits import Traits
from topline.clips.footage import Footage
from topline.errors import BadInputError
from topline.estimators.weight import starter
from topline.formats.passage import CameraOptions, read_passage
from topline.inference.models import LocalModels
from topline.inference.segmenter import Segmentation, look_closer
from topline.measuring import Measured, measure
from topline_cli import output
from topline_cli.drawings import Drawings

_NO_TRAITS = dict.fromkeys([*(trait.name for trait in fields(Traits)), "chest_depth_m"])


@dataclass
class Report:
    path: str
    status: Literal["measured", "refused", "unreadable"]
    reason: str | None = None
    weight_kg: float | None = None
    weight_low_kg: float | None = None
    weight_high_kg: float | None = None
    bcs: float | None = None
    calibrated: bool | None = None
    traits: dict[str, float | None] = field(default_factory=_NO_TRAITS.copy)
    frames_used: int | None = None
    camera_height_m: float | None = None
    segmenter_version: str | None = None
    model_version: str | None = None


class Measurer:
    def __init__(
        self,
        options: CameraOptions,
        masks: Path | None,
        picture: Path | None,
        paths: int,
        say: Callable[[str], None],
    ) -> None:
        self._options, self._masks, self._picture = options, masks, picture
        self._paths, self._done, self._say = paths, 0, say
        self._one_picture = picture is not None and picture.suffix.lower() in Drawings.SUFFIXES
        if self._one_picture and paths > 1:
            raise BadInputError(f"{picture}: one file cannot show {paths} passages; name a folder")
        self._models = LocalModels()
        self._drawings = Drawings()

    def report(self, path: str) -> Report:
        self._done += 1
        try:
            return self._measure(path)
        except BadInputError as error:
            return Report(path, "unreadable", str(error))

    def _measure(self, path: str) -> Report:
        footage = read_passage(Path(path), self._options, self._models, self._watch).footage
        measurement = measure(footage, self._models)
        outcome, version = measurement.outcome, measurement.segmenter_version
        if isinstance(outcome, Measured):
            traits = asdict(outcome.traits)
            report = Report(path, "measured", **asdict(starter().estimate(traits)))
            report.traits |= {name: round(value, 4) for name, value in traits.items()}
            report.frames_used = outcome.frames_used
            report.camera_height_m = round(outcome.floor.camera_height_m, 3)
            headline = f"{_weight(report)}{'' if report.calibrated else ', uncalibrated'}"
        else:
            report, headline = Report(path, "refused", outcome.message), ""
        report.segmenter_version = version
        if self._picture:
            named = self._picture / f"{Path(path).resolve().stem}.png"
            picture = pictures.draw(footage, measurement, headline)
            self._drawings.save(self._picture if self._one_picture else named, picture)
        return report

    def _watch(self, names: list[str], footage: Footage, found: Segmentation) -> None:
        self._say(f"Measuring {self._done} of {self._paths}: {names[-1]}")
        if self._masks:
            found = look_closer(found, footage, self._models)
            for frame, name in enumerate(names):
                mask = found.mask(frame, found.animals[frame])
                self._drawings.save(self._masks / f"{name}.png", mask.view(np.uint8) * 255)


def print_table(reports: list[Report]) -> None:
    names = "withers_height_m", "hip_height_m", "body_length_m", "body_width_m"
    rows = [
        [
            report.path,
            _weight(report) or report.status,
            *(f"{report.traits[name]:.2f} m" if report.weight_kg else None for name in names),
            report.reason,
        ]
        for report in reports
        if report.status != "unreadable"
    ]
    if rows:
        output.table(["Passage", "Weight", "Withers", "Hips", "Length", "Width", "Why"], rows)
    if any(report.calibrated is False for report in reports):
        print(output.UNCALIBRATED)


def _weight(report: Report) -> str | None:
    return output.weight(report.weight_kg, report.weight_low_kg, report.weight_high_kg)

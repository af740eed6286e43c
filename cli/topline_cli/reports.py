"""What does `topline measure` say about a path? Its report, and the masks and picture asked for."""

from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from topline import pictures
from topline.arrays import Image
from topline.body.refusal import RefusalError
from topline.body.traits import Traits
from topline.clips.footage import Footage
from topline.errors import BadInputError, needs_extra
from topline.estimators.estimating import NOTHING, Versioned, estimate
from topline.formats import clouds
from topline.formats.passage import read_passage, read_side_cloud
from topline.formats.photo import is_photo, read_photo, upright_size
from topline.inference.segmenter import Segmentation, look_closer
from topline.measuring import Measured, Refused, measure
from topline.photos.card import Source
from topline.photos.finding import DETECTOR, OUTLINER, find_subject, is_drawing
from topline.photos.subject import Subject, of_clip
from topline.views import View
from topline_cli import output
from topline_cli.assessing import Assessor
from topline_cli.drawings import Drawings
from topline_cli.models import export

Report = dict[str, Any]
_NO_TRAITS = dict.fromkeys([*(trait.name for trait in fields(Traits)), "chest_depth_m"])
_BLANK = {"reason": None, **NOTHING, "bcs_reason": None, "traits": _NO_TRAITS, "landmarks": {}}
_BLANK |= dict.fromkeys(["frames_used", "camera_height_m", "segmenter_version"])


class Measurer:
    def __init__(
        self,
        assessor: Assessor,
        masks: Path | None,
        picture: Path | None,
        paths: int,
        say: Callable[[str], None],
    ) -> None:
        self._assessor, self._masks, self._picture = assessor, masks, picture
        self._paths, self._done, self._say = paths, 0, say
        self._one_picture = picture is not None and picture.suffix.lower() in Drawings.SUFFIXES
        if self._one_picture and paths > 1:
            raise BadInputError(f"{picture}: one file cannot show {paths} passages; name a folder")
        self._drawings = Drawings()

    def report(self, path: str) -> Report:
        self._done += 1
        blank = {"path": path, "status": "unreadable"} | _BLANK
        try:
            read = self._photo if is_photo(Path(path)) else self._depth
            found, draw = (self._cloud if Path(path).suffix.lower() in clouds.SUFFIXES else read)(
                Path(path)
            )
            if self._picture:
                named = self._picture / f"{Path(path).resolve().stem}.png"
                picture = draw(_headline(blank | found))
                self._drawings.save(self._picture if self._one_picture else named, picture)
        except BadInputError as error:
            return blank | {"reason": str(error)}
        return blank | found

    def _depth(self, path: Path) -> tuple[Report, Callable[[str], Image]]:
        models = self._assessor.models
        footage = read_passage(path, self._assessor.options, models, self._watch).footage
        measurement = measure(footage, models)
        found = self._found(measurement.outcome, footage.view, measurement.segmenter_version)
        if self._assessor.card and found["status"] == "measured":
            numbers = self._by_image("clips", of_clip(footage, measurement))
            found |= {name: value for name, value in numbers.items() if value is not None}
        return found, lambda headline: pictures.draw(footage, measurement, headline)

    def _photo(self, path: Path) -> tuple[Report, Callable[[str], Image]]:
        self._assessor.card_for("photos")
        colour = read_photo(path)
        try:
            subject = self._outline(path, colour)
            found = {"status": "measured"} | self._by_image("photos", subject)
            pictures.outlined(colour, subject.mask, subject.marker)
        except RefusalError as refusal:
            found = {"status": "refused", "reason": str(refusal)}
        return found, lambda headline: pictures.captioned(colour, [found.get("reason", headline)])

    def _outline(self, path: Path, colour: Image) -> Subject:
        if not is_drawing(colour):
            export([DETECTOR, OUTLINER])
        subject = find_subject(colour, self._assessor.models)
        if self._masks:
            full_size = cv2.resize(subject.mask.view(np.uint8) * 255, upright_size(path)) > 127
            self._drawings.save(self._masks / f"{path.stem}.png", full_size.view(np.uint8) * 255)
        return subject

    def _by_image(self, source: Source, subject: Subject) -> Report:
        card = self._assessor.card_for(source)
        row = card.inputs(subject, self._assessor.models)
        return estimate([row], Versioned(card.regression, card.name))[0]

    def _cloud(self, path: Path) -> tuple[Report, Callable[[str], Image]]:
        points = read_side_cloud(path, self._assessor.options)
        with needs_extra("point clouds", "clouds"):
            from topline.clouds.picture import draw
            from topline.measuring.side import measure_cloud

        cloud = measure_cloud(points, self._assessor.models, self._assessor.landmarks)
        found = self._found(cloud.outcome, View.SIDE, cloud.version)
        return found, lambda headline: draw(points, cloud.animal, found.get("reason", headline))

    def _found(self, outcome: Measured | Refused, view: View, version: str) -> Report:
        if isinstance(outcome, Refused):
            return {"status": "refused", "reason": outcome.message, "segmenter_version": version}
        row, models = self._assessor.estimators(outcome, view, version)
        (numbers,) = estimate([row], *models)
        if view is View.RUMP:
            numbers["calibrated"] = numbers["bcs_calibrated"]
        return numbers | {
            "status": "measured",
            "bcs_reason": outcome.unscored,
            "traits": _NO_TRAITS
            | {name: round(value, 4) for name, value in outcome.traits.items()},
            "landmarks": {
                name: [round(v, 4) for v in at.tolist()] for name, at in outcome.landmarks.items()
            },
            "frames_used": outcome.frames_used,
            "camera_height_m": outcome.floor and round(outcome.floor.camera_height_m, 3),
            "segmenter_version": version,
        }

    def _watch(self, names: list[str], footage: Footage, found: Segmentation) -> None:
        self._say(f"Measuring {self._done} of {self._paths}: {names[-1]}")
        if self._masks:
            found = look_closer(found, footage, self._assessor.models)
            for frame, name in enumerate(names):
                mask = found.mask(frame, found.animals[frame])
                self._drawings.save(self._masks / f"{name}.png", mask.view(np.uint8) * 255)


def print_table(reports: list[Report]) -> None:
    rows = [
        [
            report["path"],
            *_numbers(report),
            *(
                report["traits"][name] and f"{report['traits'][name]:.2f} m"
                for name in pictures.SIZES
            ),
            (report["reason"] and f"refused: {report['reason']}") or report["bcs_reason"],
        ]
        for report in reports
        if report["status"] != "unreadable"
    ]
    if rows:
        sizes = (word.capitalize() for word in pictures.SIZES.values())
        output.table(["Passage", "Weight", "Condition", *sizes, "Why"], rows)
    if any(
        report[flag] is False for report in reports for flag in ("calibrated", "bcs_calibrated")
    ):
        print(output.UNCALIBRATED)


def _numbers(report: Report, mark: str = "*") -> list[str | None]:
    weight = output.weight(report["weight_kg"], report["weight_low_kg"], report["weight_high_kg"])
    score = report["bcs"] and "{bcs:.2f} ({bcs_low:.2f}-{bcs_high:.2f})".format(**report)
    flags = report["calibrated"], report["bcs_calibrated"]
    return [
        text and text + mark * (not flag) for text, flag in zip((weight, score), flags, strict=True)
    ]


def _headline(report: Report) -> str:
    weight, score = _numbers(report, ", uncalibrated")
    return "; ".join(filter(None, [weight, score and f"condition {score}"]))

"""Is the camera mounted well? What it sees of an empty lane, and what to change."""

import itertools
from contextlib import closing
from dataclasses import dataclass, field

import cv2
import numpy as np

from topline import pictures
from topline.arrays import Floats, Image
from topline.body.floor import Floor, find_floor
from topline.body.refusal import RefusalError
from topline.clips.footage import Footage
from topline.errors import BadInputError
from topline.inference.models import Models
from topline.inference.segmenter import segment
from topline.views import View
from topline_capture.config import Lane
from topline_capture.sources import open_source
from topline_capture.watcher import camera_options

# A tall cow's trunk with the base of her neck and room for a stride, and the height of her back.
_LENGTH_M, _WIDTH_M, _BACK_M = 2.4, 1.0, 1.55
_MOST_TILT_DEGREES = 10
_LEAST_COVERAGE = 0.7
_HIGHEST_M = 4.0


@dataclass
class Findings:
    picture: Image
    facts: list[str] = field(default_factory=list)
    changes: list[str] = field(default_factory=list)


def check(lane: Lane, models: Models) -> Findings:
    with closing(open_source(lane)) as shots:
        # The first half second is left to the camera's exposure, if there is more.
        frames = [shot.frame() for shot in itertools.islice(shots, 20)][-5:]
    if not frames:
        raise BadInputError(f"{lane.source} holds no depth frames; record it again")
    footage = camera_options(lane).footage(frames)
    if lane.view is not View.TOP:
        findings = Findings(
            pictures.depth_picture(footage, 0, np.zeros_like(frames[0].depth, bool))
        )
        findings.facts.append(f"Judge a {lane.view} view by its picture, with an animal in place")
        return findings
    found = segment(footage, models)
    findings = Findings(pictures.depth_picture(footage, 0, found.mask(0, found.animals[0])))
    _check_coverage(findings, footage)
    try:
        floor = find_floor(
            found.depth_m, np.zeros(found.depth_m.shape, bool), found.lens, lane.camera_height_m
        )
    except RefusalError as refusal:
        findings.changes.append(f"{str(refusal).capitalize()} (camera_height_m).")
    else:
        _check_pose(findings, footage, floor)
    findings.picture = pictures.captioned(findings.picture, findings.facts + findings.changes)
    return findings


def _check_coverage(findings: Findings, footage: Footage) -> None:
    _, height, width = footage.depth.shape
    middle = footage.depth[:, height // 4 : -height // 4, width // 6 : -width // 6]
    coverage = float((middle > 0).mean())
    findings.facts.append(f"Depth coverage: {coverage:.0%} of the middle of the view")
    if coverage < _LEAST_COVERAGE:
        findings.changes.append("Clean the lens, and shade the lane from direct sun.")


def _check_pose(findings: Findings, footage: Footage, floor: Floor) -> None:
    size = np.array(footage.depth.shape[:0:-1])
    needed_m = np.array([_LENGTH_M, _WIDTH_M])[:: 1 if size[0] >= size[1] else -1]
    # A tenth of a stereo camera's view is seen by one lens only.
    lowest_m = _BACK_M + float((needed_m * footage.intrinsics.fx / (0.9 * size)).max())
    fits = floor.camera_height_m >= lowest_m
    findings.facts += [
        f"Floor: {floor.camera_height_m:.2f} m below the camera",
        f"Tilt: {floor.tilt_degrees:.1f} degrees",
        f"A grown animal {'fits' if fits else 'does not fit'} in view (the box in the picture)",
    ]
    if not fits:
        findings.changes.append(f"Raise the camera to at least {lowest_m:.2f} m.")
    if floor.camera_height_m > max(_HIGHEST_M, lowest_m + 0.3):
        findings.changes.append(
            f"Lower the camera towards {lowest_m + 0.2:.1f} m: noise grows with distance."
        )
    if floor.tilt_degrees > _MOST_TILT_DEGREES:
        sideways = abs(floor.down[0]) > abs(floor.down[1])
        side = ("top", "bottom", "left", "right")[
            2 * sideways + (floor.down[int(not sideways)] > 0)
        ]
        findings.changes.append(
            f"Aim the camera {floor.tilt_degrees:.0f} degrees towards the picture's {side}."
        )
    _draw_box(findings.picture, footage, floor, needed_m, fits)


def _draw_box(picture: Image, footage: Footage, floor: Floor, size_m: Floats, fits: bool) -> None:
    corners = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * size_m / 2
    outline = footage.intrinsics.pixels(floor.unlevel(np.vstack([corners.T, np.full(4, _BACK_M)])))
    cv2.polylines(
        picture, [outline], True, (80, 220, 80) if fits else (60, 60, 255), 2, cv2.LINE_AA
    )

"""Checks a camera's mounting and its view of the empty lane, and says what to change."""

import itertools
from contextlib import closing
from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from topline import pictures
from topline.arrays import Floats, Image, Mask
from topline.body.floor import Floor, find_floor
from topline.body.refusal import RefusalError
from topline.clips.empty_lane import median_depth
from topline.clips.footage import Footage
from topline.errors import BadInputError
from topline.formats.units import check_millimetres
from topline.inference.models import Models
from topline.inference.segmenter import segment
from topline.views import View
from topline_capture import obstacles, walkway
from topline_capture.config import Lane
from topline_capture.sources import open_source
from topline_capture.survey import Finding, survey_lane
from topline_capture.watcher import camera_options

# A tall cow's trunk with the base of her neck and room for a stride, and the height of her back.
_LENGTH_M, _WIDTH_M, _BACK_M = 2.4, 1.0, 1.55
_MOST_TILT_DEGREES = 10
_LEAST_COVERAGE = 0.7
_HIGHEST_M = 4.0
_RED, _AMBER = (60, 60, 255), (0, 200, 255)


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
    if not (frames[0].intrinsics or lane.intrinsics or lane.camera):
        raise BadInputError("the file does not say which camera took it; set camera or intrinsics")
    footage = camera_options(lane).footage(frames)
    if not (frames[0].depth_scale_m or lane.depth_scale_m):
        check_millimetres(footage, "depth_scale_m =")
    return check_footage(footage, models)


def check_footage(footage: Footage, models: Models) -> Findings:
    if (view := footage.view) is not View.TOP:
        picture = pictures.depth_picture(footage, 0, np.zeros_like(footage.depth[0], bool))
        return Findings(picture, [f"Judge a {view} view by its picture, with an animal in place"])
    # The median leaves out whatever only passes, such as a bird or the noise of one frame.
    footage = replace(footage.take([0]), depth=median_depth(footage.depth)[None])
    found = segment(footage, models)
    cattle = found.mask(0, found.animals[0])
    findings = Findings(pictures.depth_picture(footage, 0, cattle))
    _check_coverage(findings, footage)
    try:
        floor = find_floor(
            found.depth_m, np.zeros(found.depth_m.shape, bool), found.lens, footage.camera_height_m
        )
    except RefusalError as refusal:
        findings.changes.append(f"{str(refusal).capitalize()} (camera_height_m).")
    else:
        _check_lane(findings, footage, floor, cattle)
    findings.picture = pictures.captioned(findings.picture, findings.facts + findings.changes)
    return findings


def _check_coverage(findings: Findings, footage: Footage) -> None:
    _, height, width = footage.depth.shape
    middle = footage.depth[:, height // 4 : -height // 4, width // 6 : -width // 6]
    coverage = float((middle > 0).mean())
    findings.facts.append(f"Depth coverage: {coverage:.0%} of the middle of the view")
    if coverage < _LEAST_COVERAGE:
        findings.changes.append("Clean the lens, and shade the lane from direct sun.")


def _check_lane(findings: Findings, footage: Footage, floor: Floor, cattle: Mask) -> None:
    depth_m = footage.depth[0] * np.float32(footage.depth_scale_m)
    survey = survey_lane(depth_m, footage.intrinsics, floor, cattle)
    # The widest plane in view may be the kerbs' tops, or the ground beside a platform.
    underfoot = Floor(floor.down, floor.camera_height_m - walkway.walkway_height_m(survey))
    survey = replace(survey, floor=underfoot)
    _check_pose(findings, footage, floor if footage.camera_height_m else underfoot)
    faults = [*obstacles.overhead(survey), *obstacles.blind(survey)]
    if survey.cattle.any():
        findings.facts.append("An animal is in view: check the empty lane too, to judge its floor")
    else:
        faults += walkway.unevenness(survey)
    findings.facts += [fault.fact for fault in faults]
    findings.changes += dict.fromkeys(fault.change for fault in faults if fault.change)
    if sum(fault.label in ("bar", "beam") and "across" in fault.fact for fault in faults) > 1:
        findings.changes.append(
            "If the things across the lane are its own side rails, leave them, and turn the "
            "camera until the picture's long side is along the lane."
        )
    for fault in faults:
        _mark(findings.picture, fault)


def _mark(picture: Image, fault: Finding) -> None:
    """Tints it red if it needs changing and amber if not, and writes its name beside it."""
    colour = _RED if fault.change else _AMBER
    picture[fault.pixels] = 0.4 * picture[fault.pixels] + 0.6 * np.array(colour)
    for row, column in np.argwhere(fault.pixels)[:1].tolist():
        for shift, ink in ((1, (0, 0, 0)), (0, (255, 255, 255))):
            at = column + shift, max(row - 6, 14) + shift
            cv2.putText(
                picture, fault.label, at, cv2.FONT_HERSHEY_SIMPLEX, 0.55, ink, 1, cv2.LINE_AA
            )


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
    cv2.polylines(picture, [outline], True, (80, 220, 80) if fits else _RED, 2, cv2.LINE_AA)

"""What did Topline see? The depth frame with the mask, the spine and the measurements on it."""

import textwrap
from collections.abc import Mapping

import cv2
import numpy as np

from topline.arrays import Depth, Floats, Image, Indices, Mask
from topline.body.back import Back
from topline.body.floor import Floor
from topline.body.height_map import CAP, CELL_M
from topline.body.traits import HEIGHTS_AT, WIDTHS_AT
from topline.camera import Intrinsics
from topline.clips.footage import Footage
from topline.measuring import Measured, Measurement

_WHITE, _BLACK, _AMBER = (255, 255, 255), (0, 0, 0), (0, 200, 255)
_RED = 40, 40, 230
_LINE_PX = 22
_LINKS = ("right_hook", "left_hook"), ("shoulder", "pin")
SIZES = {
    "withers_height_m": "withers",
    "back_height_m": "back",
    "waist_height_m": "waist",
    "hip_height_m": "hips",
    "chest_depth_m": "chest depth",
    "body_length_m": "length",
    "body_width_m": "width",
}


def draw(footage: Footage, measurement: Measurement, headline: str = "") -> Image:
    picture = depth_picture(footage, measurement.frame, measurement.mask)
    outcome = measurement.outcome
    if not isinstance(outcome, Measured):
        return captioned(picture, [f"Refused: {outcome.message}"])
    lines = [headline, in_words(outcome.traits)]
    if (floor := outcome.floor) and outcome.back:
        _draw_back(picture, footage.intrinsics, outcome.back, floor)
        lines.append(
            f"{outcome.frames_used} of {len(footage)} frames; camera {floor.camera_height_m:.2f} m "
            f"up, tilted {floor.tilt_degrees:.1f} degrees"
        )
    points = np.reshape(list(outcome.landmarks.values()), (-1, 3)).T
    marks = dict(zip(outcome.landmarks, footage.intrinsics.pixels(points), strict=True))
    draw_landmarks(picture, marks, named=outcome.floor is None)
    return captioned(picture, [*lines, f"No score: {outcome.unscored}" if outcome.unscored else ""])


def in_words(traits: Mapping[str, float]) -> str:
    sizes = [f"{word} {traits[name]:.2f} m" for name, word in SIZES.items() if name in traits]
    return ", ".join(sizes)


def draw_landmarks(picture: Image, marks: Mapping[str, Indices], named: bool) -> None:
    for first, second in _LINKS:
        if first in marks and second in marks:
            cv2.line(picture, marks[first].tolist(), marks[second].tolist(), _RED, 1, cv2.LINE_AA)
    for name, pixel in marks.items():
        x, y = pixel.tolist()
        cv2.circle(picture, (x, y), 4, _WHITE, -1, cv2.LINE_AA)
        cv2.circle(picture, (x, y), 3, _RED, -1, cv2.LINE_AA)
        if named and not name.startswith("right_"):
            for shift, colour in ((1, _BLACK), (0, _WHITE)):
                words = name.removeprefix("left_").replace("_", " ")
                _write(picture, words, (x + 6 + shift, y - 6 + shift), colour)


def depth_picture(footage: Footage, frame: int, mask: Mask) -> Image:
    """Grey, nearer is lighter and no data is black; the animal is coloured by its own relief."""
    depth = footage.depth[frame]
    picture = cv2.cvtColor(_shades(depth, depth[::8, ::8], 2, 98) // 2 + 50, cv2.COLOR_GRAY2BGR)
    if mask.any():
        pixels = mask.view(np.uint8)
        left, top, width, height = cv2.boundingRect(pixels)
        box = np.s_[top : top + height, left : left + width]
        relief = cv2.applyColorMap(
            _shades(depth[box], depth[mask][::16], 1, 93), cv2.COLORMAP_VIRIDIS
        )
        np.copyto(picture[box], relief, where=mask[box][..., None])
    picture = cv2.bitwise_and(picture, picture, mask=(depth > 0).view(np.uint8))
    return outlined(np.asarray(picture, np.uint8), mask)


def outlined(picture: Image, *masks: Mask | None) -> Image:
    """Draws on the picture itself."""
    for mask in masks:
        if mask is not None:
            outline, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, 2)
            cv2.drawContours(picture, outline, -1, _AMBER, 1, cv2.LINE_AA)
    return picture


def captioned(picture: Image, paragraphs: list[str]) -> Image:
    lines = [line for text in paragraphs for line in textwrap.wrap(text, picture.shape[1] // 9)]
    caption = np.full((len(lines) * _LINE_PX + 12, picture.shape[1], 3), 24, np.uint8)
    for number, line in enumerate(lines, start=1):
        _write(caption, line, (8, number * _LINE_PX), _WHITE)
    return np.vstack([picture, caption])


def jpeg(picture: Image) -> bytes:
    return cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes()


def _shades(depth: Depth, sample: Depth, near_percent: float, far_percent: float) -> Image:
    seen = sample[sample > 0]
    near, far = np.percentile(seen, [near_percent, far_percent]) if seen.size else (0, 1)
    gain = 255 / max(far - near, 1)
    return np.asarray(
        cv2.addWeighted(depth, -gain, depth, 0, far * gain, dtype=cv2.CV_8U), np.uint8
    )


def _draw_back(picture: Image, lens: Intrinsics, back: Back, floor: Floor) -> None:
    last = len(back.topline_m) - 1

    def pixels(xy_m: Floats, height_m: Floats) -> Indices:
        return lens.pixels(floor.unlevel(np.vstack([xy_m.T, height_m])))

    spine = pixels(back.spine_xy_m, back.topline_m)
    cv2.polylines(picture, [spine], False, _BLACK, 2, cv2.LINE_AA)
    forward = np.gradient(back.spine_xy_m, axis=0) / CELL_M
    for place in (*WIDTHS_AT.values(), 1.0):
        row = round(place * last)
        sideways = np.outer([-0.5, 0.5], (-forward[row, 1], forward[row, 0])) * back.width_m[row]
        rim_m = np.full(2, back.topline_m[row] - CAP * np.median(back.topline_m))
        ends = pixels(back.spine_xy_m[row] + sideways, rim_m)
        cv2.polylines(picture, [ends], False, _WHITE, 3 if place == 1 else 1, cv2.LINE_AA)
    x, y = spine[round(HEIGHTS_AT["withers"] * last)].tolist()
    cv2.circle(picture, (x, y), 4, _BLACK, -1, cv2.LINE_AA)
    _write(picture, "withers", (x + 5, y - 6), _BLACK)


def _write(picture: Image, text: str, at: tuple[int, int], colour: tuple[int, int, int]) -> None:
    cv2.putText(picture, text, at, cv2.FONT_HERSHEY_SIMPLEX, 0.5, colour, 1, cv2.LINE_AA)

"""Makes a clip's picture of the empty lane, from frames that were taken with no animal in view."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import cv2
import numpy as np

from topline.arrays import Depth, Floats, Mask
from topline.clips.footage import Footage
from topline.clips.selection import spread
from topline.inference import thumbnail
from topline.inference.models import Models
from topline.inference.segmenter import segment
from topline.views import View

SAMPLES = 5
"""The number of frames whose median makes one picture."""
_STANDING_M = 0.3
"""Whatever is this much nearer than the lane is standing in it."""
_NOISE = 0.017
"""As a share of distance: 5 cm on a floor 3 m away."""
_MOST_CHANGED, _MOST_GONE = 0.01, 0.002
"""Shares of the view."""
_PATCH = np.ones((5, 5), np.uint8)
"""Anything narrower may be noise, an edge or a swinging gate."""
_LEAST_STANDING = 0.7


def shrunk(depth: Depth) -> Depth:
    """Return a frame [H, W] at the size of an empty lane, in the same units."""
    return np.rint(thumbnail.shrink(depth, 1.0)).clip(0, depth.max()).astype(np.uint16)


def median_depth(frames: Sequence[Depth] | Depth) -> Depth:
    """Return each pixel's median over the frames with depth there, or 0 if most have none."""
    ordered = np.sort(frames, axis=0)
    seen = np.count_nonzero(ordered, axis=0)
    middle = len(ordered) - np.maximum((seen + 1) // 2, 1)
    return np.asarray(np.take_along_axis(ordered, middle[None], 0)[0] * (2 * seen >= len(ordered)))


def with_empty_lane(
    footage: Footage, candidates: Iterable[Sequence[Depth]], models: Models
) -> Footage:
    """Return a top view's footage with the first candidate that is truly of its lane, empty.

    Each candidate is a few shrunken frames. It must match the footage around the animal, lie well
    below the animal, and show no cattle itself. If none does, the footage is returned as it is.
    """
    if footage.view is not View.TOP or not (candidates := list(filter(len, candidates))):
        return footage
    found = segment(footage.take(spread(len(footage), 3)), models)
    cattle = (found.log_odds > 0) & (found.depth_m > 0)
    if not any(found.animals):
        return footage
    for samples in candidates:
        lane = median_depth(samples)
        lane_m = lane * np.float32(footage.depth_scale_m)
        standing = (found.depth_m < lane_m - _STANDING_M) | (lane == 0)
        if (
            standing[cattle].mean() > _LEAST_STANDING
            and _changed_share(lane_m, found.depth_m, standing) < _MOST_CHANGED
            and _gone_share(lane_m, found.depth_m) < _MOST_GONE
            and not _shows_cattle(lane, footage, models)
        ):
            return replace(footage, empty_lane=lane)
    return footage


def _changed_share(lane_m: Floats, frames_m: Floats, hidden: Mask) -> float:
    """Return the share of the view that has risen or fallen since the lane was seen.

    The lane is compared with the mean of the frames [N, h, w], wherever they do not hide it.
    """
    # Stereo blurs an animal's edge onto the floor beside it.
    clear = np.array([cv2.dilate(each.view(np.uint8), _PATCH) == 0 for each in hidden])
    seen = np.count_nonzero(around_m := frames_m * clear, axis=0)
    change_m = (around_m.sum(axis=0) / np.maximum(seen, 1) - lane_m) * (seen > 0)
    return sum(_share_in_patches(sign * change_m > _NOISE * lane_m) for sign in (1, -1))


def _gone_share(lane_m: Floats, frames_m: Floats) -> float:
    """Return the share of the view in which something stood in the lane that has since left."""
    return _share_in_patches((lane_m > 0) & (frames_m.max(axis=0) > lane_m + _STANDING_M))


def _share_in_patches(where: Mask) -> float:
    return float(cv2.morphologyEx(where.view(np.uint8), cv2.MORPH_OPEN, _PATCH).mean())


def _shows_cattle(lane: Depth, footage: Footage, models: Models) -> bool:
    full_size = cv2.resize(lane, footage.depth.shape[:0:-1], interpolation=cv2.INTER_NEAREST_EXACT)
    frame = replace(footage.take([0]), depth=np.asarray(full_size, np.uint16)[None])
    return bool(segment(frame, models).animals[0])

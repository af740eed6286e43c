"""How does the paper find landmarks? By surface type from curvature, then by the nearest FPFH."""

import json
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import open3d

from topline.arrays import Floats, Indices
from topline.clouds.dimensions import LANDMARKS
from topline.clouds.scene import thinned
from topline.clouds.silhouette import back_height_m, near_side, silhouette

TEMPLATES = Path(__file__).with_name("fpfh_templates.json")
_FLAT = 2e-4


def describe(points: Floats) -> tuple[Floats, Indices, Floats]:
    """Of an upright animal: thinned points, their surface types, and their FPFH [N, 33]."""
    height_m = back_height_m(points)
    cloud = thinned(points, height_m / 50)
    cloud.estimate_normals(open3d.geometry.KDTreeSearchParamRadius(height_m / 12))
    cloud.orient_normals_to_align_with_direction([0, near_side(points), 0])
    reach = open3d.geometry.KDTreeSearchParamRadius(height_m / 5)
    histograms = open3d.pipelines.registration.compute_fpfh_feature(cloud, reach).data.T  # type: ignore[call-arg]
    kept, view = np.asarray(cloud.points), silhouette(points)
    y, x = np.gradient(cv2.GaussianBlur(view.image[1], (0, 0), 2))
    (yy, xy), xx, tilt = np.gradient(y), np.gradient(x, axis=1), 1 + x * x + y * y
    mean = ((1 + x * x) * yy - 2 * x * y * xy + (1 + y * y) * xx) / (2 * tilt**1.5)
    gaussian = (xx * yy - xy * xy) / tilt**2
    signs = [
        np.sign(each) * (np.abs(each) > flat)
        for each, flat in ((mean, _FLAT), (gaussian, _FLAT**2))
    ]
    cells = np.rint(view.to_cells(kept[:, [0, 2]])).astype(int)
    columns, rows = np.clip(cells, 0, np.subtract(mean.shape[::-1], 1)).T
    return kept, (3 * signs[0] + signs[1])[rows, columns].astype(int), np.asarray(histograms)


def templates_of(points: Floats, landmarks: Floats) -> list[tuple[int, list[float]]]:
    kept, types, histograms = describe(points)
    nearest = [np.linalg.norm((kept - each)[:, [0, 2]], axis=1).argmin() for each in landmarks]
    return [(int(types[at]), histograms[at].round().tolist()) for at in nearest]


@cache
def _templates() -> list[list[tuple[int, list[float]]]]:
    return list(map(list, zip(*json.loads(TEMPLATES.read_text()), strict=True)))


def find_landmarks(points: Floats, head: float) -> Floats:
    """[6, (along, up)]. `head` is 1 or -1, the way that it faces."""
    kept, types, histograms = describe(points)
    height_m, ahead = back_height_m(points), kept[:, 0] * head
    ahead = (ahead - np.percentile(ahead, 1)) / height_m
    level = kept[:, 2] / height_m
    # FPFH knows nothing of where a point is, so each landmark is sought in its own quarter.
    quarters = {
        "withers": (level > 0.85) & (ahead > 0.8) & (ahead < 1.3),
        "chest": (np.abs(level - 0.47) < 0.12) & (ahead > 0.7) & (ahead < 1.1),
        "back": (level > 0.85) & (ahead > 0.5) & (ahead < 0.8),
        "waist": (level > 0.85) & (ahead > 0.2) & (ahead < 0.5),
        "pin": (level > 0.75) & (ahead < 0.2),
        "shoulder": (np.abs(level - 0.65) < 0.12) & (ahead > 0.95) & (ahead < 1.5),
    }
    found = []
    for name, known in zip(LANDMARKS, _templates(), strict=True):
        kinds, examples = (np.array(each) for each in zip(*known, strict=True))
        unlike = np.linalg.norm(histograms[:, None] - examples, axis=2).min(axis=1)
        found.append(kept[(unlike + 1e3 * ~np.isin(types, kinds) + 1e6 * ~quarters[name]).argmin()])
    return np.array(found)[:, [0, 2]]


def head_by_height(points: Floats) -> float:
    """The paper's test: the half with the highest point. A lowered head defeats it."""
    return float(np.sign(points[points[:, 2].argmax(), 0] - points[:, 0].mean()))

"""Which cluster is the animal, and where are its landmarks? Two small networks say."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.spatial import cKDTree

from topline.arrays import Floats, Indices, few
from topline.body.refusal import Reason, RefusalError
from topline.body.traits import WITHERS_M
from topline.clouds import fpfh, kd_tree
from topline.clouds.dimensions import LANDMARKS, dimensions
from topline.clouds.scene import GAP_M, NEIGHBOURS, Standing, readings
from topline.clouds.silhouette import COLUMNS, back_height_m, silhouette
from topline.inference.models import Models

CLASSIFIER, LANDMARKER = "kd_network", "side_landmarks"
Method = Literal["network", "fpfh"]
_FEWEST_POINTS, _THICKEST_M = 1200, 0.1
_CATTLE, _WHOLE, _SURE = -2.0, 0.0, 4.0
"""The least log-odds."""


@dataclass(frozen=True)
class _Seen:
    standing: Standing
    whole: float
    """The log-odds that it is."""
    landmarks: Floats
    """[6, (along, up)]"""
    version: str


@dataclass(frozen=True)
class Animal:
    standing: Standing
    landmarks: Floats
    """[6, 3] in its upright frame."""
    version: str


def find_animal(points_m: Floats, models: Models, method: Method = "network") -> Animal:
    if len(points_m) < _FEWEST_POINTS:
        raise RefusalError(Reason.SPARSE, f"{len(points_m)} points")
    found: list[_Seen] = []
    for candidates in readings(points_m):
        found += _cattle_among(candidates, models)
        if any(each.whole > _SURE for each in found):
            break
    if not found:
        raise RefusalError(Reason.SPARSE if _scattered(points_m) else Reason.NO_FLANK)
    whole = [each for each in found if each.whole > _WHOLE]
    on_floor = [each for each in whole if each.standing.on_floor]
    best = max(on_floor or found, key=lambda each: each.whole)
    standing, points, landmarks = best.standing, best.standing.points, best.landmarks
    if any(not (each.standing.members & standing.members).any() for each in whole):
        raise RefusalError(Reason.TWO_ANIMALS)
    if len(points) < _FEWEST_POINTS:
        raise RefusalError(Reason.SPARSE, f"{len(points)} points on the animal")
    if (thickness_m := _thickness_m(points)) > _THICKEST_M:
        raise RefusalError(Reason.SPARSE, f"its surface is {100 * thickness_m:.0f} cm thick")
    if not whole:
        raise RefusalError(Reason.FLANK_CUT_OFF)
    if method == "fpfh":
        landmarks = fpfh.find_landmarks(points, np.sign(landmarks[-1, 0] - landmarks[-2, 0]))
    nearest = _nearest(points, landmarks, 7)
    placed = np.c_[landmarks[:, 0], np.median(points[nearest, 1], axis=1), landmarks[:, 1]]
    _check(dimensions(placed))
    return Animal(standing, placed, best.version)


def _cattle_among(candidates: Iterable[Standing], models: Models) -> list[_Seen]:
    """A cluster that is whole on a floor is not tried on its own feet."""
    found: list[_Seen] = []
    for standing in candidates:
        settled = not standing.on_floor and any(
            each.whole > _WHOLE and np.array_equal(each.standing.members, standing.members)
            for each in found
        )
        if not settled and _odds_of_cattle(standing.points, models) > _CATTLE:
            found.append(_Seen(standing, *_look(standing.points, models)))
    return found


def _odds_of_cattle(points: Floats, models: Models) -> float:
    """In all four mirrorings, so that which way it faces makes no difference."""
    points = few(points, 4000)
    trees = [kd_tree.leaves(points * (x, y, 1)) for x in (1, -1) for y in (1, -1)]
    return float(models.run(CLASSIFIER, np.array(trees)).output.mean())


def _look(points: Floats, models: Models) -> tuple[float, Floats, str]:
    """The log-odds that it is whole, and landmarks [6, (along, up)], seen plain and mirrored."""
    view = silhouette(points)
    (plain, mirrored), version = models.run(
        LANDMARKER, np.stack([view.image, view.image[..., ::-1]])
    )
    mirrored = np.vstack([mirrored[:-1] * (-1, 1) + (COLUMNS - 1, 0), mirrored[-1]])
    mean, count = (plain + mirrored) / 2, len(LANDMARKS)
    agreed = np.abs(plain - mirrored)[:count].max() < 6
    return float(mean[count, 0] if agreed else -9), view.to_metres(mean[:count]), version


def _nearest(points: Floats, places: Floats, count: int) -> Indices:
    """[places, count] as seen from the side."""
    tree = cKDTree(points[:, [0, 2]], 64, compact_nodes=False, balanced_tree=False)
    return np.asarray(tree.query(places, count)[1])


def _scattered(points: Floats) -> bool:
    """Most points have hardly the neighbours that a cluster needs."""
    near = cKDTree(points).query_ball_point(few(points, 300), GAP_M, return_length=True)
    return bool(np.median(near) < 2 * NEIGHBOURS)


def _thickness_m(points: Floats) -> float:
    """How far the flank's points scatter across its own surface."""
    level = points[:, 2] / back_height_m(points)
    flank = points[(level > 0.62) & (level < 0.88)]
    if len(flank) < 50:
        return 0.0
    near = _nearest(flank, few(flank, 300)[:, [0, 2]], 8)
    across = flank[:, 1][near]
    # The smaller gaps only, since a whole scan has the far flank behind the near one.
    return float(3 * np.percentile(np.abs(across[:, 1:] - across[:, :1]), 20))


def _check(sizes: dict[str, float]) -> None:
    height_m = sizes["withers_height_m"]
    for words, value, low, high in (
        ("withers {:.2f} m high", height_m, *WITHERS_M),
        ("{:.2f} times as long as high", sizes["body_length_m"] / height_m, 0.8, 1.6),
        ("a chest {:.2f} of its height", sizes["chest_depth_m"] / height_m, 0.33, 0.68),
    ):
        if not low <= value <= high:
            raise RefusalError(Reason.NOT_CATTLE, words.format(value))

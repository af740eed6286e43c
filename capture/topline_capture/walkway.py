"""Finds where a lane's floor is uneven: steps, platforms, kerbs, hollows and reflections."""

import warnings

import numpy as np
from scipy.stats import binned_statistic_2d

from topline.arrays import Floats, Mask
from topline_capture.survey import GROUND_M, TRUNK_REACH_M, Finding, Survey

_CELL_M = 0.1
_ALONG_M, _ACROSS_M = np.arange(-18, 19) * _CELL_M, np.arange(-10, 11) * _CELL_M
"""The edges of the cells in which the ground's median height is taken."""
_STEP_M, _KERB_M = 0.07, 0.12
_WALKED_M = 0.25
"""Either side of the centre line."""
_MOST_ROUGH = 0.15


def walkway_height_m(survey: Survey) -> float:
    """Return how far above the survey's floor the animals stand, or 0 if that is not seen."""
    along_m, across_m = np.abs(survey.places_m)
    underfoot = _ground(survey) & (along_m < TRUNK_REACH_M) & (across_m < _WALKED_M)
    return float(np.median(survey.height_m[underfoot])) if underfoot.sum() > 200 else 0.0


def unevenness(survey: Survey) -> list[Finding]:
    ground = _ground(survey)
    if not ground.any():
        return []
    along_m, across_m = survey.places_m[:, ground]
    cells = [_ALONG_M, _ACROSS_M]
    medians = binned_statistic_2d(along_m, across_m, survey.height_m[ground], "median", cells)
    heights_m = np.asarray(medians.statistic, np.float64)
    counts = np.histogram2d(along_m, across_m, cells)[0]
    full = (_CELL_M * survey.lens.fx / survey.floor.camera_height_m) ** 2
    heights_m[counts < full / 3] = np.nan
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # of unseen strips
        walked_m = heights_m[:, np.abs(_middles(_ACROSS_M)) <= _WALKED_M + 0.01]
        profile_m = np.nanmedian(walked_m, axis=1)
        beside_m = (heights_m - profile_m[:, None])[np.abs(_middles(_ALONG_M)) < TRUNK_REACH_M]
        section_m = np.nanmedian(beside_m, axis=0)
        section_m[np.isfinite(beside_m).sum(axis=0) < 8] = np.nan
        rough_m = np.abs(beside_m - section_m)
        if np.mean(rough_m[np.isfinite(rough_m)] > _STEP_M) > _MOST_ROUGH:
            return [_rough(survey, ground)]
        return [*_steps(survey, ground, profile_m), *_edges(survey, ground, section_m)]


def _ground(survey: Survey) -> Mask:
    """Return the low pixels, away from the ramps that stereo blurs around raised things."""
    low = np.abs(survey.height_m) < GROUND_M
    return low & ~survey.near(survey.height_m > GROUND_M, 0.07)


def _middles(edges_m: Floats) -> Floats:
    return edges_m[:-1] + _CELL_M / 2


def _rough(survey: Survey, ground: Mask) -> Finding:
    hollows = ground & survey.trunk_zone & (np.abs(survey.height_m) > _STEP_M)
    return Finding(
        "uneven",
        ~survey.near(~hollows, 0.02),
        "Uneven floor: it has heaps, hollows, or puddles whose reflections read too far",
        "Scrape and drain the floor, or lay a rubber mat: heights are measured from it.",
    )


def _steps(survey: Survey, ground: Mask, profile_m: Floats) -> list[Finding]:
    """Return the places where the floor's level over 0.3 m ahead differs from that behind."""
    levels_m = np.median(np.lib.stride_tricks.sliding_window_view(profile_m, 3), axis=1)
    rises_m, places_m = levels_m[4:] - levels_m[:-4], _middles(_ALONG_M)[3:-3]
    rises_m = np.nan_to_num(rises_m - np.nanmedian(rises_m))  # less the slope
    steps = []
    while abs(rise_m := rises_m[at := np.abs(rises_m).argmax()]) > _STEP_M:
        nearby = np.abs(places_m - places_m[at]) < 0.55
        place_m = places_m[nearby & (rises_m / rise_m > 0.6)].mean()
        rises_m[nearby] = 0
        if abs(place_m) < TRUNK_REACH_M + 0.3:
            steps.append((place_m, rise_m))
    platform = [rise_m > 0 for _, rise_m in sorted(steps)] == [True, False]
    name = "platform's end" if platform else "step"
    findings = []
    for place_m, rise_m in sorted(steps):
        along_m, across_m = survey.places_m
        pixels = ground & (np.abs(along_m - place_m) < _CELL_M) & (np.abs(across_m) < _WALKED_M)
        if pixels.any():
            findings.append(
                Finding(
                    name,
                    pixels,
                    f"Uneven floor: a {name} of {100 * abs(rise_m):.0f} cm, "
                    f"{survey.place_in_words(pixels)}",
                    "Make the floor level for 1.4 m either way from the middle of the picture, or "
                    "move the camera: an animal with its feet on two levels is misjudged.",
                )
            )
    return findings


def _edges(survey: Survey, ground: Mask, section_m: Floats) -> list[Finding]:
    """Return the ground beside the animals' way that is higher or lower than it.

    Neither needs changing, since a clip's empty lane shows the floor under the animal.
    """
    findings = []
    along_m, across_m = survey.places_m
    # A low rail, or the blur at the foot of a wall, is not level for two strips together.
    level = np.convolve(np.abs(np.diff(section_m)) < 0.03, [1, 1]) > 0
    for sign, least_m, name, words in (
        (1, _KERB_M, "kerb", "a kerb beside the lane is {:.0f} cm high"),
        (-1, _STEP_M, "ground", "the lane is a platform, {:.0f} cm above the ground beside it"),
    ):
        if (strips := level & (sign * section_m > least_m)).any():
            pixels = ground & (np.abs(along_m) < TRUNK_REACH_M)
            pixels &= np.isin(np.digitize(across_m, _ACROSS_M) - 1, np.flatnonzero(strips))
            size_cm = 100 * sign * np.median(section_m[strips])
            findings.append(Finding(name, pixels, f"Uneven floor: {words.format(size_cm)}"))
    return findings

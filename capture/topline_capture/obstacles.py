"""Finds what would hide a trunk from the camera: things over the lane, and places without depth."""

import math
from collections.abc import Iterator

import cv2
import numpy as np

from topline.arrays import Mask
from topline_capture.survey import Finding, Survey

_SIDE_MARGIN_M = 0.1
"""A top rail lies within this of the rails under it."""
_SMALLEST_M2, _SMALLEST_PATCH_M2, _SMALLEST_ON_COAT_M2 = 0.003, 0.01, 0.04
"""Of a back that is hidden. Any coat loses depth in small patches."""
_BEAM_M, _STRAND_M, _SHORTEST_STRAND_M = 0.13, 0.045, 0.3
_ON_LENS_M, _RAISED_M = 0.35, 0.15


def overhead(survey: Survey) -> list[Finding]:
    """Return the things that are higher than a back, between the lane's sides, over the trunk."""
    inside = np.abs(survey.places_m[1]) < survey.half_width_m - _SIDE_MARGIN_M
    findings = []
    for pixels in _pieces(survey, (survey.height_m > survey.back_m) & inside & survey.trunk_zone):
        name, way = _name(survey, pixels)
        if _area_m2(survey, pixels) < _SMALLEST_M2 or (survey.cattle.any() and not way):
            continue  # beside an animal, a shapeless thing may be its head
        height_m = np.percentile(survey.height_m[pixels], 75)
        findings.append(
            Finding(
                name,
                pixels,
                f"Obstacle: {'an' if name == 'object' else 'a'} {name} {way or 'over'} the lane, "
                f"{height_m:.2f} m above the floor, {survey.place_in_words(pixels)}",
                f"Remove the {name}, or move the camera until it is outside the box: "
                "it hides the trunk.",
            )
        )
    return findings


def blind(survey: Survey) -> list[Finding]:
    """Return the strands and patches of the trunk's zone in which the camera has no depth."""
    none = survey.depth_m == 0
    # Every camera loses depth at the edge of something raised, which is no fault of the lens.
    raised = (survey.height_m > _RAISED_M) & ~survey.near(survey.cattle, 0.03)
    edges = survey.near(raised, 0.05) | (
        survey.near(survey.cattle, 0.07) & survey.near(~survey.cattle & ~none, 0.07)
    )
    lost = none & ~edges & survey.trunk_zone
    cores = ~survey.near(~none, _STRAND_M / 2)
    wide = lost & survey.near(cores, _STRAND_M)
    smallest_m2 = _SMALLEST_ON_COAT_M2 if survey.cattle.any() else _SMALLEST_PATCH_M2
    patches = [each for each in _pieces(survey, wide) if _area_m2(survey, each) > smallest_m2]
    strands = [
        each
        for each in _pieces(survey, lost & ~wide)
        if math.hypot(*cv2.boundingRect(each.view(np.uint8))[2:]) * survey.pixel_m
        > _SHORTEST_STRAND_M
    ]
    findings = []
    if strands:
        pixels = np.any(strands, axis=0)
        findings.append(
            Finding(
                "cobweb",
                pixels,
                "Obstacle: strands without depth, such as a cobweb or a wire, "
                f"{survey.place_in_words(pixels)}",
                "Brush any cobweb off the camera, and take any wire or string out of the view.",
            )
        )
    if patches:
        pixels = np.any(patches, axis=0)
        findings.append(
            Finding(
                "no depth",
                pixels,
                f"Blind patch: no depth in {pixels.sum() / survey.trunk_zone.sum():.0%} of where "
                f"the trunk passes, {survey.place_in_words(max(patches, key=np.count_nonzero))}",
                "Wipe the lens. If the blind patch stays, the floor is wet or sunlit there: "
                "drain, cover or shade it.",
            )
        )
    return findings


def _name(survey: Survey, pixels: Mask) -> tuple[str, str | None]:
    """Return what a thing looks like, and which way it runs if it is long."""
    if np.median(survey.depth_m[pixels]) < _ON_LENS_M:
        return "cobweb or dirt", "just under the lens, over"
    variances, axes = np.linalg.eigh(np.cov(survey.places_m[:, pixels]))
    thickness_m, length_m = np.sqrt(12 * variances.clip(0))
    if length_m < max(2 * thickness_m, 0.2):
        return "object", None
    name, way = ("pipe", "along") if abs(axes[0, 1]) > abs(axes[1, 1]) else ("bar", "across")
    return "beam" if thickness_m > _BEAM_M else name, way


def _area_m2(survey: Survey, pixels: Mask) -> float:
    return np.count_nonzero(pixels) * survey.pixel_m**2


def _pieces(survey: Survey, pixels: Mask) -> Iterator[Mask]:
    """Yield the separate parts of a mask, without its specks."""
    _, labels = cv2.connectedComponents(survey.near(pixels, 0.01).view(np.uint8))
    for label in np.flatnonzero(np.bincount(labels[pixels].astype(int)) >= 20):
        yield pixels & (labels == label)

"""How right is Topline? On real frames, and on simulated animals that no model has seen."""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from topline.arrays import Mask
from topline.camera import Camera
from topline.clips.footage import Footage
from topline.clips.selection import within_budget
from topline.estimators.model import Estimate
from topline.estimators.starters import starter
from topline.formats.passage import CameraOptions, read_passage
from topline.inference.models import Models
from topline.measuring import Measured, measure
from topline.simulator.anatomy import build
from topline.simulator.animal import draw_animal
from topline.simulator.lane import Layout, draw_lane
from topline.simulator.passage import any_passage, walk
from topline.simulator.scene import Scene, draw_rig

FIRST_ANIMAL = 7_000_000
HEREFORDS_KG = {"hereford-16.png": 312, "hereford-53.png": 323}


def dice(found: Mask, true: Mask) -> float:
    return float(2 * (found & true).sum() / (found.sum() + true.sum()))


def threshold_mask(footage: Footage, frame: int = 0) -> Mask:
    """The trivial segmenter: whatever is half a metre nearer than the far end of the frame."""
    depth = footage.depth[frame]
    return (depth > 0) & (depth < np.percentile(depth, 85) - 0.5 / footage.depth_scale_m)


def weigh(footage: Footage, models: Models) -> Estimate | None:
    outcome = measure(footage, models).outcome
    return starter().estimate(outcome.traits) if isinstance(outcome, Measured) else None


def simulated(models: Models, animals: int, first: int = FIRST_ANIMAL) -> dict[str, float]:
    """One passage each, in any lane and under any camera. Refused passages count toward Dice."""
    dices, rows, maturities = [], [], []
    for seed in range(first, first + animals):
        passage = any_passage(seed)
        middle, true = passage.footage.take([4]), passage.masks[4]
        maturities.append(passage.body.animal.maturity)
        dices.append(
            [dice(m, true) for m in (measure(middle, models).mask, threshold_mask(middle))]
        )
        outcome, body = measure(within_budget(passage.footage), models).outcome, passage.body
        if isinstance(outcome, Measured):
            traits = outcome.traits
            got = traits["withers_height_m"], traits["hip_height_m"], traits["body_length_m"]
            truth = body.withers_height_m, body.hip_height_m, body.length_m, body.weight_kg()
            rows.append([(*got, starter().estimate(traits).value), truth])
    estimates, truths = np.array(rows).transpose(1, 0, 2)
    errors = np.abs(estimates / truths - 1)
    guesses = np.abs(np.median(truths, axis=0) / truths - 1)
    figures = dict(zip(("dice", "threshold dice"), np.mean(dices, axis=0), strict=True))
    for at, name in enumerate(("withers", "hips", "length", "weight")):
        figures |= {
            f"{name} error": errors[:, at].mean(),
            f"{name} median guess": guesses[:, at].mean(),
        }
    for name, members in (
        ("grown", np.array(maturities) >= 0.8),
        ("calf", np.array(maturities) < 0.45),
    ):
        figures[f"{name} dice"] = np.array(dices)[members, 0].mean()
    covered = np.abs(np.log(estimates / truths)[:, 3]) < starter().half_width
    return figures | {"inside interval": covered.mean(), "refused": 1 - len(rows) / animals}


def repeatability(
    models: Models, animals: int, maturity: float, passages: int = 6
) -> dict[str, float]:
    """Each animal walks a lane with room in it, under cameras of every kind and height."""
    departures = []
    for seed in range(FIRST_ANIMAL, FIRST_ANIMAL + animals):
        body, weights = build(draw_animal(seed, maturity=maturity)), []
        for number in range(passages):
            rng = np.random.default_rng([seed, 9, number])
            rig, layout = (
                draw_rig(rng, list(Camera)[number % 4]),
                (Layout.OPEN, Layout.RAILS)[number % 2],
            )
            scene = Scene(
                draw_lane(
                    rng, (body.width_m + 0.2, body.withers_height_m), rig.height_m - 0.55, layout
                ),
                rig,
            )
            if estimate := weigh(within_budget(walk(rng, body, scene).footage), models):
                weights.append(estimate.value)
        departures.append(np.array(weights) / np.mean(weights) - 1)
    sizes = np.abs(np.concatenate(departures))
    cv = np.mean([each.std(ddof=1) for each in departures])
    return {"cv": cv, "within 2%": (sizes < 0.02).mean(), "largest departure": sizes.max()}


def real_footage(folder: Path, name: str, models: Models) -> Footage:
    camera = Camera.KINECT_V2 if name.startswith(("open-floor", "pig")) else Camera.D435
    return read_passage(folder / "overhead" / name, CameraOptions(camera), models).footage


def real_dice(folder: Path, models: Models) -> dict[str, tuple[float, float]]:
    """LAED's and the threshold's, leaving out neck and head."""
    figures = {}
    for name, label in json.loads((folder / "overhead/outlines.json").read_text()).items():
        footage = real_footage(folder, name, models)
        true = np.zeros(footage.depth.shape[1:], np.uint8)
        cv2.fillPoly(true, [np.array(label["outline_xy"])], 1)
        trunk = np.ones(true.shape, bool)
        trunk[:, slice(*label["ignore_columns"])] = False
        masks = measure(footage, models).mask, threshold_mask(footage)
        ours, trivial = (dice(mask & trunk, (true > 0) & trunk) for mask in masks)
        figures[name] = ours, trivial
    return figures


def turned_weights(footage: Footage, models: Models) -> list[float]:
    """As it is, mirrored both ways, and turned both ways."""
    weights = []
    depth = footage.depth
    for view in (
        depth,
        depth[:, ::-1],
        depth[:, :, ::-1],
        *(np.rot90(depth, k, (1, 2)) for k in (1, 3)),
    ):
        lens = replace(footage.intrinsics, cx=(view.shape[2] - 1) / 2, cy=(view.shape[1] - 1) / 2)
        estimate = weigh(
            replace(footage, depth=np.ascontiguousarray(view), intrinsics=lens), models
        )
        weights.append(estimate.value if estimate else float("nan"))
    return weights


def holstein_frame_weights(folder: Path, models: Models) -> list[float]:
    names = [f"holstein-lane/{file.name}" for file in (folder / "overhead/holstein-lane").iterdir()]
    estimates = [weigh(real_footage(folder, name, models), models) for name in names]
    return [estimate.value if estimate else float("nan") for estimate in estimates]


def run(models: Models, real: Path | None) -> Iterator[str]:
    def percents(figures: dict[str, float]) -> str:
        return ", ".join(f"{name} {value:.2%}" for name, value in figures.items())

    yield f"simulated, 300 animals: {percents(simulated(models, 300))}"
    for maturity in (1.0, 0.6, 0.2):
        yield f"simulated, maturity {maturity}: {percents(repeatability(models, 10, maturity))}"
    if real is None:
        return
    for name, (ours, trivial) in real_dice(real, models).items():
        yield f"real, {name}: Dice {ours:.1%}; a height threshold {trivial:.1%}"
    for name in ("holstein-lane", "touching-rails.png", "open-floor.png", *HEREFORDS_KG):
        first, *others = turned_weights(real_footage(real, name, models), models)
        moved, scale = np.abs(np.divide(others, first) - 1).max(), HEREFORDS_KG.get(name, "no")
        yield f"real, {name}: {first:.0f} kg ({scale} on a scale); turned, it moves {moved:.1%}"
    weights = holstein_frame_weights(real, models)
    yield f"real, the Holstein's frames singly: CV {np.std(weights, ddof=1) / np.mean(weights):.2%}"

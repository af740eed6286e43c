"""How right are side views? On simulated and real clouds."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from benchmarks.accuracy import real_footage
from topline.clouds import fpfh
from topline.clouds.dimensions import dimensions
from topline.formats.clouds import read_cloud
from topline.inference.models import Models
from topline.measuring import Measured, measure
from topline.measuring.side import measure_cloud
from topline.simulator.sides import any_side

FIRST_ANIMAL = 7_500_000
REGIONS = {"withers": 51, "chest": 52, "waist": 53}
TAPE_M = {
    "hereford-16.ply": {
        "withers_height_m": 1.05,
        "waist_height_m": 1.10,
        "chest_depth_m": 0.55,
        "body_length_m": 1.37,
    },
    "hereford-53.ply": {
        "withers_height_m": 1.00,
        "waist_height_m": 1.00,
        "chest_depth_m": 0.56,
        "body_length_m": 1.35,
    },
}
MARKED = json.loads(Path(__file__).with_name("side_landmarks.json").read_text())["clouds"]


def simulated(
    models: Models, animals: int, method="network", first=FIRST_ANIMAL
) -> dict[str, float]:
    """Each dimension's mean error, from the whole scene."""
    found, true, heads = [], [], []
    for seed in range(first, first + animals):
        side = any_side(seed)
        outcome = measure_cloud(side.cloud(), models, method).outcome
        facing = np.sign(side.landmarks[-1, 0])
        heads.append(fpfh.head_by_height(side.cloud(side.mask)) == facing)
        if isinstance(outcome, Measured):
            found.append(list(outcome.traits.values()))
            true.append(list(dimensions(side.landmarks).values()))
    figures = dict(
        zip(dimensions(side.landmarks), np.abs(np.divide(found, true) - 1).mean(0), strict=True)
    )
    guess = np.abs(np.median(true, axis=0) / true - 1).mean()
    return figures | {
        "median guess": guess,
        "refused": 1 - len(found) / animals,
        "paper's head test": np.mean(heads),
    }


def real_sides(folder: Path, models: Models, method="network") -> dict[str, float]:
    in_region, misses, files = [], [], sorted(folder.glob("*.ply"))
    for file in files:
        data = file.read_bytes().partition(b"end_header\n")[2]
        cloud = np.frombuffer(data, [("point", "<f4", 3), ("region", "u1")])
        outcome = measure_cloud(read_cloud(file), models, method).outcome
        if not isinstance(outcome, Measured):
            continue
        nearest = {
            n: np.linalg.norm(cloud["point"] - outcome.landmarks[n], axis=1).argmin()
            for n in REGIONS
        }
        in_region.append(all(cloud["region"][at] == REGIONS[name] for name, at in nearest.items()))
        marked = MARKED.get(file.stem, {})
        misses += [np.abs(outcome.landmarks[name][:2] - at) for name, at in marked.items()]
    along, up = np.transpose(misses or [[np.nan] * 2])
    return {
        "measured": len(in_region) / len(files),
        "measured and in the regions": sum(in_region) / len(files),
        "mean m along": along.mean(),
        "mean m up": up.mean(),
        "marks within 8 and 4 cm": np.mean((along <= 0.08) & (up <= 0.04)),
    }


def moved(points: np.ndarray, models: Models, trials: int = 4) -> float:
    """The largest change in a dimension when it is turned, mirrored, moved and put in mm."""
    sizes = []
    for trial in range(trials + 1):
        turn = Rotation.random(rng=trial).as_matrix() * (1, 1, (-1) ** trial)
        changed = (points @ turn + trial) * 1000 ** (trial % 2) if trial else points
        sizes.append(
            list(getattr(measure_cloud(changed, models).outcome, "traits", {}).values())
            or [1e6] * 5  # a refusal is the same only as another
        )
    return float(np.abs(np.divide(sizes, sizes[0]) - 1).max())


def run(models: Models, real: Path | None) -> Iterator[str]:
    def listed(figures: dict[str, float]) -> str:
        return ", ".join(f"{name} {value:.3f}" for name, value in figures.items())

    for method, animals in (("network", 200), ("fpfh", 40)):
        yield f"simulated, {method}: {listed(simulated(models, animals, method))}"
    if real is None:
        return
    clouds = real / "clouds"
    for name, method in (("clean", "network"), ("clean", "fpfh"), ("noisy", "network")):
        figures = real_sides(clouds / "side" / name, models, method)
        yield f"real, {name}, {method}: {listed(figures)}"
    files = [*sorted(clouds.glob("side/clean/*"))[::4], *clouds.glob("*.p[cl][dy]")]
    yield f"real, turned: at most {max(moved(read_cloud(file), models) for file in files):.4f}"
    for name, tape in TAPE_M.items():
        traits = measure_cloud(read_cloud(clouds / name), models).outcome.traits
        yield f"real, {name}: " + ", ".join(
            f"{k} {traits[k]:.2f} (tape {v})" for k, v in tape.items()
        )
    above = measure(real_footage(real, "open-floor.png", models), models).outcome.traits
    beside = measure_cloud(read_cloud(clouds / "side-scene.pcd"), models).outcome.traits
    heights = (each["withers_height_m"] for each in (beside, above))
    yield "real, withers: {:.3f} beside, {:.3f} above".format(*heights)

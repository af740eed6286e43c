"""How fast is each other feature in the library? At a usual size, and at ten times that."""

import csv
import io
import os
import subprocess
from collections.abc import Callable, Iterator
from datetime import date, timedelta
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from benchmarks.passage import simulated_passage
from benchmarks.timing import median_s
from tests.support.commands import TOPLINE
from topline.clouds import scene
from topline.estimators.quantities import Scale
from topline.formats.photo import read_photo
from topline.growth.history import History, Reading, trends
from topline.inference import backbones, repository
from topline.inference.models import LocalModels
from topline.measuring import measure
from topline.measuring.side import measure_cloud
from topline.records.reading import read_records
from topline.records.record import Answers
from topline.simulator.rumps import any_rump
from topline.simulator.sides import any_side
from topline.views import View
from topline_cli.models import export

ANIMAL, TODAY = 7_700_000, date(2027, 1, 1)
Work = Callable[[], object]


def _against(what: str, ours: Work, baseline: str, theirs: Work) -> str:
    ours_s, theirs_s = median_s(ours, 5), median_s(theirs, 5)
    return f"{what}: {1000 * ours_s:.0f} ms, {ours_s / theirs_s:.2f} times {baseline}"


def _open3d_alone(points: np.ndarray) -> None:
    cloud = scene.thinned(points - points.mean(axis=0))
    floor = cloud.segment_plane(scene.PLANE_M, 3, 300)[1]
    cloud.select_by_index(floor, invert=True).cluster_dbscan(scene.GAP_M, scene.NEIGHBOURS)


def _clouds(folder: Path, models: LocalModels) -> Iterator[str]:
    for size, count in (((256, 212), 20_000), ((848, 700), 200_000)):
        points = any_side(ANIMAL, size).cloud()
        points = points[np.sort(np.random.default_rng(0).permutation(len(points))[:count])]
        yield _against(
            f"side view, {len(points):,} points",
            lambda points=points: measure_cloud(points, models).outcome.traits,
            "Open3D's filters, plane and clusters",
            partial(_open3d_alone, points),
        )
        np.savetxt(file := folder / "side.xyz", points, "%.4f")
        command_s = median_s(partial(subprocess.check_output, [TOPLINE, "measure", file]), 3)
        yield f"the same as XYZ text, cold `topline measure`: {command_s:.1f} s"


def _records(rows: int) -> str:
    lines = (f"999{n % 999:012},{TODAY - timedelta(n // 999)},{300 + n % 90}" for n in range(rows))
    text = "\n".join(["EID,Date,Weight kg", *lines])
    ours = partial(read_records, text.encode(), Answers(), Scale.DAIRY, TODAY, "UTC")
    theirs = lambda: list(csv.DictReader(io.StringIO(text)))  # noqa: E731
    return _against(f"reading {rows:,} weighings", ours, "`csv.DictReader`", theirs)


def _trends(animals: int) -> str:
    weights = np.arange(100) + np.random.default_rng(0).normal(400, 8, (animals, 100))
    days = [TODAY + timedelta(day) for day in range(100)]
    herd = [
        History(
            [Reading(d, kg, 1.07 * kg, View.TOP, True) for d, kg in zip(days, each, strict=True)]
        )
        for each in weights.tolist()
    ]
    return _against(
        f"trends of {animals:,} animals on each of 100 days",
        partial(trends, herd, None),
        "one `polyfit` for each animal",
        lambda: [np.polyfit(np.arange(100), each, 1) for each in weights],
    )


def _photo(folder: Path, size: tuple[int, int]) -> str:
    noise = np.random.default_rng(0).integers(256, size=(300, 400, 3), dtype=np.uint8)
    cv2.imwrite(file := folder / "photo.jpg", cv2.resize(noise, size))
    what = f"opening a JPEG of {size[0] * size[1] / 1e6:.0f} megapixels"
    return _against(what, partial(read_photo, file), "Pillow's", lambda: Image.open(file).load())


def run(folder: Path) -> Iterator[str]:
    cv2.setNumThreads(1)
    os.environ["TOPLINE_MODELS"] = str(folder / "models")
    models, footage = LocalModels(repository.added()), simulated_passage(0)
    top = partial(measure, footage, models)
    for frames in (1, 8):
        rump = any_rump(ANIMAL, frames).footage
        ours = lambda rump=rump: measure(rump, models).outcome.traits  # noqa: E731
        yield _against(f"rump view, frames x {frames}", ours, "a passage from above", top)
    yield from _clouds(folder, models)
    yield from map(_records, (2000, 20_000))
    yield from map(_trends, (100, 1000))
    yield from (_photo(folder, size) for size in ((2560, 1920), (8000, 6000)))
    export(list(backbones.WEIGHTS))
    image = backbones.picture(top().outcome.back)[None]
    for name in backbones.WEIGHTS:
        ours = partial(models.run, name, image)
        yield _against(f"{name} features", ours, "a passage from above", top)

"""How good and how fast are image models? On real silhouettes and photos, and simulated clips."""

import os
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

import cv2
import numpy as np

from benchmarks.accuracy import dice
from benchmarks.timing import median_s
from topline.camera import Camera
from topline.clips import clip_file
from topline.clips.clip import Clip
from topline.formats.passage import CameraOptions
from topline.formats.photo import read_photo
from topline.inference import repository
from topline.inference.models import LocalModels, Models
from topline.photos import finding
from topline.photos.modalities import Modality
from topline.simulator.anatomy import build
from topline.simulator.animal import Kind
from topline.simulator.colour import with_colour
from topline.simulator.herd import Breed, Race
from topline.training.image_models import NETWORKS, Plan
from topline_cli import image_runs
from topline_cli.models import export

FIRST_ANIMAL = 8_800_000


def colour_clips(folder: Path, animals: int) -> Path:
    """One frame of each animal, on two farms. Gives their table of labels."""
    races, rows = (
        [Race(n, Camera.KINECT_V2, 3 + n / 10) for n in (1, 2)],
        ["path,animal,weight_kg,farm"],
    )
    for number in range(animals):
        maturity = np.random.default_rng(number).uniform(0.45, 1)
        body = build(Breed(Kind.BEEF).animal(FIRST_ANIMAL + number, maturity))
        footage = with_colour(races[number % 2].passage(body, 0, frames=1)).footage
        clip = Clip(footage, "Hill", "race", datetime.now(UTC), simulated=True)
        (folder / f"{number}.clip").write_bytes(clip_file.encode(clip))
        rows.append(f"{number}.clip,{number},{body.weight_kg():.0f},{number % 2}")
    (folder / "labels.csv").write_text("\n".join(rows))
    return folder / "labels.csv"


def outlines(photo: Path, models: Models) -> tuple[float, float]:
    """Dice against the publisher's mask, and the marker's size over the publisher's."""
    found = finding.find_subject(read_photo(photo), models)
    true = finding.find_subject(read_photo(photo.with_suffix(".mask.png")), models)
    marker = np.nan if found.marker is None else np.sqrt(found.marker.sum() / true.marker.sum())
    return dice(found.mask, true.mask), marker


def compared(labels: Path, plans: list[Plan], most: int | None = None) -> Iterator[str]:
    for line in image_runs.evaluate(
        *image_runs.read(labels, plans, CameraOptions()), 5, most, None
    ):
        losses = [each[0] for each in line["losses"]]
        fall = f", loss {losses[0]:.2f} to {losses[-1]:.2f}" if losses else ""
        name = f"{line['model']} {line['modality']} by {line['split']}"
        yield f"{name}: MAPE {line['mape']:.1f}, coverage {line['coverage']:.2f}{fall}"


def speeds(folder: Path) -> Iterator[str]:
    import torch

    from topline.training import finders, onnx_file
    from topline.training.image_networks import Recipe

    torch.set_num_threads(1)
    _with_finders(folder, finding.DETECTOR, finding.OUTLINER)
    networks = {name: finders.finder(name) for name in (finding.DETECTOR, finding.OUTLINER)}
    for name in ("3conv3dense", "mobilenet", "efficientnet-b3"):
        shape = 3, *Plan(name).form[1][::-1]
        networks[name] = Recipe(name).network(*shape).eval(), shape
        onnx_file.publish(*networks[name], folder, name)
    models, times = LocalModels(folder, repository.added()), {}
    for name, (network, shape) in networks.items():
        image = np.random.default_rng(0).normal(size=(1, *shape)).astype(np.float32)
        with torch.inference_mode():
            eager_s = median_s(lambda: network(torch.from_numpy(image)), 5)  # noqa: B023
        times[name] = median_s(lambda: models.run(name, image), 5), eager_s  # noqa: B023
    times["detr, sam_box and mobilenet together"] = sum(
        np.array(times[n]) for n in ("detr", "sam_box", "mobilenet")
    )
    for name, (ours_s, eager_s) in times.items():
        yield f"{name}: {1000 * ours_s:.1f} ms, {eager_s / ours_s:.1f} times as fast as eager"


def _with_finders(folder: Path, *names: str) -> Models:
    os.environ["TOPLINE_MODELS"] = str(folder / "models")
    cv2.setNumThreads(1)
    export(list(names))
    return LocalModels(repository.added())


def on_photos(folder: Path, real: Path | None) -> Iterator[str]:
    if real is None:
        return
    models = _with_finders(folder, finding.DETECTOR, finding.OUTLINER)
    dices, markers = np.transpose([outlines(each, models) for each in real.glob("photos/*.jpg")])
    yield f"photos: Dice {dices.mean():.3f}, least {dices.min():.3f}; marker {markers.round(2)}"
    labels = real / "silhouettes/labels.csv"
    yield from (f"real, {line}" for line in compared(labels, [Plan("auto")]))
    small = [Plan("shape"), *(Plan(name, epochs=12) for name in NETWORKS[:4])]
    yield from (f"real, one fold, {line}" for line in compared(labels, small, most=1))


def on_clips(folder: Path) -> Iterator[str]:
    _with_finders(folder, finding.SEGMENTER)
    labels = colour_clips(folder, 200)
    plans = [Plan("3conv3dense", modality) for modality in Modality]
    plans += [Plan("crop-linear"), Plan("crop-forest")]
    plans += [Plan(name, epochs=3, from_scratch=name.endswith("b1")) for name in NETWORKS[4:]]
    yield from (f"simulated, one fold, {line}" for line in compared(labels, plans, most=1))

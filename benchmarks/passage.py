"""How fast is one passage, from clip bytes to estimate, against the paper's LAED on one frame?"""

import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from benchmarks.accuracy import FIRST_ANIMAL, real_footage
from benchmarks.timing import median_s
from tests.support.commands import TOPLINE
from topline.camera import Camera
from topline.clips import clip_file
from topline.clips.clip import Clip
from topline.clips.footage import Footage
from topline.estimators.estimating import estimate, uncalibrated
from topline.estimators.quantities import Scale
from topline.inference.models import LocalModels, Models
from topline.measuring import Measured, measure
from topline.simulator.anatomy import build
from topline.simulator.animal import draw_animal
from topline.simulator.passage import scene_for, walk
from topline.simulator.scene import draw_rig
from topline.views import View


def simulated_passage(
    number: int, frames: int = 8, size: tuple[int, int] = (848, 480), maturity: float = 1.0
) -> Footage:
    rng = np.random.default_rng([FIRST_ANIMAL, number])
    body, rig = (
        build(draw_animal(FIRST_ANIMAL + number, maturity=maturity)),
        draw_rig(rng, Camera.D435),
    )
    rig = replace(rig, size=size, intrinsics=Camera.D435.intrinsics(*size))
    return walk(rng, body, scene_for(rng, body, rig), frames).footage


def paper_frame_s() -> float:
    import torch

    from topline.training.laed import LAED, PAPER

    torch.set_num_threads(1)
    network, frame = LAED(PAPER).eval(), torch.rand(1, 1, 480, 848)
    with torch.inference_mode():
        return median_s(lambda: network(frame), runs=3)


def on_gpu() -> Iterator[str]:
    import torch

    from topline.training.laed import LAED, PAPER, SMALL

    if not torch.cuda.is_available():
        yield "LAED on a GPU: there is none; the paper has 33 frames/s on an L4"
        return
    for name, size, shape in (("paper-size", PAPER, (480, 848)), ("shipped", SMALL, (128, 224))):
        network, frame = LAED(size).eval().cuda(), torch.rand(1, 1, *shape).cuda()
        with torch.inference_mode():
            frame_s = median_s(lambda: (network(frame), torch.cuda.synchronize()), 50)  # noqa: B023
        gpu = torch.cuda.get_device_name()
        yield f"{name} LAED on {gpu}: {1 / frame_s:.0f} frames/s; the paper has 33 on an L4"


def from_bytes(data: bytes, models: Models) -> None:
    clip = clip_file.decode(data)
    outcome = measure(clip.footage, models).outcome
    starters = uncalibrated(View.TOP, None), uncalibrated(View.TOP, Scale.DAIRY)
    if not (clip.id and isinstance(outcome, Measured) and estimate([outcome.traits], *starters)):
        raise ValueError("a refusal does less work than a weight, so it cannot be timed for one")


def run(real: Path | None) -> Iterator[str]:
    cv2.setNumThreads(1)
    models, baseline_s = LocalModels(), paper_frame_s()
    yield f"paper-size LAED, one 848x480 frame, PyTorch eager: {baseline_s * 1000:.0f} ms"
    yield from on_gpu()
    help_s = median_s(partial(subprocess.check_output, [TOPLINE, "--help"]), runs=7)
    yield f"`topline --help`: {help_s:.2f} s"
    passages = {
        "simulated, 8 x 848x480": simulated_passage(0),
        "simulated calf, 8 x 848x480": simulated_passage(0, maturity=0.4),
        "simulated, 1 x 848x480": simulated_passage(1, frames=1),
        "simulated, 32 x 1280x720": simulated_passage(2, 32, (1280, 720)),
    }
    if real:
        passages["real Holstein, 8 x 848x480"] = real_footage(real, "holstein-lane", models)
    for name, footage in passages.items():
        data = clip_file.encode(Clip(footage, "farm", "lane", datetime.now(UTC)))
        library_s = median_s(partial(from_bytes, data, models), runs=15)
        with tempfile.NamedTemporaryFile(suffix=".clip") as file:
            Path(file.name).write_bytes(data)
            command = [TOPLINE, "measure", file.name]
            command_s = median_s(partial(subprocess.check_output, command), runs=3)
        yield (
            f"{name} ({len(data) / 1e6:.2f} MB): library {library_s * 1000:.1f} ms = "
            f"1/{baseline_s / library_s:.0f}; cold `topline measure` {command_s:.2f} s"
        )
    times_s = []
    for number in range(10, 30):
        clip = Clip(simulated_passage(number), "farm", "lane", datetime.now(UTC))
        if isinstance(measure(clip.footage, models).outcome, Measured):
            times_s.append(median_s(partial(from_bytes, clip_file.encode(clip), models), runs=7))
    yield (
        f"{len(times_s)} other simulated passages, 8 x 848x480: median "
        f"1/{baseline_s / np.median(times_s):.0f}, slowest 1/{baseline_s / max(times_s):.0f}"
    )

import re
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from benchmarks import mounting
from tests.support.boxes import LENS, small_scene, view
from tests.support.commands import topline
from tests.support.scenes import plain_scene, still
from topline.clips.footage import Footage
from topline.errors import BadInputError
from topline.simulator.mesh import bar, box
from topline_capture.check import check_footage
from topline_capture.config import load

GOOD = """url = "https://herd.example:8000"
token = "topline_secret"
farm = "Hill"

[[lane]]
name = "north"
serial = "1"

[[lane]]
name = "south"
serial = "2"
[lane.reader]
port = "/dev/ttyUSB0"
"""


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('serial = "2"', 'serail = "2"', "line 11: lane.1.serail"),
        ("/dev/ttyUSB0", "ttyUSB0", "line 13: lane.1.reader.port"),
        ('"Hill"', "Hill", "line 3"),
        ("https", "http", "line 1: url.*must be https"),
        ('serial = "2"', "", "its own camera's serial"),
        ("south", "north", "one name"),
        ('token = "topline_secret"', "", "token: Field required"),
    ],
)
def test_a_mistake_is_named_with_its_line(tmp_path, old, new, words):
    (tmp_path / "capture.toml").write_text(GOOD.replace(old, new))
    with pytest.raises(BadInputError, match=words) as raised:
        load(tmp_path / "capture.toml")
    assert "topline_secret" not in str(raised.value)


def test_a_config_saved_on_windows(tmp_path):
    (tmp_path / "capture.toml").write_text(GOOD, encoding="utf-8-sig", newline="\r\n")
    assert load(tmp_path / "capture.toml").spool == tmp_path / "spool"


def checked(tmp_path, depth):
    np.save(tmp_path / "lane.npy", depth)
    lane = '[[lane]]\nname = "race"\nsource = "lane.npy"\ncamera = "d435"'
    (tmp_path / "capture.toml").write_text(GOOD.partition("[[")[0] + lane)
    return topline(
        "capture", "check", "--config", tmp_path / "capture.toml", "--out", tmp_path
    ).stdout


def test_check_passes_a_good_mounting(tmp_path):
    said = checked(tmp_path, still(plain_scene()).depth)
    assert "Floor: 3.0" in said or "Floor: 2.99" in said
    assert "Nothing to change" in said
    assert Image.open(tmp_path / "lane-1.png").width == 848


def test_check_says_what_to_change(tmp_path):
    scene = plain_scene(height_m=2.4, pitch=0.26)
    depth = still(scene).depth
    depth[:, 100:400, 300:520] = 0
    said = checked(tmp_path, depth)
    side = "right" if -scene.rig.axes[2, 0] > 0 else "left"
    for advice in (
        "Raise the camera",
        f"15 degrees towards the picture's {side}",
        "Clean the lens",
    ):
        assert advice in said


def test_check_names_each_lane_that_fails_and_goes_on_to_the_others(tmp_path):
    np.save(tmp_path / "fine.npy", view()[None] * np.uint16(4))
    lanes = {
        "lost": 'source = "lost.bag"',
        "lensless": 'source = "fine.npy"',
        "unitless": 'source = "fine.npy"\ncamera = "d435"',
        "good": 'source = "fine.npy"\ncamera = "d435"\ndepth_scale_m = 0.00025',
    }
    tables = "".join(f'[[lane]]\nname = "{name}"\n{keys}\n' for name, keys in lanes.items())
    (tmp_path / "capture.toml").write_text(GOOD.partition("[[")[0] + tables)
    said = topline(
        "capture", "check", "--config", tmp_path / "capture.toml", "--out", tmp_path, status=2
    )
    assert re.search(r"lane lost \(.*lost.bag\): no such file", said.stderr)
    assert re.search(r"lane lensless .*set camera or intrinsics", said.stderr)
    assert re.search(r"lane unitless .*depth_scale_m = 0.00025", said.stderr)
    assert re.search(r"Lane good.*Floor: (3\.0|2\.9).*Nothing to change", said.stdout, re.DOTALL)


def lane_with(*things):
    return small_scene().shoot(np.random.default_rng(0), [], things)[0]


def as_footage(depth):
    lens = LENS if depth.shape[1] == 424 else replace(LENS, cx=LENS.cy, cy=LENS.cx)
    return Footage(np.ascontiguousarray(depth)[None], lens, 0.001, (0,))


def crossbar():
    return lane_with(bar((0.4, -2, 1.9), (0.4, 2, 1.9), 0.03))


def wet_floor():
    puddles = (np.indices((240, 424)) // 25).sum(axis=0) % 3 == 0
    return view() + (200 * (puddles & (view() > 2800))).astype(np.uint16)


def blanked(rows, columns):
    depth = view().copy()
    depth[rows, columns] = 0
    return depth


FAULTS = {
    r"a bar across the lane, 1\.9\d m above the floor, 0.4 m right of.*Remove the bar": crossbar,
    r"a bar across the lane, 1\.9\d m above the floor, 0.4 m above": lambda: np.rot90(crossbar()),
    r"a pipe along the lane, 2\.0\d m": lambda: lane_with(bar((-4, 0.1, 2), (4, 0.1, 2), 0.03)),
    r"a beam across the lane, 2\.[01]": lambda: lane_with(box((-0.4, -0.25), (-2, 2), (2, 2.1))),
    r"an object over the lane": lambda: lane_with(box((0, 0.12), (0, 0.12), (2, 2.1))),
    r"cobweb.*Brush": lambda: blanked(slice(None), slice(240, 242)),
    r"Blind patch.* left of.*wet": lambda: blanked(slice(105, 135), slice(120, 170)),
    r"a step of 1[4-6] cm, 0.[45] m right": lambda: lane_with(box((0.5, 5), (-3, 3), (0, 0.15))),
    r"platform's end.*platform's end": lambda: lane_with(box((-1, 1), (-0.5, 0.5), (0, 0.2))),
    r"a kerb beside the lane is 2[3-7] cm": lambda: lane_with(box((-5, 5), (0.3, 3), (0, 0.25))),
    r"puddles.*drain": wet_floor,
    r"side rails, leave them, and turn the camera": lambda: lane_with(
        *(bar((x, -2, 1.7), (x, 2, 1.7), 0.03) for x in (-0.45, 0.45))
    ),
}


@pytest.mark.parametrize("words", FAULTS)
def test_check_names_an_obstacle_or_an_uneven_floor(models, words):
    assert re.search(words, mounting.alarms(as_footage(FAULTS[words]()), models), re.DOTALL)


def test_check_marks_the_obstacle_and_nothing_else(models):
    picture = check_footage(as_footage(crossbar()), models).picture[:240].astype(int)
    _, columns = np.nonzero(picture[..., 2] > picture[..., 1] + 80)
    assert len(columns) > 300
    assert np.abs(columns - (212 + 212 * 0.4 / 1.1)).max() < 20


def test_check_passes_rails_gates_animals_and_bars_clear_of_the_trunk(models):
    far_bar = lane_with(bar((1.2, -2, 1.9), (1.2, 2, 1.9), 0.03))
    lanes = [mounting.footage_of(mounting.ordinary_lane(seed)) for seed in range(6)]
    for footage in (*map(as_footage, (view(), view(0.0), far_bar)), *lanes):
        assert mounting.alarms(footage, models) == ""


@pytest.mark.parametrize("name", ["holstein-lane/_Depth_1237.png", "touching-rails.png"])
def test_check_finds_no_obstacle_over_a_real_chute(real, models, name):
    depth = np.array(Image.open(real / "overhead" / name))[::2, ::2]
    assert mounting.alarms(as_footage(depth.astype(np.uint16)), models) == ""

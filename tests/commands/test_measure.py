import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from tests.support.commands import measure, topline
from tests.support.scenes import cow, fresh_clip, plain_scene, save_frames, still, walking_cow
from topline.clips import clip_file


@pytest.fixture
def folder(tmp_path):
    return save_frames(tmp_path / "walk", walking_cow().depth)


def test_one_line_for_each_path_and_a_bad_one_stops_nothing(tmp_path, folder):
    empty_lane = save_frames(tmp_path / "empty", still(plain_scene()).depth)
    clip = tmp_path / "walk.clip"
    clip.write_bytes(clip_file.encode(fresh_clip()))
    paths = [folder, tmp_path / "missing.png", empty_lane, clip]
    good, bad, refused, from_clip = lines = measure(*paths, "--camera", "d435", status=2)
    assert [line["path"] for line in lines] == list(map(str, paths))
    assert [line["status"] for line in lines] == ["measured", "unreadable", "refused", "measured"]
    assert good["weight_low_kg"] < cow().weight_kg() < good["weight_high_kg"]
    assert (good["calibrated"], good["traits"]["chest_depth_m"]) == (False, None)
    assert 2 < good["bcs_low"] < good["bcs"] < good["bcs_high"] < 4.5
    assert from_clip["weight_kg"] == good["weight_kg"]
    assert bad.keys() == good.keys()
    assert refused["weight_kg"] is refused["traits"]["withers_height_m"] is None
    assert "no animal" in refused["reason"]


@pytest.mark.parametrize("module", ["topline_cli.assessing", "topline_workers.stages"])
def test_measuring_does_not_load_scikit_learn(module):
    script = f"import sys, {module}; print('sklearn' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"


def test_the_table_says_that_it_is_uncalibrated(folder):
    table = topline("measure", folder, "--intrinsics", "424,424,424,240").stdout
    assert "Withers" in table
    assert "Uncalibrated" in table


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ([], "add --camera"),
        (["--camera", "d999"], "d999"),
        (["--camera", "kinect-v2"], "does not make 848x480"),
        (["--intrinsics", "424,424"], "FX,FY,CX,CY"),
        (["--intrinsics", "nan,424,424,240"], "do not fit"),
        (["--camera", "d435", "--camera-height", "295"], "1 to 8 m"),
        (["--camera", "d435", "--depth-scale", "0"], "depth units"),
    ],
)
def test_bad_usage_gets_one_line(folder, options, words):
    (line,) = topline("measure", folder, *options, status=2).stderr.splitlines()
    assert words in line


def test_truncated_empty_false_colour_and_oversized_files_get_a_line_each(tmp_path, folder):
    (tmp_path / "cut.png").write_bytes(next(folder.iterdir()).read_bytes()[:9000])
    (tmp_path / "empty.clip").touch()
    Image.new("RGB", (848, 480)).save(tmp_path / "false.png")
    Image.new("I;16", (14_000, 14_000)).save(tmp_path / "huge.png", compress_level=1)
    for name in ("huge.clip", "huge.csv", "junk.db3", "junk.bag"):
        with (tmp_path / name).open("wb") as file:
            file.truncate(2 * 10**9 if "huge" in name else 5000)
    paths = sorted(tmp_path.glob("*.*"))
    lines = topline("measure", *paths, "--camera", "d435", status=2).stderr.splitlines()
    assert [line.split(": ")[1] for line in lines] == list(map(str, paths))


def test_every_frame_gets_a_mask_even_those_not_measured(tmp_path):
    long = save_frames(tmp_path / "long", np.tile(walking_cow().depth, (4, 1, 1)))
    np.save(tmp_path / "stack.npy", walking_cow().depth)
    for _ in range(2):  # its own masks may be drawn over
        measure(long, tmp_path / "stack.npy", "--camera", "d435", "--masks", tmp_path / "masks")
    names = {file.name for file in long.iterdir()} | {f"stack_{index}.png" for index in range(3)}
    assert {file.name for file in (tmp_path / "masks").iterdir()} == names
    mask = np.array(Image.open(tmp_path / "masks/stack_1.png"))
    assert (mask.shape, mask[240, 424], mask[10, 424]) == ((480, 848), 255, 0)


def test_masks_never_clash_or_replace_the_frames(tmp_path, folder):
    twin = save_frames(tmp_path / "twin", walking_cow().depth)
    _, second = measure(folder, twin, "--camera", "d435", "--masks", tmp_path / "m", status=2)
    assert "written twice" in second["reason"]
    before = [file.read_bytes() for file in folder.iterdir()]
    measure(folder, "--camera", "d435", "--masks", folder, status=2)
    assert [file.read_bytes() for file in folder.iterdir()] == before


@pytest.mark.parametrize(("given", "written"), [("cow.jpg", "cow.jpg"), ("out", "out/walk.png")])
def test_the_picture_colours_the_animal(tmp_path, folder, given, written):
    measure(folder, "--camera", "d435", "--picture", tmp_path / given)
    colourful = np.ptp(np.array(Image.open(tmp_path / written)), axis=2) > 40
    assert colourful[220:260, 380:470].mean() > 0.7
    assert not colourful[:60].any()


def test_the_platform_s_commands_say_when_it_is_not_running():
    assert "topline up" in topline("farm", "add", "Hill", status=1).stderr

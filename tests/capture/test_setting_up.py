import numpy as np
import pytest
from PIL import Image

from tests.support.commands import topline
from tests.support.scenes import plain_scene, still
from topline.errors import BadInputError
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

import io
import shutil
import tracemalloc
from contextlib import suppress
from dataclasses import astuple, replace

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image

from tests.support.scenes import MORNING, cow, plain_scene, save_frames, walking_cow
from topline.camera import Camera, Intrinsics
from topline.errors import BadInputError
from topline.formats.passage import CameraOptions, read_passage
from topline.formats.paths import read_frames
from topline.simulator.pose import Pose, posed
from topline.views import View

DEPTH = np.ascontiguousarray(walking_cow().depth[1, ::4, ::4])
D435 = CameraOptions(Camera.D435)
METADATA = "Frame Info: \nType,Depth\nFormat,Z16\nResolution x,212\nResolution y,120\n"


def as_csv():
    return "".join(",".join(f"{mm / 1000:g}" for mm in row) + "\n" for row in DEPTH)


def as_image(pixels, kind):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, kind)
    return file.getvalue()


def as_npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


GOOD = {
    "frame.png": as_image(DEPTH, "PNG"),
    "FRAME.TIFF": as_image(DEPTH, "TIFF"),
    "metres.tif": as_image(DEPTH.astype(np.float32) / 1000, "TIFF"),
    "frame.npy": as_npy(DEPTH),
    "big-endian.npy": as_npy(DEPTH.astype(">u2")),
    "metres.npy": as_npy(np.where(DEPTH, DEPTH / 1000, np.nan)),
    "frame.raw": DEPTH.tobytes(),
    "frame.csv": as_csv().encode(),
    "windows.csv": as_csv().replace("\n", ",\r\n").encode("utf-8-sig"),
    "european.csv": as_csv().replace(",", ";").replace(".", ",").encode(),
    "tabs.csv": as_csv().replace(",", "\t").encode(),
    "titled.csv": ("Lane 2, 14 March\n\n" + as_csv() + ",,,\n\n").encode(),
}


def read(folder, name, data):
    (folder / name).write_bytes(data)
    (folder / "frame_metadata.csv").write_text(METADATA)
    return list(read_frames(folder / name))


@pytest.mark.parametrize("name", GOOD)
def test_every_format_gives_the_same_depth(tmp_path, name):
    (frame,) = read(tmp_path, name, GOOD[name])
    assert np.array_equal(frame.depth, DEPTH)


BAD = {
    "empty.png": (b"", "empty"),
    "cut.png": (GOOD["frame.png"][:3000], "truncated"),
    "cut.tiff": (GOOD["FRAME.TIFF"][:3000], "truncated"),
    "cut.npy": (GOOD["frame.npy"][:3000], "not a whole array"),
    "cut.csv": (GOOD["frame.csv"][:-300], "truncated"),
    "frame.raw": (DEPTH.tobytes()[:-2], "50,878 bytes where 212x120 takes 50,880"),
    "alone.raw": (DEPTH.tobytes(), "alone_metadata.csv"),
    "false-colour.png": (as_image(np.zeros((120, 212, 3), np.uint8), "PNG"), "false-colour"),
    "grey.png": (as_image(np.zeros((120, 212), np.uint8), "PNG"), "8-bit"),
    "huge.png": (as_image(np.zeros((2500, 2500), np.uint16), "PNG"), "96 to 2048"),
    "pickle.npy": (as_npy(np.array([{}])), "not a whole array"),
    "negative.npy": (as_npy(-DEPTH.astype(float)), "cannot be -"),
    "weights.csv": (b"EID,Weight\n982000161531687,412\n", "no rows of depths"),
    "notes.txt": (b"hello", "not a kind of depth file"),
}


@pytest.mark.parametrize("name", BAD)
def test_a_bad_file_is_explained(tmp_path, name):
    data, words = BAD[name]
    with pytest.raises(BadInputError, match=words):
        read(tmp_path, name, data)


@settings(max_examples=200, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from(list(GOOD)), st.integers(0, 160), st.binary(min_size=1, max_size=4))
def test_a_damaged_start_is_read_or_explained_but_never_a_crash(tmp_path, name, at, junk):
    with suppress(BadInputError):
        frames = read(tmp_path, name, GOOD[name][:at] + junk + GOOD[name][at + len(junk) :])
        assert all(frame.depth.dtype == np.uint16 for frame in frames)


def test_a_folder_gives_each_depth_frame_once_in_order(tmp_path):
    save_frames(tmp_path, [DEPTH, DEPTH + 1, DEPTH + 2])
    (tmp_path / "_Depth_8.csv").write_text(as_csv())
    (tmp_path / "_Depth_11.png").write_bytes(BAD["false-colour.png"][0])
    (tmp_path / "_Infrared_9.png").write_bytes(GOOD["frame.png"])
    (tmp_path / "._Depth_9.png").write_bytes(b"resource fork")
    assert [frame.name for frame in read_frames(tmp_path)] == ["_Depth_8", "_Depth_9", "_Depth_10"]


def test_a_folder_of_two_cameras_is_not_one_passage(tmp_path, models):
    with pytest.raises(BadInputError, match="different cameras"):
        read_passage(save_frames(tmp_path, [DEPTH, DEPTH[:, :160]]), D435, models)


@pytest.mark.parametrize(
    ("camera", "size", "focal"),
    [
        ("d435", (848, 480), 424),
        ("d435", (480, 848), 424),
        ("d435", (1280, 720), 640),
        ("d435", (640, 480), 384),
        ("d435", (480, 640), 384),
        ("d435", (640, 360), 320),
        ("d435", (480, 270), 240),
        ("d435", (424, 240), 212),
        ("d455", (848, 480), 428),
        ("d455", (640, 480), 387.6),
        ("d415", (848, 480), 605),
        ("d415", (640, 480), 605),
        ("d415", (1280, 720), 907.5),
        ("kinect-v2", (512, 424), 365.5),
        ("kinect-v2", (424, 512), 365.5),
    ],
)
def test_a_preset_follows_the_mode_and_orientation(camera, size, focal):
    expected = focal, focal, (size[0] - 1) / 2, (size[1] - 1) / 2
    assert astuple(Camera(camera).intrinsics(*size)) == pytest.approx(expected, abs=0.05)


@pytest.mark.parametrize(
    ("camera", "size", "words"),
    [
        ("d435", (512, 424), "does not make 512x424 .* 1280x720, 848x480, 640x480"),
        ("d435", (721, 408), "cropped"),
        ("d455", (600, 800), "cropped"),
        ("d435", (256, 144), "does not make"),
        ("kinect-v2", (435, 360), r"it makes 512x424\), so this one is cropped"),
        ("d435", (1920, 1080), "aligned depth"),
        ("d415", (540, 960), "aligned depth"),
        ("d455", (1280, 800), "aligned depth"),
        ("kinect-v2", (1920, 1080), "aligned depth"),
    ],
)
def test_a_preset_is_refused_for_a_size_that_the_camera_does_not_make(camera, size, words):
    with pytest.raises(BadInputError, match=words):
        Camera(camera).intrinsics(*size)


@pytest.mark.parametrize("size", [(1280, 720), (848, 480), (640, 480), (480, 270)])
def test_a_preset_agrees_with_the_sdk_s_decimation_filter(size):
    from tests.support.realsense import decimated

    for factor in (2, 3, 4):
        made = decimated(size, Camera.D435.intrinsics(*size), factor)
        lens = Camera.D435.intrinsics(made.width, made.height)
        assert lens.fx == pytest.approx(made.fx, rel=1e-4)
        assert (lens.cx, lens.cy) == pytest.approx((made.ppx, made.ppy), abs=0.5)


HOLED = np.where(np.arange(212) < 120, 0, DEPTH).astype(np.uint16)
CODED = np.where(HOLED, HOLED, 65_535).astype(np.uint16)


@pytest.mark.parametrize(
    ("name", "data"),
    {
        "frame.png": as_image(CODED, "PNG"),
        "frame.raw": CODED.tobytes(),
        "signed.npy": as_npy(CODED.view(np.int16)),
        "floats.npy": as_npy(CODED.astype(np.float32)),
        "metres.npy": as_npy(CODED / 1000),
        "coded-metres.npy": as_npy(np.where(HOLED, HOLED / 1000, 65_535)),
    }.items(),
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_65535_means_no_data_in_every_format(tmp_path, name, data):
    footage = D435.footage(read(tmp_path, name, data))
    assert np.array_equal(footage.depth[0], HOLED)
    assert footage.depth_scale_m == 0.001


def scene_mm(near_mm, far_mm):
    """Something that fills a fifth of the view, before a background."""
    depth = np.full((120, 212), far_mm)
    depth[35:85, 56:156] = near_mm
    return depth


@pytest.mark.parametrize(
    ("view", "depth_mm", "unit_m"),
    [
        *((View.TOP, DEPTH, unit_m) for unit_m in (0.0001, 0.000125, 0.00025, 0.0005, 0.01)),
        (View.TOP, scene_mm(3000, 3000), 0.0002),
        (View.RUMP, scene_mm(500, 2000), 0.0001),
        (View.SIDE, scene_mm(2000, 5000), 0.0001),
    ],
)
def test_other_depth_units_are_suggested(tmp_path, models, view, depth_mm, unit_m):
    np.save(path := tmp_path / "a.npy", np.rint(depth_mm * 0.001 / unit_m).astype(np.uint16))
    with pytest.raises(BadInputError, match=f"not in millimetres.*--depth-scale {unit_m:g} "):
        read_passage(path, replace(D435, view=view), models)
    footage = read_passage(path, replace(D435, view=view, depth_scale_m=unit_m), models).footage
    assert np.allclose(footage.depth[0] * footage.depth_scale_m, depth_mm / 1000, atol=0.006)


@pytest.mark.parametrize(
    ("view", "near_mm", "far_mm"),
    [
        (View.RUMP, 500, 550),
        (View.RUMP, 500, 12_000),
        (View.RUMP, 3000, 3000),
        (View.TOP, 500, 600),
        (View.TOP, 4400, 6000),
        (View.TOP, 1500, 12_000),
        (View.TOP, 0, 0),
        (View.SIDE, 2500, 30_000),
        (View.SIDE, 7000, 7000),
    ],
)
def test_close_views_and_far_walls_are_not_taken_for_other_units(
    tmp_path, models, view, near_mm, far_mm
):
    np.save(path := tmp_path / "a.npy", scene_mm(near_mm, far_mm).astype(np.uint16))
    assert read_passage(path, replace(D435, view=view), models).footage.depth_scale_m == 0.001


def crossing(count):
    scene, rng = plain_scene(), np.random.default_rng(0)
    places = np.linspace(-3.5, 3.5, count)
    return places, [scene.shoot(rng, [posed(cow(), Pose(x))])[0][::2, ::2] for x in places]


def test_a_long_recording_gives_its_best_frames_in_little_memory(tmp_path, models):
    places, frames = crossing(60)
    np.save(tmp_path / "long.npy", frames + [frames[-1]] * 300)
    tracemalloc.start()
    footage = read_passage(tmp_path / "long.npy", D435, models).footage
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    chosen = [
        x for x, f in zip(places, frames, strict=True) if (footage.depth == f).all((1, 2)).any()
    ]
    assert len(chosen) == 8
    assert max(map(abs, chosen)) < 0.8
    assert np.median(footage.empty_lane[50:70, 90:120]) == pytest.approx(3000, abs=30)
    assert peak < (tmp_path / "long.npy").stat().st_size / 3


def test_animals_in_turn_are_not_blended_into_one(tmp_path, models):
    np.save(tmp_path / "two.npy", crossing(20)[1] * 2)
    with pytest.raises(BadInputError, match="2 animals pass in turn"):
        read_passage(tmp_path / "two.npy", D435, models)


def test_a_db3_recording_comes_back_bit_for_bit(tmp_path, models):
    from tests.support.realsense import record

    depth, lens = walking_cow().depth * 2, Intrinsics(421, 422, 420, 241)
    path = record(tmp_path / "walk.db3", depth, lens, 0.0005, MORNING.timestamp())
    passage = read_passage(path, CameraOptions(Camera.D415), models)
    assert np.array_equal(passage.footage.depth, depth)
    assert (passage.footage.intrinsics, passage.footage.depth_scale_m) == (lens, 0.0005)
    assert passage.footage.times_s == pytest.approx((0, 1 / 30, 2 / 30), abs=1e-3)
    assert passage.recorded_at == MORNING


def test_real_csv_and_png_agree(real):
    for frame in read_frames(real / "overhead/holstein-lane-csv"):
        (png,) = read_frames(real / f"overhead/holstein-lane/{frame.name}.png")
        assert np.array_equal(frame.depth, png.depth)


def test_a_real_viewer_snapshot_carries_its_camera_and_time(real, models):
    passage = read_passage(real / "formats/realsense/viewer", CameraOptions(), models)
    assert passage.footage.intrinsics.fx == pytest.approx(600.863)
    assert passage.recorded_at.isoformat().startswith("2026-02-15T22:04:29")


def test_a_real_bag_gives_depth_and_aligned_colour(real, models):
    bag = real / "formats/realsense/single_depth_color_640x480.bag"
    footage = read_passage(bag, CameraOptions(colour=True), models).footage
    assert footage.depth.shape[1:] == (480, 640)
    assert Image.open(io.BytesIO(footage.colour[0])).size == (640, 480)


def test_a_truncated_bag_is_explained(real, tmp_path):
    cut = shutil.copy(real / "formats/realsense/single_depth_color_640x480.bag", tmp_path / "a.bag")
    cut.chmod(0o600)
    cut.write_bytes(cut.read_bytes()[:500_000])
    with pytest.raises(BadInputError, match="not a whole RealSense recording"):
        list(read_frames(cut))

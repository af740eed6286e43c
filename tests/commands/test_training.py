import json

import cv2
import numpy as np
import onnxruntime
import pytest

from tests.support.commands import measure, topline
from tests.support.pictures import drawn_cow, drawn_herd
from tests.support.scenes import UNSEEN, cow
from topline.body import sight
from topline.camera import Camera
from topline.inference import checker
from topline.simulator.anatomy import build
from topline.simulator.animal import Kind
from topline.simulator.herd import Breed, Race
from topline.simulator.rumps import close_rig, stand
from topline.simulator.sides import any_side

KINECT = "--camera", "kinect-v2"


def lines(*arguments):
    return {
        line["model"]: line
        for line in map(json.loads, topline(*arguments, "--json").stdout.splitlines())
    }


@pytest.fixture(scope="module")
def frames(tmp_path_factory):
    """A breed a fifth heavier than it looks, with outlines as PNG and as LabelMe."""
    folder, race, rows = tmp_path_factory.mktemp("frames"), Race(1, Camera.KINECT_V2, 3.2), []
    for n in range(10):
        body = build(
            Breed(Kind.DAIRY, density_kg_m3=1.2).animal(UNSEEN + n, 0.7 + n / 40, 2 + n / 4)
        )
        passage = race.passage(body, 0, frames=1)
        cv2.imwrite(folder / f"{n}.png", passage.footage.depth[0])
        cv2.imwrite(folder / f"{n}.mask.png", mask := passage.masks[0].view(np.uint8))
        points = max(cv2.findContours(mask, cv2.RETR_EXTERNAL, 2)[0], key=len)[:, 0].tolist()
        outline = {
            "shapes": [{"label": "cow", "points": points}],
            "imageHeight": 424,
            "imageWidth": 512,
        }
        (folder / f"{n}.json").write_text(json.dumps(outline))
        rows.append(
            f"{n}.png,{n},{body.weight_kg():.0f},{2 + n / 4},{n}.{'json' if n % 2 else 'mask.png'}"
        )
    (folder / "labels.csv").write_text("\n".join(["path,animal,weight_kg,bcs,mask", *rows]))
    return folder


def test_trained_weight_and_condition_are_used_by_measure(frames, tmp_path):
    for what in ("weight", "bcs"):
        topline("train", what, frames / "labels.csv", *KINECT, "--out", tmp_path)
    (before,), (after,) = (
        measure(frames / "4.png", *KINECT, *more) for more in ([], ["--model", tmp_path])
    )
    assert (before["calibrated"], after["calibrated"], after["bcs_calibrated"]) == (
        False,
        True,
        True,
    )
    assert after["weight_kg"] / before["weight_kg"] == pytest.approx(1.2, abs=0.07)
    assert (tmp_path / "weight.html").read_text().count("<figure") == 6
    assert (
        "cap_volume_m3" in topline("explain", frames / "9.png", *KINECT, "--model", tmp_path).stdout
    )
    race = close_rig(np.random.default_rng(UNSEEN), cow(), camera=Camera.KINECT_V2)
    cv2.imwrite(
        tmp_path / "rump.png", stand(np.random.default_rng(0), cow(), race).footage.depth[0]
    )
    wrong, lens = ("measure", tmp_path / "rump.png", "--view", "rump", "--model", tmp_path), KINECT
    assert "is for the top view" in topline(*wrong, *lens, status=2).stderr
    (rump,) = measure(*wrong[1:4], *lens)
    assert (rump["weight_kg"], rump["calibrated"], rump["bcs_scale"]) == (None, False, "dairy")


def test_a_table_is_evaluated_the_same_however_it_was_saved(tmp_path):
    sizes = np.random.default_rng(0).uniform(1, 1.5, (24, 2))
    rows = [
        f"a{n // 2},{200 * a * a * b:.1f},{a:.3f},{b:.3f},Angus" for n, (a, b) in enumerate(sizes)
    ]
    clean = "\n".join(["animal,weight_kg,girth,length,breed", *rows])
    (tmp_path / "a.csv").write_text(clean)
    (tmp_path / "b.csv").write_text(
        "Weigh day\n\n" + clean.upper().replace(",", ";").replace(".", ",")
    )
    first, second = (
        lines("evaluate", "weight", tmp_path / n, "--model", "auto", "--model", "svr")
        for n in ("a.csv", "b.csv")
    )
    assert first == second
    assert first["auto"]["mape"] < 2 < 15 < first["mean"]["mape"]
    (tmp_path / "a.csv").write_text(clean.replace(rows[3].split(",")[1], "heavy"))
    assert (
        "row 5: 'heavy' is not a number"
        in topline("evaluate", "weight", tmp_path / "a.csv", status=2).stderr
    )


def test_the_checker_can_be_built_and_run(tmp_path):
    topline("build", "checker", "--out", tmp_path / "models", "--animals", 3, "--steps", 20)
    sights = np.random.default_rng(0).random((2, *sight.SHAPE), np.float32)
    session = onnxruntime.InferenceSession(tmp_path / "models/checker/1/model.onnx")
    plain, mirrored = (
        session.run(None, {"input": x})[0] for x in (sights, sights[:, :, ::-1].copy())
    )
    assert plain.shape == (2, checker.OUTPUTS)
    assert mirrored == pytest.approx(plain, abs=1e-4)


def test_a_segmenter_is_tuned_used_and_compared(frames, tmp_path):
    topline("train", "segmenter", frames / "labels.csv", *KINECT, "--out", tmp_path, "--steps", 10)
    (line,) = measure(frames / "4.png", *KINECT, "--model", tmp_path)
    assert (line["status"], line["segmenter_version"]) == ("measured", "laed_tuned/1")
    variants = "--model", "gct", "--model", "none", "--folds", 2, "--steps", 10
    found = lines("evaluate", "segmenter", frames / "labels.csv", *KINECT, *variants)
    assert found["shipped"]["dice_low"] > 0.95 > found["gct"]["dice_high"]
    assert found["shipped"]["dice_p"] < 0.01


def test_a_photo_needs_a_model_and_the_default_one_uses_the_marker(tmp_path):
    labels, photo = drawn_herd(tmp_path), tmp_path / "photo.png"
    cv2.imwrite(photo, drawn_cow(1.0, zoom=0.9))
    assert "topline train image" in topline("measure", photo, status=2).stderr
    assert "Saved shape" in topline("train", "image", labels, "--out", tmp_path / "out").stdout
    cv2.imwrite(tmp_path / "bare.png", drawn_cow(1.0, marker=False))
    line, bare = measure(
        photo, tmp_path / "bare.png", "--model", tmp_path / "out", "--masks", tmp_path / "masks"
    )
    assert line["weight_kg"] == pytest.approx(300, rel=0.08)
    assert "no marker" in bare["reason"]
    assert cv2.imread(tmp_path / "masks/photo.png").shape == (356, 475, 3)


def test_real_silhouettes(real):
    found = lines("evaluate", "image", real / "silhouettes/labels.csv", "--folds", 2)
    assert found["shape"]["mape"] < 15 < 21 < found["median"]["mape"]
    assert 0.85 <= found["shape"]["coverage"] <= 0.96


def test_a_cloud_is_measured_and_drawn_and_a_broken_one_gets_a_line(tmp_path):
    np.savetxt(tmp_path / "cow.xyz", 1000 * any_side(UNSEEN, body=cow()).cloud(), "%.0f")
    (tmp_path / "broken.ply").write_text(
        "ply\nformat ascii 1.0\nelement vertex 9\nproperty float x\nend_header\n1"
    )
    result = topline(
        "measure",
        tmp_path / "cow.xyz",
        tmp_path / "broken.ply",
        "--view",
        "side",
        "--json",
        "--picture",
        tmp_path,
        status=2,
    )
    line, broken = map(json.loads, result.stdout.splitlines())
    assert line["traits"]["withers_height_m"] == pytest.approx(cow().withers_height_m, rel=0.025)
    assert line["landmarks"]["withers"][2] == pytest.approx(
        1000 * cow().withers_height_m, rel=0.025
    )
    assert (line["weight_kg"], broken["status"], result.stderr.count("\n")) == (
        None,
        "unreadable",
        1,
    )
    assert (tmp_path / "cow.png").exists()

from datetime import UTC, datetime

import numpy as np
import pytest

from benchmarks.images import colour_clips
from tests.support.browsing import signed_in
from tests.support.commands import measure
from tests.support.platform import Platform, eventually
from tests.support.scenes import fresh_clip, plain_scene, save_frames, still, walking_cow
from topline.clips import clip_file
from topline.clips.sender import Sender
from topline.inference import backbones
from topline.inference.models import LocalModels
from topline.inference.triton import TritonModels
from topline.measuring import measure as measure_footage


@pytest.fixture(scope="module")
def with_triton(tmp_path_factory):
    with Platform(tmp_path_factory.mktemp("triton")).running("--triton") as running:
        yield running


@pytest.fixture(params=["simulated", "holstein"])
def passage(request, tmp_path):
    if request.param == "holstein":
        return request.getfixturevalue("real") / "overhead/holstein-lane"
    return save_frames(tmp_path / "walk", walking_cow().depth)


def test_triton_the_worker_s_own_runtime_and_measure_give_one_weight(
    with_triton, platform, passage
):
    (local,) = measure(passage, "--camera", "d435")
    send = "send", passage, passage, "--camera", "d435", "--farm", "Hill", "--lane", passage.name
    for each in (with_triton, platform):
        each.run(*send)
        each.run(*send, "--wait")
        (row,) = each.sql("SELECT * FROM herd.measurements WHERE lane = %s", passage.name)
        assert row["weight_kg"] == pytest.approx(local["weight_kg"], abs=0.11)
        assert row["segmenter_version"] == local["segmenter_version"]


def frames_inferred(address):
    from tritonclient.grpc import InferenceServerClient

    with InferenceServerClient(address) as client:
        return client.get_inference_statistics("laed").model_stats[0].inference_count


def test_a_setting_points_workers_at_any_triton(with_triton, tmp_path):
    address = with_triton.addresses["triton_address"]
    before = frames_inferred(address)
    with Platform(tmp_path, triton_address=address).running() as borrower:
        assert borrower.deliver(fresh_clip())[0].outcome == "measured"
    assert frames_inferred(address) > before


def test_a_killed_triton_only_delays_clips(with_triton):
    with_triton.kill("triton")
    sender, clip = Sender(with_triton.queue()), fresh_clip()
    sender.send(clip)
    assert sender.receipt(clip.id).outcome == "measured"


def test_a_backbone_s_features_flow_through_triton_and_old_clips_catch_up(with_triton):
    (before,) = with_triton.deliver(fresh_clip())
    # Reprocessing examines the newest clip first, and a refusal shows it no features.
    with_triton.deliver(fresh_clip(still(plain_scene()), captured_at=datetime.now(UTC)))
    with_triton.run("models", "export", "resnet50")
    served = TritonModels(with_triton.addresses["triton_address"])
    eventually(lambda: "resnet50" in served.names())
    assert "measured again" in with_triton.run("reprocess").stdout
    assert "measured again" not in with_triton.run("reprocess").stdout

    def stored(clip_id):
        rows = with_triton.sql("SELECT vector FROM topline.features WHERE passage_id = %s", clip_id)
        return [np.frombuffer(row["vector"], "<f2") for row in rows]

    local = LocalModels(with_triton.home / "models")
    expected = backbones.features(measure_footage(walking_cow(), local).outcome.back, local)
    (vector,) = eventually(lambda: stored(with_triton.deliver(fresh_clip())[0].clip_id))
    assert vector.shape == (2048,)
    assert np.allclose([vector, *stored(before.clip_id)], expected["resnet50"], atol=0.02)
    with_triton.run("models", "remove", "resnet50")
    eventually(lambda: "resnet50" not in served.names())


def test_a_farm_s_image_model_serves_through_triton_and_explains_itself(with_triton, tmp_path):
    labels = colour_clips(tmp_path, animals=16)
    train = "train", "image", labels, "--out", tmp_path / "out", "--model", "2conv2dense"
    with_triton.run(*train, "--modality", "rgbd", "--epochs", 3)
    with_triton.run("farm", "image-model", "Hill", tmp_path / "out")
    (local,) = measure(tmp_path / "0.clip", "--model", tmp_path / "out")
    footage = clip_file.decode((tmp_path / "0.clip").read_bytes()).footage

    def by_image():
        (receipt,) = with_triton.deliver(fresh_clip(footage))
        query = "SELECT * FROM topline.features WHERE passage_id = %s AND name = %s"
        return with_triton.sql(query, receipt.clip_id, local["weight_model_version"])

    (row,) = eventually(by_image)
    assert np.frombuffer(row["vector"], "<f2")[0] == pytest.approx(local["weight_kg"], rel=0.01)
    with signed_in(with_triton, "ana", "--owner") as browser:
        assert "regions.jpg" in browser.get(f"/farms/1/passages/{row['passage_id']}").text
        regions = browser.get(f"/farms/1/passages/{row['passage_id']}/regions.jpg")
    assert regions.headers["Content-Type"] == "image/jpeg"

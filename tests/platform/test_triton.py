import pytest

from tests.support.commands import measure
from tests.support.platform import Platform
from tests.support.scenes import fresh_clip, save_frames, walking_cow
from topline.clips.sender import Sender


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

from dataclasses import replace

import numpy as np
import open3d
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import sides
from benchmarks.accuracy import real_footage
from tests.support.scenes import UNSEEN, cow
from topline.clouds import kd_tree
from topline.clouds.dimensions import dimensions
from topline.clouds.scene import as_cloud
from topline.errors import BadInputError
from topline.formats.clouds import read_cloud
from topline.measuring import measure
from topline.measuring.side import as_footage, measure_cloud
from topline.simulator import shapes
from topline.simulator.sides import any_side
from topline.training import kd_network


@pytest.fixture(scope="module")
def side():
    return any_side(UNSEEN, body=cow())


def test_unseen_simulated_animals(models):
    figures = sides.simulated(models, 30, first=UNSEEN)
    assert max(value for name, value in figures.items() if name.endswith("_m")) < 0.018
    assert figures["refused"] <= 0.1


def test_a_back_that_was_taken_for_a_wall_is_not_left_out(models):
    side = any_side(6_200_090)
    found = measure_cloud(side.cloud(), models).outcome.traits
    assert found == pytest.approx(dimensions(side.landmarks), rel=0.04)


def test_real_clouds(real, models):
    figures = sides.real_sides(real / "clouds/side/clean", models)
    assert figures["measured"] >= 0.9
    assert figures["measured and in the regions"] >= 0.95 * figures["measured"]
    assert figures["mean m along"] < 0.08
    assert figures["mean m up"] < 0.04
    for name, tape in sides.TAPE_M.items():
        traits = measure_cloud(read_cloud(real / "clouds" / name), models).outcome.traits
        assert traits["withers_height_m"] == pytest.approx(tape["withers_height_m"], rel=0.08)
    beside = measure_cloud(read_cloud(real / "clouds/side-scene.pcd"), models).outcome.traits
    above = measure(real_footage(real, "open-floor.png", models), models).outcome.traits
    assert beside["withers_height_m"] == pytest.approx(above["withers_height_m"], rel=0.04)
    for file in (real / "formats/pcl").glob("*.p[cl][dy]"):
        assert measure_cloud(read_cloud(file), models).outcome.reason


def test_turning_mirroring_moving_and_millimetres_change_nothing(side, models):
    assert sides.moved(side.cloud(), models) < 0.01


def test_a_cloud_its_depth_frame_and_the_paper_s_method_agree_with_the_truth(side, models):
    true = dimensions(side.landmarks)
    in_mm = measure_cloud(1000 * side.cloud(), models).outcome
    assert in_mm.landmarks["withers"][[0, 2]] == pytest.approx(
        1000 * side.landmarks[0, [0, 2]], abs=60
    )
    for footage in (side.footage, as_footage(side.cloud(), models)):
        assert measure(footage, models).outcome.traits == pytest.approx(true, rel=0.035)
    assert measure_cloud(side.cloud(), models, "fpfh").outcome.traits == pytest.approx(
        true, rel=0.2
    )


def test_what_cannot_be_measured_is_refused_with_the_reason(side, models):
    points, rng = side.cloud(), np.random.default_rng(0)
    rearward = np.sign(side.landmarks[-2, 0]) * points[:, 0]
    assert measure_cloud(points[::80], models).outcome.reason == "sparse"
    for part in (rearward < 0.3, rearward > -0.3):
        assert measure_cloud(points[part], models).outcome.reason in ("flank_cut_off", "no_flank")
    for _ in range(15):
        assert measure_cloud(shapes.not_cattle(rng), models).outcome.reason
    nothing = replace(side.footage, depth=np.zeros_like(side.footage.depth))
    assert measure(nothing, models).outcome.reason == "sparse"


@pytest.mark.parametrize("suffix", [".pcd", ".ply"])
@pytest.mark.parametrize("way", [{"write_ascii": True}, {}, {"compressed": True}], ids=str)
def test_files_are_read_whole_or_not_at_all(tmp_path, capfd, suffix, way):
    points, file = np.random.default_rng(0).normal(size=(500, 3)), tmp_path / f"cloud{suffix}"
    open3d.io.write_point_cloud(file, as_cloud(points), **way)
    assert np.allclose(read_cloud(file), points, atol=1e-4)
    data = file.read_bytes()
    for broken in (data[: len(data) // 2], data[:40], data.replace(b" 500", b" 5000000000")):
        file.write_bytes(broken)
        with pytest.raises(BadInputError, match=r"truncated or damaged|at most"):
            read_cloud(file)
    assert capfd.readouterr() == ("", "")


def test_a_part_of_a_normal_is_passed_over(tmp_path):
    header = "FIELDS x y z normal_x\nSIZE 4 4 4 4\nTYPE F F F F\nWIDTH 1\nPOINTS 1\nDATA binary\n"
    (tmp_path / "a.pcd").write_bytes(header.encode() + np.float32([1, 2, 3, 4]).tobytes())
    assert read_cloud(tmp_path / "a.pcd").tolist() == [[1, 2, 3]]


@pytest.mark.parametrize(
    "text",
    ["1.5 2 3\n-4 5 6.25", "x,y,z,r\n1.5,2,3,9\n-4,5,6.25,9\n", "2\n1,5;2;3\r\n-4;5;6,25\n\n"],
)
def test_xyz_text(tmp_path, text):
    (tmp_path / "a.xyz").write_text(text)
    assert read_cloud(tmp_path / "a.xyz").tolist() == [[1.5, 2, 3], [-4, 5, 6.25]]


@given(st.integers(0, 10**6), st.integers(3, 3000))
def test_each_node_of_the_kd_tree_parts_its_points_on_its_axis(seed, count):
    tree = kd_tree.leaves(np.random.default_rng(seed).normal(size=(count, 3)) * (3, 1, 2))
    for level in range(kd_tree.DEPTH):
        node = seed % 2**level
        left, right = tree[:, int(tree[2**level + node, 3])].reshape(2**level, 2, -1)[node]
        assert left.max() <= right.min()


def test_tradaboost_learns_the_target_past_a_misleading_source():
    source, target, test = (np.random.default_rng(n).normal(size=(n, 2)) for n in (400, 40, 500))
    labels = np.r_[source[:200, 0] > 0, source[200:, 1] > 0]
    weights, bias = kd_network.tradaboost((source, labels), (target, target[:, 0] > 0))
    assert np.mean((test @ weights + bias > 0) == (test[:, 0] > 0)) > 0.93

import json
import struct
import zlib
from compression import zstd
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from tests.support.scenes import MORNING, fresh_clip, walking_cow
from topline.camera import Camera, Intrinsics
from topline.clips import clip_file, depth_codec
from topline.clips.clip import Clip
from topline.clips.footage import Footage
from topline.clips.selection import BestFrames, within_budget
from topline.errors import BadInputError

RAMP = (np.arange(2 * 96 * 128).reshape(2, 96, 128) // 7 % 900 + 2000).astype(np.uint16)
SMALL = Clip(
    Footage(RAMP, Intrinsics(85, 85, 63.5, 47.5), 0.001, (0, 0.1), 2.9, (b"one", b"two")),
    "Ōtaki",
    "race",
    MORNING,
    "032010012348838",
)


def assert_same(left, right):
    np.testing.assert_equal(vars(left.footage), vars(right.footage))
    details = "id", "farm", "lane", "captured_at", "eid", "simulated"
    assert [getattr(left, name) for name in details] == [getattr(right, name) for name in details]


def rewritten(change_header=None, change_frames=None):
    """A clip whose checksum is right, whatever else is wrong."""
    data = clip_file.encode(SMALL)
    end = 12 + struct.unpack_from("<H", data, 10)[0]
    header = json.dumps(json.loads(data[12:end]) | (change_header or {})).encode()
    frames = change_frames(data[end:-4]) if change_frames else data[end:-4]
    body = data[:10] + struct.pack("<H", len(header)) + header + frames
    return body + struct.pack("<I", zlib.crc32(body))


@given(arrays(np.uint16, st.tuples(st.integers(1, 12), st.integers(1, 12))))
def test_any_depth_survives_packing(depth):
    assert np.array_equal(depth_codec.unpack(depth_codec.pack(depth), *depth.shape), depth)


def test_every_level_at_once_survives_packing():
    depth = np.random.default_rng(0).permutation(2**16).astype(np.uint16).reshape(256, 256)
    assert np.array_equal(depth_codec.unpack(depth_codec.pack(depth), 256, 256), depth)


def test_a_clip_survives_its_file():
    assert_same(clip_file.decode(clip_file.encode(SMALL)), SMALL)


def test_the_empty_lane_survives_the_file_and_is_no_part_of_the_id():
    clip = replace(SMALL, footage=replace(SMALL.footage, empty_lane=RAMP[0] + 900))
    assert_same(clip_file.decode(clip_file.relabel(clip_file.encode(clip), eid=SMALL.eid)), clip)
    assert clip.id == SMALL.id


@pytest.mark.parametrize("lane", [RAMP[0, ::2, ::2], RAMP, RAMP[0] / 1000])
def test_an_empty_lane_of_another_size_or_type_is_refused(lane):
    with pytest.raises(BadInputError, match=r"must be uint16 \[96, 128\]"):
        replace(SMALL.footage, empty_lane=lane)


@pytest.mark.parametrize("name", ["format-1.clip", "format-2.clip"])
def test_a_clip_from_an_earlier_spool_can_be_relabelled_for_sending(name):
    data = Path(__file__).with_name(name).read_bytes()
    sent = clip_file.decode(clip_file.relabel(data, time_in_doubt=True))
    assert_same(sent, clip_file.decode(data))
    assert sent.time_in_doubt


def test_format_1_still_opens_and_keeps_its_id():
    stored = clip_file.decode(Path(__file__).with_name("format-1.clip").read_bytes())
    assert_same(stored, SMALL)
    assert stored.id == "f411f5393c5e8cd72fc8e9eae896ac86"


def test_format_2_keeps_its_id_and_bytes_though_its_no_data_code_reads_as_0():
    stored = clip_file.decode(Path(__file__).with_name("format-2.clip").read_bytes())
    holed = RAMP.copy()
    holed[:, 40:44, 60:70] = 0
    assert np.array_equal(stored.footage.depth, holed)
    assert (stored.footage.view, stored.footage.empty_lane) == ("rump", None)
    sent_again = replace(
        stored, footage=within_budget(replace(stored.footage, camera_height_m=3.0))
    )
    for clip in (stored, clip_file.decode(clip_file.encode(sent_again))):
        assert clip.id == "9468f7162560008d34e705af84bdc644"
    assert np.array_equal(replace(stored.footage, depth=RAMP).as_recorded, RAMP)


def test_the_id_follows_farm_lane_and_depth_alone():
    assert replace(SMALL, eid=None, captured_at=MORNING.replace(year=2020)).id == SMALL.id
    deeper = replace(SMALL.footage, depth=RAMP + 1)
    others = [replace(SMALL, farm="B"), replace(SMALL, lane="B"), replace(SMALL, footage=deeper)]
    assert len({clip.id for clip in [SMALL, *others]}) == 4


@given(st.data())
def test_any_cut_or_flipped_bit_is_noticed(data):
    whole = clip_file.encode(SMALL)
    at = data.draw(st.integers(0, len(whole) - 1))
    for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ 4]) + whole[at + 1 :]):
        with pytest.raises(BadInputError):
            clip_file.decode(damaged)


@pytest.mark.parametrize(
    ("header", "words"),
    [
        ({"width": 50_000, "height": 50_000}, "not a depth camera's"),
        ({"width": 2000, "height": 2000, "depth_bytes": [1] * 60}, "at most 32,000,000 pixels"),
        ({"width": 130}, "not 130x96"),
        ({"depth_bytes": [5, 5]}, "bytes of frames"),
        ({"empty_lane_bytes": 5}, "bytes of frames"),
        ({"depth_scale_m": 1}, "depth units"),
        ({"depth_scale_m": float("nan")}, "depth_scale_m"),
        ({"intrinsics": {"fx": 0, "fy": 0, "cx": 64, "cy": 48}}, "do not fit"),
        ({"times_s": [0]}, "finite times"),
        ({"captured_at": "2026-01-01T00:00:00"}, "timezone"),
        ({"eid": "12"}, "not an EID"),
        ({"lane": "a\nb"}, "cannot name a lane"),
        ({"extra": 1}, "extra"),
    ],
)
def test_a_wrong_header_is_named(header, words):
    with pytest.raises(BadInputError, match=words):
        clip_file.decode(rewritten(header))


def test_a_decompression_bomb_is_not_unpacked():
    bomb = zstd.compress(bytes(100_000_000))
    header = {"depth_bytes": [len(bomb)], "colour_bytes": [], "times_s": [0]}
    with pytest.raises(BadInputError, match="not 128x96"):
        clip_file.decode(rewritten(header, lambda _: bomb))


def test_a_later_format_asks_for_an_upgrade():
    data = clip_file.encode(SMALL)
    with pytest.raises(BadInputError, match="upgrade"):
        clip_file.decode(data[:8] + b"\x04" + data[9:])


def test_a_time_needs_its_zone():
    with pytest.raises(BadInputError, match="time zone"):
        replace(SMALL, captured_at=datetime.fromisoformat("2026-01-01"))


def test_a_passage_fits_a_megabyte_however_noisy():
    noise = np.random.default_rng(0).integers(2000, 2012, (8, 480, 848), np.uint16)
    noisy = Footage(noise, Camera.D435.intrinsics(848, 480), 0.001, tuple(range(8)))
    lane = np.random.default_rng(0).integers(1, 60_000, (120, 212), np.uint16)
    # Without the empty lane, these frames would just fit.
    tight = replace(noisy, depth=np.where(np.arange(848) < 450, noise, 0).astype(np.uint16))
    assert len(within_budget(tight)) == 8
    for footage, fewest in ((walking_cow(8), 6), (noisy, 3), (replace(tight, empty_lane=lane), 7)):
        kept = within_budget(footage)
        assert len(kept) >= fewest
        assert len(clip_file.encode(fresh_clip(kept))) <= 1_000_000


def test_the_best_frames_are_spread_over_the_good_stretch():
    best = BestFrames()
    for frame in range(1000):
        best.offer(1 / (1 + ((frame - 600) / 40) ** 2), frame)
    chosen = best.chosen()
    assert len(chosen) == 8
    assert 585 < chosen[0] < 595 < 605 < chosen[-1] < 615

import hashlib
import os
import signal
import ssl
import tomllib
from contextlib import closing
from datetime import UTC, datetime, timedelta

import httpx
import numpy as np
import pytest

from tests.support.boxes import Link, agent, config, crossings
from tests.support.commands import topline
from tests.support.platform import Platform, eventually
from tests.support.scenes import fresh_clip
from topline.clips import clip_file
from topline.errors import UnavailableError
from topline_api.context import REQUESTS_PER_MINUTE
from topline_capture import clock
from topline_capture.spool import Spool, State
from topline_capture.uplink import Uplink
from topline_cli.stack.exposure import self_signed


@pytest.fixture(scope="module")
def platform(tmp_path_factory):
    with Platform(tmp_path_factory.mktemp("tls")).running("--host", "127.0.0.1") as running:
        running.run("farm", "add", "Dale")
        yield running


def device(platform, name, farm="Hill"):
    return tomllib.loads(platform.run("device", "add", name, "--farm", farm).stdout)


def post(box, route, **body):
    trust = ssl.create_default_context(cadata=box["certificate"])
    headers = {"Authorization": f"Bearer {box['token']}"}
    return httpx.post(f"{box['url']}/v1/{route}", headers=headers, verify=trust, timeout=60, **body)


def stored(platform, lane):
    return platform.sql("SELECT * FROM herd.measurements WHERE lane = %s", lane)


def test_a_token_stores_for_its_own_farm_until_it_is_revoked(platform):
    own, other, clip = device(platform, "own"), device(platform, "other", "Dale"), fresh_clip()
    data = clip_file.encode(clip)
    assert post(own | {"token": "topline_wrong"}, "clips", content=data).status_code == 401
    assert post(other, "clips", content=data).status_code == 403
    assert platform.queue().standing([clip.id]) == [False]

    assert post(own, "clips", content=data).json() == {"clip_id": clip.id}
    (receipt,) = eventually(lambda: post(own, "receipts", json=[clip.id]).json()["receipts"])
    assert receipt["weight_kg"] == stored(platform, "race")[0]["weight_kg"]
    assert post(other, "receipts", json=[clip.id]).json() == {"receipts": [], "waiting": []}

    (row,) = platform.sql("SELECT d::text, token_sha256 FROM topline.devices d WHERE name = 'own'")
    assert own["token"] not in row["d"]
    assert row["token_sha256"] == hashlib.sha256(own["token"].encode()).digest()
    platform.run("device", "revoke", "own", "--farm", "Hill")
    late = fresh_clip()
    assert post(own, "clips", content=clip_file.encode(late)).status_code == 401
    assert platform.queue().standing([late.id]) == [False]


def test_limits(platform):
    box, client = device(platform, "limits"), platform.redis()
    assert post(box, "clips", content=bytes(clip_file.MAX_BYTES + 1)).status_code == 413
    assert post(box, "receipts", content=iter([b" " * 40_000] * 2)).status_code == 413
    assert "not a Topline clip" in post(box, "clips", content=b"junk").json()["detail"]
    assert post(box, "heartbeat", json={"lanes": {"\0": {}}}).status_code == 422

    limit = client.config_get("maxmemory")["maxmemory"]
    client.config_set("maxmemory", int(1.3 * client.info()["used_memory"]))
    full = post(box, "clips", content=clip_file.encode(fresh_clip()))
    client.config_set("maxmemory", limit)
    assert (full.status_code, full.headers["Retry-After"]) == (503, "5")

    (row,) = platform.sql("SELECT id FROM topline.devices WHERE name = 'limits'")

    def limited():
        for _ in range(REQUESTS_PER_MINUTE):
            platform.queue().count_request(f"device:{row['id']}")
        return post(box, "receipts", json=[]).status_code == 429

    eventually(limited)


def test_plain_http_is_for_loopback_only(platform):
    assert "loopback only" in platform.run("api", "--listen", "herd.example", status=2).stderr


def uplink_for(box, spool):
    return closing(
        Uplink(
            config(spool.folder, **{k: box[k] for k in ("url", "token", "certificate")}),
            spool,
            dict,
        )
    )


def test_another_certificate_than_the_pinned_one_is_refused(platform, tmp_path):
    impostor = self_signed(tmp_path, "127.0.0.1")[0].read_text()
    box = device(platform, "pinned") | {"certificate": impostor}
    with (
        uplink_for(box, Spool(tmp_path, 1e9)) as uplink,
        pytest.raises(UnavailableError, match="CERT"),
    ):
        uplink.exchange()


def test_a_wrong_clock_a_damaged_file_and_a_refill(platform, tmp_path):
    spool, clip = Spool(tmp_path, 1e9), fresh_clip(lane="clock")
    an_hour_ago = clock.Stamp(86_400.0, clock.boot_id(), clock.uptime_s() - 3600)
    spool.add("0" * 32, b"rot", clock.Stamp(1), 0)
    spool.add(clip.id, clip_file.encode(clip), an_hour_ago, 0)
    spool.recover()
    with uplink_for(device(platform, "clock"), spool) as uplink:

        def delivered():
            uplink.exchange()
            return not spool.entries(State.WAITING)

        eventually(delivered)
        (row,) = stored(platform, "clock")
        assert abs(datetime.now(UTC) - row["captured_at"] - timedelta(hours=1)) < timedelta(
            minutes=9
        )
        assert (spool.lost, len(spool.entries(State.REJECTED))) == (1, 1)

        for table in ("estimates", "traits"):
            platform.sql(f"DELETE FROM topline.{table} WHERE passage_id = %s", clip.id)
        platform.sql("DELETE FROM topline.passages WHERE id = %s", clip.id)
        platform.run("device", "resend", "--farm", "Hill")
        uplink.beat()
        eventually(delivered)
        uplink.beat()
        assert len(stored(platform, "clock")) == len(spool.entries(State.DELIVERED)) == 1


def test_every_spooled_passage_arrives_once_through_a_cut_link_a_kill_and_an_emptied_redis(
    platform, tmp_path
):
    np.save(tmp_path / "day.npy", crossings(3))
    options = "--lane", "a", "--lane", "b", "--source", "day.npy", "--spool", "spool"
    text = platform.run("device", "add", "drill", "--farm", "Hill", *options).stdout
    port = httpx.URL(platform.addresses["api_url"]).port
    spool, file = Spool(tmp_path / "spool", 1e9), tmp_path / "capture.toml"
    with closing(Link(port)) as link:
        text = text.replace('day.npy"', 'day.npy"\ncamera = "d435"\nframes_per_s = 15')
        file.write_text(text.replace(f":{port}", f":{link.port}"))
        link.cut = True
        with agent(file) as first:
            eventually(lambda: spool.entries(State.WAITING))
            assert "another agent" in topline("capture", "--config", file, status=2).stderr
            os.killpg(first.pid, signal.SIGKILL)
        (spool.folder / "matching" / "torn.partial").write_bytes(b"half a clip")

        link.cut = False
        with agent(file) as second:
            with platform.paused("measure"):
                eventually(lambda: len(platform.queue().waiting_since()) == 6)
                platform.redis().flushall()
            assert second.wait(300) == 0
    assert [len(stored(platform, lane)) for lane in "ab"] == [3, 3]
    assert [len(spool.entries(state)) for state in State] == [0, 0, 6, 0]
    assert "drill" in platform.run("device", "list").stdout

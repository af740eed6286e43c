"""From an empty install, by the pages alone, in order."""

import io
import json
import re
import socketserver
import threading
import tomllib
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler

import cv2
import httpx
import PIL.Image
import pytest
from pydantic import SecretStr

from tests.support.browsing import signed_in
from tests.support.pictures import drawn_cow, drawn_herd
from tests.support.platform import Platform
from tests.support.scenes import fresh_clip
from topline.settings import Settings
from topline_workers.digests import send_digests

EID = "982000161531687"


@pytest.fixture(scope="module")
def empty(tmp_path_factory):
    platform = Platform(tmp_path_factory.mktemp("empty"))
    try:
        platform.up()
        yield platform
    finally:
        platform.run("down")


@pytest.fixture(scope="module")
def owner(empty):
    assert (
        "topline user add NAME --owner"
        in httpx.get(empty.addresses["api_url"], follow_redirects=True).text
    )
    with signed_in(empty, "owner", "--owner") as client:
        client.follow_redirects = True
        yield client


def post(client, path, files=None, **form):
    return client.post(path, data={"csrf": client.csrf} | form, files=files)


def test_a_farm_a_box_and_targets(empty, owner):
    assert "No farms yet" in owner.get("/").text
    assert post(owner, "/new-farm", name="Hill", time_zone="Mars").status_code == 422
    post(owner, "/new-farm", name="Hill", time_zone="Pacific/Auckland")
    assert "Add a capture box" in owner.get("/farms/1").text

    config = re.search(
        r"<pre>(.*)</pre>", post(owner, "/farms/1/devices", name="race").text, re.DOTALL
    )[1]
    assert tomllib.loads(config.replace("&#34;", '"'))["lane"][0]["name"] == "race"
    empty.sql("UPDATE topline.devices SET created_at = now() - interval '1 hour'")
    assert "1 camera down" in owner.get("/").text

    usual = {"unit": "lb", "scale": "dairy", "unseen_days": 7}
    assert 'value="1102.31"' in post(owner, "/farms/1/targets", **usual, sale_weight_kg=500).text
    post(owner, "/farms/1/targets", **usual, sale_weight_kg=1000)
    assert "453.59" in empty.run("farm", "set", "Hill").stdout
    assert "must rise" in post(owner, "/farms/1/targets", **usual, thin_score=4.5).text


def test_a_file_s_open_questions_are_asked_in_turn(empty, owner):
    page = post(
        owner, "/farms/1/imports", {"file": ("a.csv", f"EID,Weight,Date\n{EID},1000,02/03/2026")}
    )
    for words, answer in (
        ("day or the month", {"date_order": "dmy"}),
        ("kg or lb", {"unit": "lb"}),
        ("02 Mar 2026", {"confirm": 1}),
    ):
        assert words in page.text
        page = post(
            owner,
            "/farms/1/imports",
            **dict(re.findall(r'hidden" name="(\w+)" value="(.*?)"', page.text)) | answer,
        )
    assert empty.sql("SELECT farm_day::text, weight_kg FROM herd.weighings") == [
        {"farm_day": "2026-03-02", "weight_kg": 453.59}
    ]


def test_a_photo_is_weighed_and_its_location_is_not_kept(empty, owner, tmp_path):
    empty.run("train", "image", drawn_herd(tmp_path), "--out", tmp_path / "out")
    for name in ("detr", "sam_box"):  # a mask needs neither, so they need not be downloaded
        (empty.home / "models" / name / "1").mkdir(parents=True)
        (empty.home / "models" / name / "1/model.onnx").touch()
    empty.run("farm", "image-model", "Hill", tmp_path / "out")
    exif, file = PIL.Image.Exif(), io.BytesIO()
    exif[0x8825] = {1: "S", 18: "the home paddock"}
    PIL.Image.fromarray(cv2.cvtColor(drawn_cow(1.0), cv2.COLOR_BGR2RGB)).save(
        file, "PNG", exif=exif
    )
    assert b"home paddock" in file.getvalue()
    page = post(owner, "/farms/1/photos", {"file": ("cow.png", file.getvalue())}, animal=EID)
    (row,) = empty.sql("SELECT * FROM topline.photos")
    assert row["weight_kg"] == pytest.approx(300, rel=0.08)
    assert b"home paddock" not in row["jpeg"]
    assert owner.get(re.search(r'src="(/farms/1/photos/.*?)"', page.text)[1]).content == row["jpeg"]


class Hook(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.heard.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.send_response(500 if len(self.server.heard) == 1 else 200)
        self.end_headers()


class Mail(socketserver.StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"220 mock\r\n")
        for line in self.rfile:
            if line.lower().startswith(b"data"):
                self.wfile.write(b"354 go on\r\n")
                self.server.heard.append(b"".join(iter(self.rfile.readline, b".\r\n")).decode())
            self.wfile.write(b"221 bye\r\n" if line.lower().startswith(b"quit") else b"250 ok\r\n")


@contextmanager
def mock(handler):
    with socketserver.TCPServer(("127.0.0.1", 0), handler) as server:
        server.heard = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_the_digest_goes_once_a_day_is_tried_again_and_leaves_out_what_is_snoozed(empty, owner):
    empty.deliver(fresh_clip(eid=EID))
    empty.settle()
    with (
        empty.paused("housekeeping"),
        mock(Hook) as hook,
        mock(Mail) as mail,
        empty.services() as services,
    ):
        add = "INSERT INTO topline.alerts (farm_id, animal, kind, message)"
        add += " VALUES (1, %s, %s, %s) RETURNING id"
        _, (snoozed,) = (
            empty.sql(add, EID, kind, f"It is {kind}.") for kind in ("losing_weight", "not_seen")
        )
        post(owner, f"/farms/1/alerts/{snoozed['id']}", action="snooze")
        post(
            owner,
            "/farms/1/digest",
            emails="ana@example.org",
            webhook=f"http://127.0.0.1:{hook.server_address[1]}/",
        )
        settings = Settings(smtp_url=SecretStr(f"smtp://127.0.0.1:{mail.server_address[1]}"))
        for _ in range(3):
            send_digests(services.database, settings, hour=0)
        empty.run("farm", "digest", "Hill")
    (letter,) = mail.heard
    assert "Subject: Hill: 1 to look at" in letter
    assert f"{EID}: It is losing_weight. (uncalibrated)" in letter
    assert [[alert["kind"] for alert in each["alerts"]] for each in hook.heard] == [
        ["losing_weight"]
    ] * 2

"""From an empty install, by the pages alone, in order."""

import csv
import html
import io
import json
import re
import socketserver
import threading
import tomllib
import zipfile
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
from topline.growth.targets import Targets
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


def target_form(client, farm):
    shown = re.search(r'name="shown" value="(.*?)"', client.get(f"/farms/{farm}/settings").text)
    return {"shown": html.unescape(shown[1])}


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

    form = target_form(owner, 1) | {"unit": "lb", "sale_weight_kg": 1000, "thin_score": 2.25}
    for _ in range(2):
        assert 'value="1000"' in post(owner, "/farms/1/targets", **form).text
    assert re.search(r"453.59237 +1000", empty.run("farm", "set", "Hill").stdout)
    for stale in (form | {"sale_weight_kg": 900}, form | {"shown": ""}):
        assert post(owner, "/farms/1/targets", **stale).status_code == 409
    refused = post(owner, "/farms/1/targets", **target_form(owner, 1), thin_score=4.5).text
    assert "must rise" in refused
    assert 'value="4.5"' in refused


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


# Each animal's group, sex and weight in lb. Its place here is the last two digits of its EID.
HERD = [
    ("Finishers", "steer", 1199.5),
    ("Finishers", "steer", 1200),
    ("Growers", "steer", 740),
    ("Growers", "female", 760),
    ("", "steer", 900),
    ("", "steer", 899.5),
    ("", "female", 800),
    ("", "female", 950),
    ("Replacements", "female", 700),
    ("Replacements", "female", 950),
    ("Replacements", "steer", 750),
    ("Calves", "female", 260),
]


@pytest.fixture(scope="module")
def dale(empty, owner):
    """Farm 2, in lb, whose groups have weights of their own."""
    post(owner, "/new-farm", name="Dale", time_zone="UTC")
    rows = [
        f"9820000000000{at:02},{g},{sex},{lb},2026-03-02" for at, (g, sex, lb) in enumerate(HERD)
    ]
    file = "\n".join(["EID,Group,Sex,Weight (lb),Date", *rows])
    post(owner, "/farms/2/imports", {"file": ("a.csv", file)}, confirm=1)
    empty.run("farm", "set", "Dale", "unit=lb", "sale_weight_lb=900", "breeding_weight_lb=800")
    groups = {"0.weight_kg": 1200, "1.weight_kg": 740, "2.weight_kg": 700, "3.weight_kg": 250}
    groups |= {"2.purpose": "breeding", "3.purpose": "growth"}
    names = ["Finishers", "Growers", "Replacements", "Calves"]
    post(owner, "/farms/2/targets", **target_form(owner, 2), **groups, group=names)
    empty.settle()


def listed(client, name, query=""):
    """The places in HERD of the animals that the page and all three exports agree on."""
    page, eids, table, book = (
        client.get(f"/farms/2/lists/{name}{end}?{query}").raise_for_status()
        for end in ("", "/export.txt", "/export.csv", "/export.xlsx")
    )
    sheet = zipfile.ZipFile(io.BytesIO(book.content)).read("xl/worksheets/sheet1.xml").decode()
    found = {
        tuple(re.findall(r"9820{10}(\d\d)", text))
        for text in (page.text, eids.text, table.text.replace(" ", ""), sheet)
    }
    assert len(found) == 1
    return [int(place) for place in found.pop()]


@pytest.mark.parametrize(
    ("name", "query", "places"),
    [
        ("ready", "", [1, 2, 3, 4, 7]),
        ("ready", "group=Finishers", [1]),
        ("ready", "group=Replacements", []),
        ("ready", "at=900", [0, 1, 4, 7, 9]),
        ("ready", "at=500&unit=kg", [0, 1]),
        ("breeding", "", [6, 7, 8, 9]),
        ("breeding", "group=Growers", []),
        ("breeding", "at=760", [3, 6, 7, 9]),
    ],
)
@pytest.mark.usefixtures("dale")
def test_each_animal_is_listed_by_its_own_target(owner, name, query, places):
    assert listed(owner, name, query) == places


@pytest.mark.usefixtures("dale")
def test_a_list_says_which_targets_it_used(owner):
    table = csv.DictReader(owner.get("/farms/2/lists/ready/export.csv").text.splitlines())
    assert [float(row["target_lb"]) for row in table] == [1200, 740, 740, 900, 900]
    page = owner.get("/farms/2/lists/ready").text
    assert "Finishers 1200 lb, Growers 740 lb, all others 900 lb." in " ".join(page.split())
    assert page.count(">Now<") == 5


@pytest.mark.usefixtures("dale")
def test_a_calibrated_cow_is_thin_by_her_value_however_wide_her_interval(empty, owner):
    scores = "UPDATE topline.animals SET (bcs, bcs_low, bcs_high, bcs_calibrated)"
    scores += " = (%s, %s, %s, %s) WHERE key = %s"
    cows = [
        (2.3, 1.4, 3.2, True),
        (2.3, 1.4, 3.2, False),
        (2, 1.6, 2.4, False),
        (2.6, 2, 3.2, True),
    ]
    with empty.paused("housekeeping"):
        for at, cow in enumerate(cows):
            empty.sql(scores, *cow, f"9820000000000{at:02}")
        assert listed(owner, "thin") == [0, 2]
        assert listed(owner, "thin", "at=2.75&scale=dairy") == [0, 2, 3]
    assert owner.get("/farms/2/lists/thin?at=4&scale=us_beef").status_code == 422


@pytest.mark.usefixtures("dale")
def test_limits_and_scores_are_not_carried_to_a_new_scale(empty, owner):
    empty.run("farm", "set", "Dale", "thin_score=2.25")
    empty.settle()
    with empty.paused("housekeeping"):
        empty.sql("UPDATE topline.animals SET (bcs, bcs_calibrated) = (3, true) WHERE farm_id = 2")
        said = empty.run("farm", "set", "Dale", "scale=us_beef", "fat_score=8").stdout
        assert listed(owner, "thin") == []
    assert "Cleared, since they were on dairy 1-5: thin_score." in said
    assert "SETTING=VALUE" in empty.run("farm", "set", "Dale", "sale_weight_kg", status=2).stderr
    (farm,) = empty.sql("SELECT targets FROM topline.farms WHERE name = 'Dale'")
    assert Targets(**farm["targets"]).scores == (4, 5, 6, 8)


@pytest.mark.usefixtures("dale")
def test_lists_from_incomplete_records(empty, owner):
    post(owner, "/new-farm", name="Moor", time_zone="UTC")
    file = """EID,VID,Group,Sex,DOB,Weight (kg),Date
982000000000100,,Kept,,,500,2026-03-02
982000000000101,,,,,500,2026-03-02
982000000000102,,,cow,2019-03-02,600,2026-03-02
,No EID,,steer,2019-03-02,600,2026-03-02"""
    post(owner, "/farms/3/imports", {"file": ("a.csv", file)}, confirm=1)
    targets = {"sale_weight_kg": 450, "breeding_weight_kg": 350, "0.purpose": "breeding"}
    post(owner, "/farms/3/targets", **target_form(owner, 3), **targets, group="Kept")
    empty.settle()
    ready, breeding = (f"/farms/3/lists/{name}" for name in ("ready", "breeding"))
    assert owner.get(f"{ready}/export.txt").text.split() == ["982000000000101"]
    assert owner.get(f"{breeding}/export.txt").text.split() == ["982000000000100"]
    table = csv.DictReader(owner.get(f"{ready}/export.csv").text.splitlines())
    assert [row["weighed_on"] for row in table] == ["2026-03-02"] * 2
    page = owner.get(ready).text
    assert "leaves out 1 head with no EID" in page
    assert "The weight of 2 head is over 30 days old" in page
    assert page.count('"badge warn">2 Mar') == 2
    assert "leaves out 1 head of unknown sex" in owner.get(breeding).text


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ("sale_weight_lb=900 sale_weight_kg=500", "sale_weight_kg is given twice"),
        ("sale_weight_lb=12000", "sale_weight_lb must be at most 4409.2"),
        ("sale_weight=500", "no setting 'sale_weight'; choose from unit, scale, sale_weight_kg"),
    ],
)
@pytest.mark.usefixtures("dale")
def test_the_command_names_a_bad_setting_as_it_was_typed(empty, settings, words):
    assert words in empty.run("farm", "set", "Dale", *settings.split(), status=2).stderr

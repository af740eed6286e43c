import io
import json
import re
import zipfile
from pathlib import Path

import psycopg
import pytest
from jsonschema import Draft4Validator
from referencing import Registry, Resource
from referencing.jsonschema import DRAFT4

from tests.support.browsing import signed_in
from tests.support.platform import eventually


@pytest.fixture(scope="module")
def manager(demo):
    with signed_in(demo, "manager", "--farm", "Totara Dairy", "--role", "manager") as client:
        yield client


def every_page(client, url):
    while url:
        page = client.get(url).raise_for_status().json()
        yield page
        url = page.get("view", page).get("next")


@pytest.mark.parametrize(
    "view", ["animals", "measurements", "weighings", "scores", "daily-trends", "calibrations"]
)
def test_rest_pages_hold_each_row_of_the_view_once(demo, manager, view):
    def agrees():
        items = [
            item
            for page in every_page(manager, f"/v1/farms/2/{view}?limit=25")
            for item in page["items"]
        ]
        rows = demo.sql(f"SELECT * FROM herd.{view.replace('-', '_')} WHERE farm = 'Totara Dairy'")
        return (
            len({json.dumps(item) for item in items}) == len(items) == len(rows)
            and items[0].keys() == rows[0].keys()
        )

    eventually(agrees, 30)  # passes are still arriving
    assert not manager.get(f"/v1/farms/2/{view}?updated_since=2100-01-01T00:00Z").json()["items"]
    assert manager.get(f"/v1/farms/2/{view}?cursor=nonsense").status_code == 422
    assert "/v1/farms/{farm_id}/{view}" in manager.get("/openapi.json").json()["paths"]


@pytest.mark.parametrize(
    ("events", "name"), [("weights", "Weight"), ("conformation-scores", "ConformationScore")]
)
def test_icar_events_follow_the_schemas(real, manager, events, name):
    def retrieve(uri):
        return Resource(json.loads(Path(uri.removeprefix("file://")).read_text()), DRAFT4)

    schema = {
        "$ref": (real / f"formats/icar-ade/collections/icar{name}EventCollection.json").as_uri()
    }
    validator = Draft4Validator(schema, registry=Registry(retrieve=retrieve))
    pages = list(every_page(manager, url := f"/locations/topline.farm/2/{events}?limit=60"))
    for page in pages:
        validator.validate(page)
    event = pages[0]["member"][0]
    assert len(pages) > 1
    assert not validator.is_valid({"member": [event | {"animal": {}}]})
    assert event["remark"].startswith("SIMULATED")
    if events == "weights":
        assert event["weight"]["method"] == "Imaged"
    else:
        assert event["score"] == pytest.approx(
            2 * float(re.search(r"([\d.]+) on dairy", event["remark"])[1]) - 1
        )
    assert not manager.get(f"{url}&meta-modified-from=2100-01-01T00:00:00Z").json()["member"]


def test_users_text_stays_text(demo, manager):
    records = (
        'EID,VID,Group\n999000002000001,<script>,"=1+1"\n999000002000002,=1+1,{=2+2}\n,<b>/../x,'
    )
    manager.post(
        "/farms/2/imports",
        data={"csrf": manager.csrf, "confirm": 1},
        files={"file": ("<script>.csv", records)},
    )
    demo.settle()
    for path in (
        "",
        "/animals/999000002000001",
        "/lists/all",
        "/passages",
        "/calibration",
        "/settings",
        "?search=<script>",
        "/animals/V%3CB%3E%2F..%2FX",
    ):
        text = manager.get(f"/farms/2{path}").raise_for_status().text.lower()
        assert "<script" not in text
        assert "<b>" not in text
    assert "&lt;SCRIPT&gt;" in manager.get("/farms/2").text
    assert "999 000002000002,'=1+1," in manager.get("/farms/2/lists/all/export.csv").text
    sheet = zipfile.ZipFile(io.BytesIO(manager.get("/farms/2/lists/all/export.xlsx").content)).read(
        "xl/worksheets/sheet1.xml"
    )
    assert b"<t>=1+1</t>" in sheet
    assert b"<f" not in sheet
    assert manager.get("/farms/2?search=%00").status_code == 422


def test_the_manual_s_example_queries_run_as_an_analyst(demo):
    manual = (Path(__file__).parents[2] / "docs/data.md").read_text()
    queries = re.findall(r"```sql\n(.*?)```", manual, re.DOTALL)
    assert len(queries) >= 3
    with psycopg.connect(
        demo.run("analyst", "add", "reader", "--farm", "Sandhills Beef").stdout.strip()
    ) as analyst:
        for query in queries:
            assert analyst.execute(query).description

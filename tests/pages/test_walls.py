"""Sandhills Beef is farm 1. Its neighbour, Totara Dairy, must learn nothing of it."""

import re

import httpx
import psycopg
import pytest

from tests.support.browsing import signed_in, try_signing_in
from topline_api import icar, rest
from topline_api.app import PAGES

SECRETS = "Sandhills", "999000001", "999 000001", "Finishers"
VIEWS = "animals measurements withdrawn weighings scores daily-trends calibrations"


@pytest.fixture(scope="module")
def routes(demo):
    """Every method and address that there is, filled in with farm 1's own things."""
    first = lambda query: next(iter(demo.sql(query)[0].values()))  # noqa: E731
    demo.sql(
        "INSERT INTO topline.photos (id, farm_id, animal, jpeg) VALUES ('one', 1, 'x', 'Sandhills')"
    )
    parts = {
        "farm_id": ["{farm}"],
        "clip_id": [first("SELECT id FROM topline.passages WHERE farm_id = 1 AND refusal IS NULL")],
        "token": ["unknown"],
        "key": ["999000001000003"],
        "photo_id": ["one"],
        "number": ["1"],
        "name": ["all", "ready", "breeding", "thin", "losing"],
        "kind": ["csv", "xlsx", "txt"],
        "view": VIEWS.split(),
        "scheme": ["topline.farm"],
        "events": ["weights", "conformation-scores"],
    }
    found = []
    for route in (route for module in (*PAGES, rest, icar) for route in module.router.routes):
        paths = [route.path_format]
        for name in re.findall(r"{(\w+)}", route.path_format):
            paths = [path.replace(f"{{{name}}}", value) for path in paths for value in parts[name]]
        found += [(method, path) for method in route.methods for path in paths]
    return [each for each in found if not each[1].startswith(("/sign-", "/invitations/"))]


def call(client, method, path, **form):
    return client.request(
        method, path, data={"csrf": client.csrf} | form if method == "POST" else None
    )


def test_the_farm_s_own_viewer_reads_everything_and_changes_nothing(demo, routes):
    with signed_in(demo, "viewer", "--farm", "Sandhills Beef") as viewer:
        for method, path in (each for each in routes if "{farm}" in each[1]):
            expected = (
                403 if method == "POST" or "settings" in path else 404 if "regions" in path else 200
            )
            assert call(viewer, method, path.format(farm=1)).status_code == expected, path
        assert viewer.get("/new-farm").status_code == 403


def test_another_farm_s_administrator_gets_nothing(demo, routes):
    state = """SELECT (SELECT count(*) FROM topline.imports WHERE undone_at IS NOT NULL) AS undone,
        (SELECT count(*) FROM topline.passages WHERE excluded) AS excluded,
        (SELECT count(*) FROM topline.activations WHERE farm_id = 1) AS switched"""
    before = demo.sql(state)
    with signed_in(
        demo, "neighbour", "--farm", "Totara Dairy", "--role", "administrator"
    ) as neighbour:
        for method, path in routes:
            if "{farm}" in path:
                assert call(neighbour, method, path.format(farm=1)).status_code == 404, path
            # Nor through their own farm's door, with the other farm's passage, animal or number.
            response = call(neighbour, method, path.format(farm=2), action="exclude")
            assert response.status_code < 500, path
            assert not any(word in response.text for word in SECRETS), path
            if "passages/" in path or "photos/" in path or "animals/" in path:
                assert response.status_code == 404, path
        move = "EID,Date,To farm\n999000002000001,2026-03-14,Sandhills Beef"
        moved = neighbour.post(
            "/farms/2/imports",
            data={"csrf": neighbour.csrf, "confirm": 1},
            files={"file": ("a.csv", move)},
        )
        assert "is not another farm of yours" in moved.text
    assert demo.sql(state) == before


def test_a_stranger_gets_nothing_and_no_form_works_without_its_token(demo, routes):
    with (
        httpx.Client(base_url=demo.addresses["api_url"]) as stranger,
        signed_in(demo, "boss", "--owner") as owner,
    ):
        for method, path in ((method, path.format(farm=1)) for method, path in routes):
            assert stranger.request(method, path).status_code in (303, 401), path
            if method == "POST":
                assert call(owner, method, path, csrf="0" * 64).status_code == 403, path
        assert (
            stranger.post("/sign-in", data={"name": "demo", "password": demo.password}).status_code
            == 403
        )
        session = {"Authorization": f"Bearer {owner.cookies['topline_session']}"}
        assert stranger.get("/v1/farms", headers=session).status_code == 401
        call(owner, "POST", "/account/tokens", name="tests", revoke=1)
        assert owner.get("/v1/farms").status_code == 401
        call(owner, "POST", "/sign-out")
        assert owner.get("/").status_code == 303


def test_guessing_a_password_is_cut_short(demo):
    password = demo.run("user", "add", "guessed", "--owner").stdout.split()[-1]
    with httpx.Client(base_url=demo.addresses["api_url"]) as client:
        statuses = [
            try_signing_in(client, "guessed", each).status_code for each in ["no"] * 10 + [password]
        ]
    assert statuses == [401] * 10 + [429]


def test_an_analyst_sees_one_farm_in_every_view_and_can_do_nothing_else(demo):
    demo.sql("UPDATE topline.passages SET excluded = true WHERE eid IS NULL AND refusal IS NULL")
    url = demo.run("analyst", "add", "ana", "--farm", "Totara Dairy").stdout.strip()
    views = demo.sql(
        "SELECT viewname, obj_description(('herd.' || viewname)::regclass) AS about"
        " FROM pg_views WHERE schemaname = 'herd'"
    )
    with psycopg.connect(url, autocommit=True) as analyst:
        for view in views:
            assert view["about"]
            assert analyst.execute(f"SELECT DISTINCT farm FROM {view['viewname']}").fetchall() == [
                ("Totara Dairy",)
            ]
        for statement in (
            "SELECT * FROM topline.passages",
            "SELECT * FROM topline.users",
            "CREATE TABLE herd.mine ()",
            "SET ROLE topline_grafana",
        ):
            with pytest.raises(psycopg.errors.InsufficientPrivilege):
                analyst.execute(statement)
        analyst.execute("SET ROLE topline_analyst")
        assert not analyst.execute("SELECT FROM herd.measurements").rowcount
    assert (
        "another role"
        in demo.run("analyst", "add", "topline", "--farm", "Totara Dairy", status=2).stderr
    )
    demo.run("analyst", "remove", "ana")
    with pytest.raises(psycopg.OperationalError):
        psycopg.connect(url)

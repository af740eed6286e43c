"""Joining and leaving farms. In the demo, Sandhills Beef is farm 1 and Totara Dairy is farm 2."""

import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx
import psycopg
import pytest
import yoyo

from tests.support.browsing import csrf_of, signed_in, try_signing_in
from topline_db import farms, migrate, users
from topline_db.database import Database

PASSWORD = "a long enough password"


@pytest.fixture(scope="module")
def inviter(demo):
    with signed_in(demo, "inviter", "--farm", "Totara Dairy", "--role", "administrator") as client:
        yield client


@pytest.fixture
def browser(demo):
    """Opens browsers that have no session. The tries that they use are not left to later tests."""
    with ExitStack() as stack:
        yield lambda: stack.enter_context(httpx.Client(base_url=demo.addresses["api_url"]))
    demo.sql("DELETE FROM topline.sign_ins")


def post(client, path, **form):
    return client.post(path, data={"csrf": client.csrf} | form)


def invite(client, name, role="viewer", farm=2):
    page = post(client, f"/farms/{farm}/users", name=name, role=role)
    return re.search(r"<pre>(.+)</pre>", page.text)[1]


def accept(client, link, name, password=PASSWORD, new=1):
    form = {"csrf": csrf_of(client.get("/sign-in")), "name": name, "password": password, "new": new}
    return client.post(link, data=form)


def join(client, link, name):
    """The client of a new user, with a session and an API token."""
    assert accept(client, link, name).status_code == 303
    client.csrf = csrf_of(client.get("/account"))
    made = post(client, "/account/tokens", name="tests")
    client.headers["Authorization"] = f"Bearer {re.search(r'<pre>(.+)</pre>', made.text)[1]}"
    assert statuses(client) == (200, 200)
    return client


def statuses(client):
    return client.get("/").status_code, client.get("/v1/farms").status_code


def farms_of(client):
    return [farm["id"] for farm in client.get("/v1/farms").json()]


def test_a_name_from_another_farm_joins_only_by_the_link_and_its_password(demo, inviter, browser):
    with signed_in(demo, "sam", "--farm", "Sandhills Beef") as sam:
        link = invite(inviter, "Sam")
        assert link.rpartition("/")[2] not in str(demo.sql("SELECT * FROM topline.invitations"))
        assert accept(browser(), link, "SAM").status_code == 409
        assert accept(browser(), link, "sam", new="").status_code == 401
        assert accept(browser(), link, "Sam Two", "short").status_code == 422
        assert browser().post(link, data={"name": "Sam Two", "new": 1}).status_code == 403
        known, unknown = (post(inviter, "/farms/2/users", name=name) for name in ("sam", "nobody"))
        assert (known.status_code, known.text) == (unknown.status_code, unknown.text)
        assert farms_of(sam) == [1]

        other_sam = join(browser(), link, "Sam Two")
        assert (farms_of(sam), farms_of(other_sam)) == ([1], [2])
        assert other_sam.get("/farms/2/settings").status_code == 403

        password = demo.run("user", "reset", "sam").stdout.split()[-1]
        assert statuses(sam) == (303, 401)
        assert accept(sam, invite(inviter, "Sam", "manager"), "sam", password, "").is_redirect
        assert sam.get("/farms/2/settings").status_code == 200
        post(inviter, "/farms/2/users", name="sam")
        assert [sam.get(f"/farms/{farm}").status_code for farm in (1, 2)] == [200, 404]


def test_a_link_admits_one_person(demo, inviter, browser):
    link, names = invite(inviter, "twin"), [f"twin {number}" for number in range(4)]
    with ThreadPoolExecutor(4) as pool:
        answers = pool.map(accept, [browser() for _ in names], [link] * 4, names)
        assert sorted(answer.status_code for answer in answers) == [303, 404, 404, 404]
    assert len(demo.sql("SELECT FROM topline.users WHERE starts_with(name, 'twin')")) == 1
    assert browser().get(link).status_code == 404


@pytest.mark.parametrize(
    "end", ["expired", "cancelled", "replaced", "demoted", "removed", "new password"]
)
def test_a_link_ends(demo, inviter, browser, end):
    deputy = join(browser(), invite(inviter, end, "administrator"), end)
    link = invite(deputy, "guest")
    assert browser().get(link).status_code == 200
    match end:
        case "expired":
            demo.sql("UPDATE topline.invitations SET expires_at = expires_at - interval '7 days'")
        case "cancelled":
            post(inviter, "/farms/2/invitations", name="guest")
        case "replaced":
            invite(inviter, "Guest")
        case "demoted":
            for role in ("manager", "administrator"):
                post(inviter, "/farms/2/users", name=end, role=role)
        case "removed":
            post(inviter, "/farms/2/users", name=end)
        case "new password":
            post(deputy, "/account/password", old=PASSWORD, new=PASSWORD[::-1])
            assert statuses(deputy) == (303, 401)
    assert accept(browser(), link, "guest").status_code == 404


def test_removing_the_last_farm_closes_the_account_for_good(demo, inviter, browser):
    leaver = join(browser(), invite(inviter, "leaver"), "leaver")
    post(inviter, "/farms/2/users", name="leaver")
    assert statuses(leaver) == (303, 401)
    assert try_signing_in(browser(), "leaver", PASSWORD).status_code == 401
    assert "Password for" in demo.run("user", "add", "leaver", "--farm", "Totara Dairy").stdout
    assert statuses(leaver) == (303, 401)
    assert try_signing_in(browser(), "leaver", PASSWORD).status_code == 401


def test_the_command_says_when_it_attaches_an_existing_account(demo, inviter, browser):
    kim = join(browser(), invite(inviter, "kim", "manager"), "kim")
    said = demo.run("user", "add", "Kim", "--farm", "Sandhills Beef").stdout
    assert "existing account" in said
    assert "Before: manager of Totara Dairy." in said
    assert "Now: viewer of Sandhills Beef, manager of Totara Dairy." in said
    demo.run("user", "remove", "kim", "--farm", "Sandhills Beef")
    assert farms_of(kim) == [2]


def test_an_upgrade_closes_accounts_with_no_farm_and_gives_group_weights_a_purpose(demo):
    with psycopg.connect(demo.addresses["database_url"], autocommit=True) as server:
        server.execute("CREATE DATABASE before_invitations")
    url = demo.addresses["database_url"].removesuffix("postgres") + "before_invitations"
    with psycopg.connect(url, autocommit=True) as old:
        old.execute("CREATE SCHEMA topline_migrations")
        with yoyo.get_backend(migrate._for_yoyo(url)) as backend:
            backend.apply_migrations(yoyo.read_migrations(str(migrate._MIGRATIONS))[:7])
        old.execute("""
            INSERT INTO topline.farms (name, time_zone, targets) VALUES ('Hill', 'UTC', '{
                "sale_weight_kg": 550, "mature_weight_kg": 600, "breeding_weight_kg": null,
                "groups": {"Steers": {"weight_kg": 340}, "Replacements": {"weight_kg": 340},
                    "Finishers": {"weight_kg": 500}, "Calves": {"weight_kg": 100},
                    "Cows": {"weight_kg": null}}
            }'), ('Dale', 'UTC', '{}'), ('Glen', 'UTC', '{"groups": {}}');
            INSERT INTO topline.animals (farm_id, key, group_name, sex)
            VALUES (1, 'a', 'Steers', 'male'), (1, 'b', 'Replacements', 'female');
            INSERT INTO topline.users (name, password_hash, owner)
            VALUES ('viewer', '', false), ('owner', '', true), ('leaver', '', false);
            INSERT INTO topline.roles VALUES (1, 1, 'viewer');
            INSERT INTO topline.tokens (sha256, user_id, name, expires_at)
            SELECT sha256(name::bytea), id, 'api', 'infinity' FROM topline.users;
        """)
        migrate.migrate(url)
        assert old.execute("SELECT user_id FROM topline.tokens ORDER BY 1").fetchall() == [
            (1,),
            (2,),
        ]
    database = Database(url)
    with database.transaction() as db:
        assert users.add(db, "leaver", owner=True)
        names = "viewer", "owner", "leaver"
        assert [bool(users.holding(db, name, False)) for name in names] == [True, True, False]
        groups = {farm.name: farm.targets.groups for farm in farms.everyone(db)}
    database.close()
    assert groups["Dale"] == groups["Glen"] == {}
    assert {name: (each.weight_kg, each.purpose) for name, each in groups["Hill"].items()} == {
        "Steers": (340, "sale"),
        "Replacements": (340, "breeding"),
        "Finishers": (500, "sale"),
        "Calves": (100, "growth"),
        "Cows": (None, "sale"),
    }


def test_repeating_a_step_ends_no_token_or_link_unannounced(demo, inviter, browser):
    user = join(browser(), invite(inviter, "again"), "again")
    assert post(user, "/account/tokens", name="tests ").status_code == 409
    assert statuses(user) == (200, 200)
    assert "has ended" in demo.run("user", "token", "again", "--label", "tests").stderr
    pages = [post(inviter, "/farms/2/users", name="twice", role="viewer").text for _ in range(2)]
    assert ["no longer works" in page for page in pages] == [False, True]


def test_a_farm_s_only_administrator_cannot_step_down(demo, inviter, browser):
    roles = demo.sql(
        "SELECT user_id FROM topline.roles WHERE (farm_id, role) = (2, 'administrator')"
    )
    others = [row["user_id"] for row in roles]
    set_role = "UPDATE topline.roles SET role = %s WHERE farm_id = 2 AND user_id = ANY(%s)"
    only = join(browser(), invite(inviter, "only", "administrator"), "only")
    demo.sql(set_role, "manager", others)
    try:
        for role in ("", "viewer"):
            assert post(only, "/farms/2/users", name="Only", role=role).status_code == 409
    finally:
        demo.sql(set_role, "administrator", others)
    assert post(only, "/farms/2/users", name="only").is_redirect
    assert statuses(only) == (303, 401)


def test_the_commands_change_only_the_rights_that_they_name(demo, inviter, browser):
    join(browser(), invite(inviter, "lee", "manager"), "lee")
    said = demo.run("user", "add", "lee", "--farm", "Totara Dairy").stdout
    assert "Now: manager of Totara Dairy." in said
    said = demo.run("user", "remove", "lee", "--farm", "Sandhills Beef").stdout
    assert "Nothing was removed" in said


def test_a_reset_lets_in_someone_who_had_used_up_their_tries(demo, inviter, browser):
    join(browser(), invite(inviter, "Forgetful"), "Forgetful")
    tries = "SELECT 'forgetful', '127.0.0.1', now() FROM generate_series(1, 10)"
    demo.sql(f"INSERT INTO topline.sign_ins {tries}")
    assert try_signing_in(browser(), "forgetful", PASSWORD).status_code == 429
    password = demo.run("user", "reset", "forgetful").stdout.split()[-1]
    assert try_signing_in(browser(), "forgetful", password).status_code == 303

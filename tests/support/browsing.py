import re
from contextlib import contextmanager

import httpx


def csrf_of(response):
    return re.search(r'name="csrf" value="(\w+)"', response.text)[1]


def try_signing_in(client, name, password):
    form = {"csrf": csrf_of(client.get("/sign-in")), "name": name, "password": password}
    return client.post("/sign-in", data=form)


@contextmanager
def signed_in(platform, name, *rights):
    """A new user's client, with their session, CSRF token and API token."""
    password = platform.run("user", "add", name, *rights).stdout.split()[-1]
    with httpx.Client(base_url=platform.addresses["api_url"], timeout=120) as client:
        assert try_signing_in(client, name, password).status_code == 303
        client.csrf = csrf_of(client.get("/account"))
        made = client.post("/account/tokens", data={"csrf": client.csrf, "name": "tests"})
        client.headers["Authorization"] = f"Bearer {re.search(r'<pre>(.+)</pre>', made.text)[1]}"
        yield client

import re
import subprocess

import httpx
import psycopg
import pytest

from tests.support.compose import ROOT, Containers, make_secrets, resolved, tool
from tests.support.platform import eventually

BASE, GPU = "docker-compose.yml", "docker-compose.gpu.yml"
PRIVATE, REMOTE = "docker-compose.private.yml", "docker-compose.remote.yml"


@pytest.fixture
def secrets(tmp_path):
    return make_secrets(tmp_path)


@pytest.mark.parametrize("files", [[BASE], [BASE, GPU], [BASE, PRIVATE], [REMOTE, GPU]], ids=str)
def test_services_are_pinned_checked_and_not_root(secrets, files):
    for name, service in resolved(secrets, *files).items():
        assert "build" in service or re.search(r":v?\d+\.\d+", service["image"]), name
        assert service["user"] not in ("root", "0"), name
        assert "healthcheck" in service or name in ("migrate", "models"), name
        assert "container_name" not in service, "it could not be scaled"


def test_only_the_api_and_grafana_are_published_and_no_password_is_a_default(secrets, tmp_path):
    services = resolved(secrets, BASE)
    published = {
        name: each["ports"][0].get("host_ip") for name, each in services.items() if "ports" in each
    }
    assert published == {"api": None, "grafana": "127.0.0.1"}
    assert secrets.stat().st_mode & 0o077 == 0
    (tmp_path / "empty").touch()
    with pytest.raises(subprocess.CalledProcessError):
        resolved(tmp_path / "empty", BASE)


def test_the_dockerfiles():
    files = list(ROOT.glob("*/Dockerfile"))
    assert len(files) == 5
    subprocess.run([tool("hadolint"), *files], check=True)


def test_the_services_run_as_written_with_a_worker_that_shares_no_folder(secrets, tmp_path):
    services = resolved(secrets, BASE, PRIVATE)
    services["remote"] = resolved(secrets, REMOTE)["measure"]
    assert "volumes" not in services["remote"]
    with Containers(tmp_path) as containers:

        def start(*names):
            for name in names:
                containers.start(name, services[name])
            for name in names:
                containers.wait_until_healthy(name, services[name])

        def topline(*arguments):
            assert (
                containers.popen("migrate", services["migrate"], ["topline", *arguments]).wait()
                == 0
            )

        start("s3", "postgres", "redis", "triton", "prometheus", "alertmanager")
        topline(*services["migrate"]["command"][1:])
        start("api", "remote", "estimate", "calibrate", "housekeeping", "monitor")
        start("farm")

        password = services["grafana"]["environment"]["TOPLINE_GRAFANA_DATABASE_PASSWORD"]
        url = containers.localised(f"postgresql://topline_grafana:{password}@postgres:5432/topline")
        with psycopg.connect(url, autocommit=True) as grafana:
            query = "SELECT passage_id FROM herd.measurements WHERE simulated"
            (clip_id,) = eventually(lambda: grafana.execute(query).fetchone(), patience_s=400)
        topline("passage", "fetch", clip_id, "--out", "fetched")
        assert len(list(tmp_path.glob(f"migrate/tmp/fetched/{clip_id}.*"))) == 2
        assert not list((tmp_path / "volumes/clips").iterdir())
        anonymous = httpx.get(
            containers.localised(f"http://s3:8333/clips/{clip_id[:2]}/{clip_id}.jpg")
        )
        assert anonymous.status_code == 403

        start("measure")
        prometheus = containers.localised("http://127.0.0.1:9090/api/v1")
        targets = lambda: httpx.get(f"{prometheus}/targets").json()["data"]["activeTargets"]  # noqa: E731
        eventually(lambda: [target["health"] for target in targets()] == ["up", "up"])
        assert httpx.get(f"{prometheus}/alertmanagers").json()["data"]["activeAlertmanagers"]
    stopped = {
        name: containers.processes[name].returncode
        for name in ("measure", "remote", "farm", "monitor")
    }
    assert set(stopped.values()) == {0}, stopped

import os
from contextlib import ExitStack
from pathlib import Path

os.environ.setdefault("OMP_NUM_THREADS", "1")

import pytest
from hypothesis import settings

from tests.support.demo import running_demo
from tests.support.platform import Platform
from topline.inference.models import LocalModels

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")

# No test may reach a platform of the developer's own. The real data's folder stays, for xdist.
REAL_DATA = os.environ.get("TOPLINE_REAL_DATA")
for name in [name for name in os.environ if name.startswith("TOPLINE_")]:
    if name != "TOPLINE_REAL_DATA":
        del os.environ[name]

DEMO = ExitStack()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share a running platform go to one process, in their order."""
    for item in items:
        group = "demo" if "demo" in item.fixturenames else item.path.stem
        item.add_marker(pytest.mark.xdist_group(group))
    items.sort(key=lambda item: "demo" not in item.fixturenames)


@pytest.hookimpl(trylast=True)
def pytest_runtest_teardown(nextitem):
    """The demo's simulated camera keeps half a core busy, so it stops after its last test."""
    if nextitem is None or "demo" not in nextitem.fixturenames:
        DEMO.close()


@pytest.fixture(autouse=True)
def empty_home(tmp_path, monkeypatch):
    monkeypatch.setenv("TOPLINE_HOME", str(tmp_path / "home"))


@pytest.fixture(scope="session")
def real():
    if not REAL_DATA:
        pytest.skip("TOPLINE_REAL_DATA does not name the folder of real frames")
    return Path(REAL_DATA)


@pytest.fixture(scope="session")
def models():
    return LocalModels()


@pytest.fixture(scope="module")
def platform(tmp_path_factory):
    with Platform(tmp_path_factory.mktemp("a home's 100%")).running() as running:
        yield running


@pytest.fixture(scope="session")
def demo():
    """The real demo, once its history is complete."""
    return DEMO.enter_context(running_demo())

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.commands import measure, topline
from tests.support.platform import Platform
from tests.support.scenes import save_frames, walking_cow

ROOT = Path(__file__).parents[2]
UV = Path(sys.executable).with_name("uv")


def run(*command, cwd):
    subprocess.run(command, cwd=cwd, check=True, capture_output=True)


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree as a git repository of its own, so that uncommitted work is tested."""
    copy = tmp_path_factory.mktemp("source")
    listing = ["git", "ls-files", "--cached", "--others", "--exclude-standard", "-z"]
    for name in map(os.fsdecode, subprocess.check_output(listing, cwd=ROOT).split(b"\0")):
        if (ROOT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
    run("git", "init", cwd=copy)
    run("git", "add", ".", cwd=copy)
    run("git", "-c", "user.name=test", "-c", "user.email=test@localhost", "commit", "-m.", cwd=copy)
    return copy


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_a_clean_install_without_torch_measures_and_runs_the_platform(repository, tmp_path, way):
    source = f"git+{repository.as_uri()}"
    if way == "wheel":
        run(UV, "build", "--out-dir", tmp_path, cwd=repository)
        (source,) = tmp_path.glob("*.whl")
    run(UV, "venv", "--python", sys.executable, cwd=tmp_path)
    pinned = "--constraint", ROOT / "constraints.txt"
    run(UV, "pip", "install", "--python", ".venv", *pinned, source, cwd=tmp_path)
    assert not list(tmp_path.glob(".venv/lib/*/site-packages/torch*"))

    program, folder = (
        tmp_path / ".venv/bin/topline",
        save_frames(tmp_path / "w", walking_cow().depth),
    )
    (line,) = measure(folder, "--camera", "d435", program=program, cwd=tmp_path)
    with Platform(tmp_path / "home", program).running() as platform:
        platform.run("send", folder, "--camera", "d435", "--farm", "Hill", "--wait", cwd=tmp_path)
        assert platform.sql("SELECT weight_kg FROM herd.measurements") == [
            {"weight_kg": line["weight_kg"]}
        ]
        if way == "wheel":  # an update of the code restarts a running platform
            before = platform.pid("api")
            (source,) = tmp_path.glob(".venv/lib/*/site-packages/topline_db/migrate.py")
            updated = source.read_text() + "\n"
            source.unlink()  # it may be a hard link into uv's cache
            source.write_text(updated)
            platform.up()
            assert platform.pid("api") != before
    (tmp_path / "a.bag").write_text("bag")
    assert '".[camera]"' in topline("measure", tmp_path / "a.bag", program=program, status=2).stderr
    assert (
        '".[train]"'
        in topline("build", "segmenter", "--out", "x", program=program, status=2).stderr
    )

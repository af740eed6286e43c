"""Where are the models? The shipped ones beside this package, and those added in the home."""

import os
import shutil
from pathlib import Path

SHIPPED = Path(__file__).resolve().parents[2] / "triton_models"
"""A Triton repository, in a checkout and in the wheel."""


def added() -> Path:
    """A second Triton repository. No model is in both."""
    home = Path(os.environ.get("TOPLINE_HOME") or "~/.topline").expanduser()
    return Path(os.environ.get("TOPLINE_MODELS") or home / "models").resolve()


def newest(name: str, *repositories: Path) -> Path | None:
    files = [file for each in repositories for file in each.glob(f"{name}/[0-9]*/model.onnx")]
    return max(files, key=lambda file: int(file.parent.name), default=None)


def names(*repositories: Path) -> set[str]:
    return {
        file.parts[-3] for each in repositories for file in each.glob("[!.]*/[0-9]*/model.onnx")
    }


def add(source: Path, name: str) -> str:
    """Copies a model's newest version in as the next version of `name`, and gives that."""
    file, known = newest(source.name, source.parent), newest(name, added())
    assert file is not None
    removed = added() / f".{name}.removed"
    version = 1 + int(
        known.parent.name if known else removed.read_text() if removed.exists() else 0
    )
    folder, unfinished = added() / name, added() / ".unfinished"
    config = (source / "config.pbtxt").read_text().replace(f'"{source.name}"', f'"{name}"', 1)
    try:
        shutil.copytree(file.parent, unfinished / str(version), dirs_exist_ok=True)
        (unfinished / "config.pbtxt").write_text(config)
        if known:
            (unfinished / str(version)).rename(folder / str(version))
        else:
            unfinished.rename(folder)
    finally:  # Triton will not start beside a folder that it cannot load
        shutil.rmtree(unfinished, ignore_errors=True)
    return f"{name}/{version}"


def remove(name: str) -> None:
    """Remove a model and note its version, which calibrations name and no later model may have."""
    if file := newest(name, added()):
        (added() / f".{name}.removed").write_text(file.parent.name)
    shutil.rmtree(added() / name)


def changed(*repositories: Path) -> tuple[int, ...]:
    """Differs as soon as a model has been added to one of them, or removed."""
    return tuple(each.stat().st_mtime_ns for each in repositories if each.exists())

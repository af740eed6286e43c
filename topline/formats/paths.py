"""Which reader does a path need? By its suffix; a folder is its depth files in their order."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

from topline.errors import BadInputError
from topline.formats import grids, realsense, viewer
from topline.formats.frame import Frame, NotDepthError

RECORDINGS = ".bag", ".db3"
# Where one frame was saved in several of these, the first is read.
_READERS: dict[str, Callable[[Path], Iterator[Frame]]] = {
    ".raw": viewer.read_raw,
    ".csv": grids.read_csv,
    ".npy": grids.read_npy,
    ".png": grids.read_image,
    ".tif": grids.read_image,
    ".tiff": grids.read_image,
}


def read_frames(path: Path, colour: bool = False) -> Iterator[Frame]:
    """One at a time, so that a long recording is never in memory."""
    suffix = path.suffix.lower()
    if path.is_dir():
        return _read_folder(path)
    check_file(path)
    if suffix in RECORDINGS:
        return realsense.read_recording(path, colour)
    if suffix not in _READERS:
        known = ", ".join([".clip", *RECORDINGS, *_READERS])
        raise BadInputError(
            f"not a kind of depth file that Topline reads; use {known}, a cloud or a folder"
        )
    return _READERS[suffix](path)


def check_file(path: Path) -> None:
    if not path.is_file():
        raise BadInputError("no such file or folder; check the path")
    if path.stat().st_size == 0:
        raise BadInputError("the file is empty; copy or export it again")


def frame_files(folder: Path) -> list[Path]:
    """One file for each frame, with frame 9 before frame 10."""
    files = [
        file
        for suffix in reversed(_READERS)
        for file in folder.iterdir()
        if file.suffix.lower() == suffix and not re.search(r"^\.|_metadata", file.name)
    ]
    # Exports name their streams, and an infrared frame may have 16 bits too.
    files = [file for file in files if "depth" in file.name.lower()] or files

    def number_order(file: Path) -> list[str | float]:
        parts = re.split(r"(\d+(?:\.\d+)?)", file.stem)
        return [float(part) if at % 2 else part for at, part in enumerate(parts)]

    return sorted({file.stem: file for file in files}.values(), key=number_order)


def _read_folder(folder: Path) -> Iterator[Frame]:
    found = False
    for file in frame_files(folder):
        try:
            for frame in read_frames(file):
                found = True
                yield frame
        except NotDepthError:
            continue
        except BadInputError as error:
            raise BadInputError(f"{file.name}: {error}") from error
    if not found:
        raise BadInputError(
            "no depth frames in this folder (false-colour pictures are not depth); "
            "give a folder of CSV, .raw, .npy or 16-bit PNG or TIFF frames"
        )

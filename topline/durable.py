"""How is a file written so that a crash or power cut leaves all of it or none?"""

import os
import tempfile
from pathlib import Path

PARTIAL = ".partial"
"""The suffix of a file that was being written."""


def write(path: Path, data: bytes) -> None:
    """The file is readable by its owner alone."""
    path.parent.mkdir(parents=True, exist_ok=True)
    handle, partial = tempfile.mkstemp(PARTIAL, dir=path.parent)
    try:
        with os.fdopen(handle, "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(handle)
        Path(partial).replace(path)
    finally:
        Path(partial).unlink(missing_ok=True)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)

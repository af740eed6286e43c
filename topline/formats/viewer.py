"""How is a RealSense Viewer snapshot read? Bare 16-bit pixels, described by a CSV beside them."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from topline.camera import Intrinsics
from topline.clips.footage import check_size
from topline.errors import BadInputError
from topline.formats.frame import Frame, NotDepthError


def read_raw(path: Path) -> Iterator[Frame]:
    metadata = path.with_name(f"{path.stem}_metadata.csv")
    if not metadata.is_file():
        raise BadInputError(f"a .raw frame does not say its size; put {metadata.name} beside it")
    with metadata.open(encoding="utf-8-sig", errors="replace") as file:
        text = file.read(100_000).replace('"', "").lower()
    fields = dict(
        re.findall(r"^ *([^,;\t\n]+?) *[,;\t] *([^;\t\n]*?)[,;\t ]*$", text, re.MULTILINE)
    )

    def number(name: str) -> float:
        if not re.fullmatch(r"\d{1,15}([.,]\d+)?", fields.get(name, "")):
            raise BadInputError(
                f"{metadata.name} has no number for {name!r}; save the snapshot again"
            )
        return float(fields[name].replace(",", "."))

    if fields.get("format", "z16") != "z16":
        raise NotDepthError(f"its format is {fields['format']!r}, not Z16; use the Depth snapshot")
    width, height = int(number("resolution x")), int(number("resolution y"))
    check_size(1, height, width)
    if (size := path.stat().st_size) != 2 * width * height:
        raise BadInputError(
            f"{size:,} bytes where {width}x{height} takes {2 * width * height:,}; copy it again"
        )
    lens = Intrinsics(*map(number, ("fx", "fy", "ppx", "ppy"))) if "fx" in fields else None
    clock_s = number("timestamp (ms)") / 1000 if "timestamp (ms)" in fields else None
    yield Frame(path.stem, np.fromfile(path, "<u2").reshape(height, width), None, lens, clock_s)

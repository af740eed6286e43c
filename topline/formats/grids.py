"""How are plain grids of depth read? 16-bit PNG and TIFF, NumPy arrays, and rs-convert's CSV."""

import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from tokenize import TokenError

import numpy as np
from PIL import Image, ImageSequence, UnidentifiedImageError

from topline.clips.footage import check_size
from topline.errors import BadInputError
from topline.formats.frame import Frame, NotDepthError, from_numbers

MAX_CSV_BYTES = 40_000_000
_DAMAGED = "truncated or damaged ({}); copy or export it again"


def read_image(path: Path) -> Iterator[Frame]:
    try:
        # Pillow only warns of a decompression bomb, and of a TIFF that stops short.
        with warnings.catch_warnings(action="error"):
            image = Image.open(path, formats=["PNG", "TIFF", "JPEG"])
            several = getattr(image, "n_frames", 1) > 1
        with image:
            for index, page in enumerate(ImageSequence.Iterator(image)):
                if not page.mode.startswith(("I", "F")):
                    raise NotDepthError(
                        "a colour, false-colour or 8-bit picture holds no depth; use the "
                        "recording, or its frames as CSV, .raw or 16-bit PNG"
                    )
                check_size(1, page.height, page.width)
                name = f"{path.stem}_{index}" if several else path.stem
                yield from_numbers(name, np.asarray(page))
    except BadInputError:
        raise
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        raise BadInputError("far too large for a depth frame; use frames as recorded") from error
    except UnidentifiedImageError as error:
        raise BadInputError(_DAMAGED.format("not a PNG or TIFF")) from error
    except (OSError, SyntaxError, ValueError, TypeError, Warning) as error:
        raise BadInputError(_DAMAGED.format(error)) from error


def read_npy(path: Path) -> Iterator[Frame]:
    try:  # numpy parses the header as Python, and lets the parser's own errors through
        array = np.lib.format.open_memmap(path, mode="r")
    except (ValueError, SyntaxError, TokenError, OverflowError, TypeError) as error:
        raise BadInputError(f"not a whole array of numbers ({error}); use numpy.save") from error
    if array.ndim == 3 and array.shape[2] in (3, 4):
        raise NotDepthError("a colour picture holds no depth; save the depth frames")
    if array.ndim == 3 and array.shape[2] > 1:
        for index in range(len(array)):
            # Mapping anew for each frame lets go of the pages that have been read.
            yield from_numbers(f"{path.stem}_{index}", np.load(path, mmap_mode="r")[index])
    else:
        yield from_numbers(path.stem, array.squeeze())


def read_csv(path: Path) -> Iterator[Frame]:
    if (size := path.stat().st_size) > MAX_CSV_BYTES:
        raise BadInputError(f"{size:,} bytes is over the {MAX_CSV_BYTES:,} of one frame's CSV")
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    if re.search(r"\d\"?[;\t]\"?\d", text[-2000:]):  # as a spreadsheet saves it, decimal commas too
        text = text.translate(str.maketrans(",;\t", ".,,"))
    rows = [row for line in text.replace('"', "").splitlines() if (row := line.rstrip(", "))]
    # A title has a few commas at most, and a row of depths one for each pixel.
    start = next((at for at, row in enumerate(rows) if row.count(",") > 50), None)
    if start is None:
        raise BadInputError("no rows of depths; export one frame as a grid of metres, in UTF-8")
    try:
        values = np.loadtxt(rows[start:], delimiter=",", ndmin=2)
    except ValueError as error:
        cause = str(error).partition(";")[0]
        raise BadInputError(_DAMAGED.format(cause)) from error
    if (np.diff(values[0]) == 1).all():
        raise BadInputError("the first row numbers the columns; save the depths alone")
    yield from_numbers(path.stem, values)

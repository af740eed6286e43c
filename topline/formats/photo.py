"""How is a photo read? Upright and shrunk, as pixels alone: its location is gone."""

import io
from pathlib import Path

import numpy as np
import PIL.Image
import pillow_heif
from PIL import ExifTags, ImageOps

from topline.arrays import Image
from topline.errors import BadInputError
from topline.formats.paths import check_file

MAX_BYTES, MAX_PIXELS, LONG_SIDE = 30_000_000, 70_000_000, 1024
_SUFFIXES = ".jpg", ".jpeg", ".heic", ".heif", ".webp"
pillow_heif.register_heif_opener()


def is_photo(path: Path) -> bool:
    """A PNG of 8 bits is one too. One of 16 is depth."""
    if path.suffix.lower() != ".png" or not path.is_file():
        return path.suffix.lower() in _SUFFIXES
    with path.open("rb") as file:
        header = file.read(25)
    return header.startswith(b"\x89PNG") and header[24:] in (b"\1", b"\2", b"\4", b"\x08")


def read_photo(path: Path) -> Image:
    check_file(path)
    with path.open("rb") as file:
        return decode_photo(file.read(MAX_BYTES + 1))


def upright_size(path: Path) -> tuple[int, int]:
    """Width and height, of a photo that has been read."""
    with PIL.Image.open(path) as image:
        on_its_side = image.getexif().get(ExifTags.Base.Orientation, 1) > 4
        return image.size[::-1] if on_its_side else image.size


def decode_photo(data: bytes) -> Image:
    too_large = BadInputError(f"a photo is at most {MAX_BYTES:,} bytes and {MAX_PIXELS:,} pixels")
    if len(data) > MAX_BYTES:
        raise too_large
    try:
        with PIL.Image.open(io.BytesIO(data), formats=["JPEG", "PNG", "HEIF", "WEBP"]) as image:
            if image.width * image.height > MAX_PIXELS:
                raise too_large
            if min(image.size) < max(32, max(image.size) / 8):
                raise BadInputError(f"{image.width}x{image.height} is too small for a photo")
            # A mask must keep its flat colours, which any blending would spoil.
            flat = image.format == "PNG" and image.getcolors(16)
            image.thumbnail((LONG_SIDE, LONG_SIDE), PIL.Image.Resampling(0 if flat else 3))
            upright = ImageOps.exif_transpose(image).convert("RGB")
    except BadInputError:
        raise
    except (PIL.Image.DecompressionBombError, PIL.Image.DecompressionBombWarning) as error:
        raise too_large from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        raise BadInputError("not a whole JPEG, PNG, HEIC or WebP photo; copy it again") from error
    return np.ascontiguousarray(np.asarray(upright)[..., ::-1])

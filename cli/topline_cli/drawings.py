"""How are masks and pictures saved? Never over each other, and never over a user's own files."""

from pathlib import Path

import PIL.Image
from PIL.PngImagePlugin import PngInfo

from topline.arrays import Image
from topline.errors import BadInputError

_MAKER = "Topline"


class Drawings:
    SUFFIXES = ".png", ".jpg", ".jpeg"

    def __init__(self) -> None:
        self._written: set[Path] = set()

    def save(self, file: Path, pixels: Image) -> None:
        if file.resolve() in self._written:
            raise BadInputError(f"{file} would be written twice; rename one or run them apart")
        # A mask has its frame's name, so the frames' own folder would lose them.
        if file.exists() and file.stat().st_size and not _ours(file):
            raise BadInputError(f"{file} exists and Topline did not draw it; use another folder")
        self._written.add(file.resolve())
        text = PngInfo()
        text.add_text("comment", _MAKER)
        image = PIL.Image.fromarray(pixels[..., ::-1] if pixels.ndim == 3 else pixels)
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
            image.save(file, pnginfo=text, comment=_MAKER, compress_level=1, quality=90)
        except OSError as error:
            raise BadInputError(f"{file} cannot be written ({error.strerror})") from error


def _ours(file: Path) -> bool:
    try:
        with PIL.Image.open(file) as image:
            return image.info.get("comment") in (_MAKER, _MAKER.encode())
    except OSError:
        return False

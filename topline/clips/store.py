"""Where are clips and their pictures kept? In a folder or bucket that fsspec can reach."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from enum import StrEnum
from pathlib import Path

from fsspec.core import url_to_fs
from fsspec.implementations.local import LocalFileSystem

from topline import durable
from topline.errors import BadInputError, UnavailableError


class Kept(StrEnum):
    """The things kept for a passage, by their suffixes."""

    CLIP = "clip"
    PICTURE = "jpg"
    SET_ASIDE = "set-aside"
    """The bytes as they arrived, which may not be a clip at all."""


class ClipStore:
    def __init__(self, url: str) -> None:
        try:
            self._files, self._root = url_to_fs(url, use_listings_cache=False)
        except (ImportError, ValueError) as error:
            raise BadInputError(f"TOPLINE_STORE_URL cannot be opened: {error}") from error

    @contextmanager
    def _path(self, clip_id: str, kept: Kept) -> Iterator[str]:
        with _outages():
            yield f"{self._root}/{clip_id[:2]}/{clip_id}.{kept}"

    def create(self) -> None:
        """Makes the folder or bucket, if it is not there."""
        with _outages():
            self._files.makedirs(self._root, exist_ok=True)

    def has(self, clip_id: str, kept: Kept) -> bool:
        with self._path(clip_id, kept) as path:
            return bool(self._files.exists(path))

    def put(self, clip_id: str, kept: Kept, data: bytes) -> None:
        """Returns once the bytes would survive a power cut."""
        with self._path(clip_id, kept) as path:
            if isinstance(self._files, LocalFileSystem):  # which does not sync its writes
                durable.write(Path(path), data)
            else:
                self._files.pipe_file(path, data)

    def get(self, clip_id: str, kept: Kept) -> bytes | None:
        with self._path(clip_id, kept) as path, suppress(FileNotFoundError):
            return bytes(self._files.cat_file(path))
        return None

    def remove(self, clip_id: str, kept: Kept) -> None:
        with self._path(clip_id, kept) as path, suppress(FileNotFoundError):
            self._files.rm_file(path)


@contextmanager
def _outages() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # each of fsspec's back ends has its own kinds
        raise UnavailableError(f"the clip store: {error}") from error

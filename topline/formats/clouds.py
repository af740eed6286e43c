"""How is a point cloud read? PCD and PLY by Open3D, with their headers checked; and XYZ text."""

import os
import re
import struct
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path

import numpy as np

from topline.arrays import Floats
from topline.errors import BadInputError, needs_extra
from topline.formats.paths import check_file

_TEXT = ".xyz", ".txt", ".pts", ".asc"
SUFFIXES = ".pcd", ".ply", *_TEXT
MAX_POINTS, MAX_BYTES = 5_000_000, 300_000_000
_DAMAGED = "truncated or damaged ({}); copy or export it again"


def read_cloud(path: Path) -> Floats:
    """[N, 3] in the file's own unit, without the points that a sensor marks as missing."""
    check_file(path)
    if path.stat().st_size > MAX_BYTES:
        raise BadInputError(f"a cloud is at most {MAX_BYTES:,} bytes; thin it out")
    try:
        points = _text(path) if path.suffix.lower() in _TEXT else _with_header(path)
    except OSError as error:
        raise BadInputError(f"{error.strerror}; check the path and its permissions") from error
    return np.asarray(points[(np.abs(points) < 1e12).all(axis=1) & points.any(axis=1)])


def metres_per_unit(points: Floats) -> float:
    """Nothing with cattle in it is 30 m across, or under 0.3 m, so the numbers give their unit."""
    spread = 3 * float(np.median(np.linalg.norm(points - points.mean(axis=0), axis=1)))
    return 1.0 if spread < 30 else 0.01 if spread < 700 else 0.001


def _text(path: Path) -> Floats:
    text = path.read_text(encoding="utf-8-sig", errors="replace").replace('"', "")
    start = re.search(
        r"^[ \t]*[-+.\d][^\n]*?[,;\s]+[-+.\d][^\n]*?[,;\s][-+.\d].*", text, re.MULTILINE
    )
    if start is None:
        raise BadInputError("no rows of x, y and z; export the cloud as PCD, PLY or XYZ text")
    decimal_commas = re.search(r"\d[;\t ]+[-\d]", start[0])
    rows = text[start.start() :].translate(str.maketrans(",;", ". " if decimal_commas else "  "))
    try:
        return np.loadtxt(rows.splitlines(), usecols=(0, 1, 2), ndmin=2, max_rows=MAX_POINTS)
    except ValueError as error:
        raise BadInputError(_DAMAGED.format(str(error).partition(";")[0][:100])) from error


def _with_header(path: Path) -> Floats:
    """Open3D allocates what a header claims, and pads a short file without a word."""
    data = path.read_bytes()
    end = re.search(rb"^(end_header|DATA (\w+)) *\r?\n", data[:100_000], re.MULTILINE)
    counts = re.findall(
        rb"^(?:element vertex|POINTS|WIDTH) +(\d+)", data[: end.end() if end else 0], re.MULTILINE
    )
    if not (end and counts):
        raise BadInputError(_DAMAGED.format("no PCD or PLY header"))
    count, body = max(map(int, counts)), data[end.end() :]
    rows = re.search(rb"^HEIGHT +(\d+)", data[: end.end()], re.MULTILINE)
    if max(count, int(counts[0]) * int(rows[1] if rows else 1)) > MAX_POINTS:
        raise BadInputError(f"a cloud is at most {MAX_POINTS:,} points; thin it out")
    if end[2] == b"binary_compressed" and len(body) > 8:
        packed, unpacked = struct.unpack_from("<II", body)
        if packed > len(body) or not 12 * count <= unpacked <= 2 * MAX_BYTES:
            raise BadInputError(_DAMAGED.format("its sizes do not add up"))
    if end[2] == b"ascii" and body.strip().count(b"\n") + 1 < count:
        raise BadInputError(_DAMAGED.format(f"fewer than its {count} points"))
    with needs_extra("point clouds", "clouds"):
        import open3d
    with _overheard() as said:
        cloud = open3d.io.read_point_cloud(path, "pcd" if end[2] else "ply")
    if "fail" in said[0].lower() or (count and not cloud.has_points()):
        raise BadInputError(_DAMAGED.format("its points cannot be read"))
    return np.array(cloud.points)


@contextmanager
def _overheard() -> Iterator[list[str]]:
    """Open3D reports a failure only by printing it, from C."""
    said: list[str] = []
    sys.stdout.flush()
    saved = {number: os.dup(number) for number in (1, 2)}
    with tempfile.TemporaryFile("w+", errors="replace") as heard:
        try:
            for number in saved:
                os.dup2(heard.fileno(), number)
            with redirect_stdout(heard):
                yield said
        finally:
            for number, copy in saved.items():
                os.dup2(copy, number)
                os.close(copy)
        heard.seek(0)
        said.append(heard.read())

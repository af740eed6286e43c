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

from topline.arrays import Floats, few
from topline.errors import BadInputError, needs_extra
from topline.formats.paths import check_file

_TEXT = ".xyz", ".txt", ".pts", ".asc"
SUFFIXES = ".pcd", ".ply", *_TEXT
MAX_POINTS, MAX_BYTES = 5_000_000, 300_000_000
_DAMAGED = "truncated or damaged ({}); copy or export it again"
_HEADER_LINE = re.compile(
    r"(VERSION|VIEWPOINT|comment|obj_info)( .*)?|FIELDS( \S+)+|DATA \w+|format \w+ 1.0"
    r"|property (list \w+ )?\w+ \S+"
    r"|SIZE( [1248])+|TYPE( [IUF])+|COUNT( [1-9]\d{0,3})+|(WIDTH|HEIGHT|POINTS) \d{1,18}"
    r"|element \w+ \d{1,18}|ply|end_header",
    re.ASCII,
)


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
    points = few(points, 20_000)
    spread = 3 * float(np.median(np.linalg.norm(points - points.mean(axis=0), axis=1)))
    return 1.0 if spread < 30 else 0.01 if spread < 700 else 0.001


def _check_count(points: int) -> None:
    if points > MAX_POINTS:
        raise BadInputError(f"a cloud is at most {MAX_POINTS:,} points or faces; thin it out")


def _text(path: Path) -> Floats:
    text = path.read_text(encoding="utf-8-sig", errors="replace").replace('"', "")
    _check_count(text.count("\n"))
    start = re.search(r"^[ \t]*+(?:[-+.\d][-+.\deE]*+[,; \t]++){2}[-+.\d].*", text, re.MULTILINE)
    if start is None:
        raise BadInputError("no rows of x, y and z; export the cloud as PCD, PLY or XYZ text")
    decimal_commas = re.search(r"\d[;\t ]+[-\d]", start[0])
    rows = text[start.start() :].translate(str.maketrans(",;", ". " if decimal_commas else "  "))
    try:
        return np.loadtxt(rows.splitlines(), usecols=(0, 1, 2), ndmin=2)
    except ValueError as error:
        raise BadInputError(_DAMAGED.format(str(error).partition(";")[0][:100])) from error


def _with_header(path: Path) -> Floats:
    """Open3D allocates what a header claims, and pads a short file without a word."""
    data = path.read_bytes()
    end = re.search(rb"^(end_header|DATA (\w+)) *\r?\n", data[:100_000], re.MULTILINE)
    if end is None:
        raise BadInputError(_DAMAGED.format("no PCD or PLY header"))
    lines = [line.split() for line in data[: end.end()].decode("latin-1").split("\n")]
    lines = [line for line in lines if line and not line[0].startswith("#")]
    if odd := [line for line in lines if not _HEADER_LINE.fullmatch(" ".join(line))]:
        raise BadInputError(_DAMAGED.format(f"its header says {' '.join(odd[0])[:40]!a}"))
    counts = [int(line[-1]) for line in lines if line[0] in ("element", "POINTS", "WIDTH")]
    _check_count(count := max(counts, default=0))
    if not end[2] and not re.search(rb"\nelement +vertex ", data[: end.end()]):
        raise BadInputError(_DAMAGED.format("its header has no vertices"))
    if end[2]:
        count = _pcd_points({line[0]: line[1:] for line in lines}, data[end.end() :], len(lines))
    with needs_extra("point clouds", "clouds"):
        import open3d
    with tempfile.NamedTemporaryFile() as plain, _overheard() as said:
        # Only positions are wanted, and Open3D crashes on a part of a normal.
        header = re.sub(rb"\b(normal_|n[xyz]|rgb|red|green|blue)", rb"no_\1", data[: end.end()])
        Path(plain.name).write_bytes(header + data[end.end() :])
        cloud = open3d.io.read_point_cloud(Path(plain.name), "pcd" if end[2] else "ply")
    if "fail" in said[0].lower() or (count and not cloud.has_points()):
        raise BadInputError(_DAMAGED.format("its points cannot be read"))
    return np.array(cloud.points)


def _pcd_points(header: dict[str, list[str]], body: bytes, lines: int) -> int:
    sizes = header.get("SIZE", [])
    said = {"COUNT": ["1"] * len(sizes), "HEIGHT": ["1"], "WIDTH": ["0"]} | header
    count = int(said["WIDTH"][0]) * int(said["HEIGHT"][0])
    _check_count(count)
    alike = {len(said.get(name, [])) for name in ("FIELDS", "SIZE", "TYPE", "COUNT")} == {
        len(sizes)
    }
    if not alike or len(header) < lines or int(said.get("POINTS", [count])[0]) != count:
        raise BadInputError(_DAMAGED.format("its header does not add up"))
    length = count * sum(int(a) * int(b) for a, b in zip(sizes, said["COUNT"], strict=True))
    packed, unpacked = struct.unpack("<II", body[:8].ljust(8, b"\xff"))
    whole = {
        "ascii": body.strip().count(b"\n") + 1 >= count,
        "binary": len(body) >= length,
        "binary_compressed": packed <= len(body) and unpacked == length <= 2 * MAX_BYTES,
    }
    if not whole.get(said["DATA"][0]):
        raise BadInputError(_DAMAGED.format(f"fewer than its {count} points"))
    return count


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

import io
import resource
import struct
import zipfile
import zlib

import numpy as np
import pytest
import xlsxwriter
from PIL import Image

from tests.support.commands import topline
from topline.clips.clip_file import MAX_BYTES


def png(side, bits):
    def chunk(kind, body):
        return (
            struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))
        )

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", side, side, bits, 0, 0, 0, 0))
    rows = chunk(b"IDAT", zlib.compress(bytes(10_000_000)))
    return b"\x89PNG\r\n\x1a\n" + header + rows + chunk(b"IEND", b"")


def tiff():
    Image.new("I;16", (7000, 7000)).save(file := io.BytesIO(), "TIFF", compression="tiff_deflate")
    return file.getvalue()


def npy():
    header = {"descr": "<u2", "fortran_order": False, "shape": (10**5, 480, 848)}
    np.lib.format.write_array_header_1_0(file := io.BytesIO(), header)
    return file.getvalue()


def workbook(row=1, column=1):
    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["animal", "weight_kg"])
        sheet.write(row, column, 1)
    return file.getvalue()


def stuffed_workbook():
    with zipfile.ZipFile(file := io.BytesIO(workbook()), "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet2.xml", b" " * 100_000_000)
    return file.getvalue()


PCD = "FIELDS x y z\nSIZE 4 4 4\nTYPE F F F\n"
PCD += "WIDTH {0}\nHEIGHT 1\nPOINTS {0}\nDATA binary_compressed\n"
BOMBS = {
    "depth.png": lambda: png(40_000, 16),
    "depth.tif": tiff,
    "depth.npy": npy,
    "long.clip": lambda: bytes(MAX_BYTES + 1),
    "many.pcd": lambda: PCD.format(10**9).encode(),
    "packed.pcd": lambda: PCD.format(9).encode() + struct.pack("<II", 1, 2**32 - 1) + bytes(9),
    "far-cell.xlsx": lambda: workbook(1_048_575, 16_383),
    "stuffed.xlsx": stuffed_workbook,
    "rows.csv": lambda: b"animal,weight_kg\n" + b"a,1\n" * 2_000_000,
    "columns.csv": lambda: b"animal,weight_kg" + b"," * 9_000_000 + b"\na,1" * 9999,
}


def capped():
    resource.setrlimit(resource.RLIMIT_DATA, (700_000_000,) * 2)


@pytest.mark.parametrize("name", BOMBS)
def test_a_bomb_gets_one_line_within_700_mb(name, tmp_path):
    (file := tmp_path / name).write_bytes(BOMBS[name]())
    table = file.suffix in (".xlsx", ".csv")
    command = ("evaluate", "weight", file) if table else ("measure", file, "--camera", "d435")
    (line,) = topline(*command, status=2, preexec_fn=capped).stderr.splitlines()
    assert name in line
    assert "memory" not in line.lower()

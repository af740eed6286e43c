"""The `.clip` file: a signature, a JSON header, the frames, the empty lane, and a checksum."""

import struct
import zlib
from itertools import accumulate, pairwise

import numpy as np
from pydantic import AwareDatetime, BaseModel, NonNegativeInt, PositiveInt, ValidationError

from topline.camera import Intrinsics
from topline.clips import depth_codec
from topline.clips.clip import Clip
from topline.clips.footage import Footage, check_size, empty_lane_shape
from topline.errors import BadInputError, first_problem
from topline.views import View

VERSION = 3
"""Format 2 is the same without the empty lane, and format 1 without `view` too."""
TOO_NEW = "upgrade Topline"
"""Every release ends its refusal of a later format with these words."""
SUFFIX = ".clip"
MAX_BYTES = 16_000_000
_SIGNATURE = b"TOPLINE\n"
_START = struct.Struct("<8sHH")
"""Signature, version, length of the header."""
_CHECKSUM_BYTES = 4
_LABELS = "farm", "lane", "captured_at", "eid", "simulated", "time_in_doubt"


class _Header(BaseModel, extra="forbid", allow_inf_nan=False):
    farm: str
    lane: str
    captured_at: AwareDatetime
    eid: str | None
    simulated: bool
    time_in_doubt: bool
    width: int
    height: int
    intrinsics: Intrinsics
    depth_scale_m: float
    camera_height_m: float | None
    times_s: tuple[float, ...]
    depth_bytes: list[PositiveInt]
    colour_bytes: list[PositiveInt]
    view: View = View.TOP
    empty_lane_bytes: NonNegativeInt = 0


def encode(clip: Clip) -> bytes:
    footage = clip.footage
    frames = [depth_codec.pack(frame) for frame in footage.as_recorded]
    lane = b"" if footage.empty_lane is None else depth_codec.pack(footage.empty_lane)
    header = _Header(
        farm=clip.farm,
        lane=clip.lane,
        captured_at=clip.captured_at,
        eid=clip.eid,
        simulated=clip.simulated,
        time_in_doubt=clip.time_in_doubt,
        width=footage.depth.shape[2],
        height=footage.depth.shape[1],
        intrinsics=footage.intrinsics,
        depth_scale_m=footage.depth_scale_m,
        camera_height_m=footage.camera_height_m,
        times_s=footage.times_s,
        depth_bytes=[len(frame) for frame in frames],
        colour_bytes=[len(frame) for frame in footage.colour],
        view=footage.view,
        empty_lane_bytes=len(lane),
    )
    return _seal(header, b"".join([*frames, *footage.colour, lane]))


def decode(data: bytes) -> Clip:
    header, payload = _open(data)
    check_size(len(header.depth_bytes), header.height, header.width)
    sizes = *header.depth_bytes, *header.colour_bytes, header.empty_lane_bytes
    ends = list(accumulate(sizes, initial=0))
    if ends[-1] != len(payload):
        raise BadInputError(f"the clip lists {ends[-1]} bytes of frames but holds {len(payload)}")
    *parts, lane = [payload[start:end] for start, end in pairwise(ends)]
    depth = np.empty((len(header.depth_bytes), header.height, header.width), np.uint16)
    for frame, part in zip(depth, parts, strict=False):
        frame[:] = depth_codec.unpack(part, header.height, header.width)
    colour = tuple(map(bytes, parts[len(depth) :]))
    footage = Footage(
        depth,
        header.intrinsics,
        header.depth_scale_m,
        header.times_s,
        header.camera_height_m,
        colour,
        header.view,
        depth_codec.unpack(lane, *empty_lane_shape(header.height, header.width)) if lane else None,
    )
    return Clip(footage, **{name: getattr(header, name) for name in _LABELS})


def relabel(data: bytes, **labels: object) -> bytes:
    """The same frames under another tag or time, without unpacking them."""
    header, payload = _open(data)
    return _seal(header.model_copy(update=labels), payload)


def check_length(length: int) -> None:
    if length > MAX_BYTES:
        raise BadInputError(
            f"a clip is at most {MAX_BYTES:,} bytes, not {length:,}; keep fewer frames"
        )


def _seal(header: _Header, payload: bytes | memoryview) -> bytes:
    text = header.model_dump_json().encode()
    body = b"".join([_START.pack(_SIGNATURE, VERSION, len(text)), text, payload])
    check_length(len(body) + _CHECKSUM_BYTES)
    return body + _checksum(body)


def _checksum(body: bytes | memoryview) -> bytes:
    return zlib.crc32(body).to_bytes(_CHECKSUM_BYTES, "little")


def _open(data: bytes) -> tuple[_Header, memoryview]:
    check_length(len(data))
    if len(data) < _START.size or not data.startswith(_SIGNATURE):
        raise BadInputError("not a Topline clip; check that it is the right file")
    _, version, header_bytes = _START.unpack_from(data)
    if not 1 <= version <= VERSION:
        raise BadInputError(f"the clip is format {version}, not {VERSION}; {TOO_NEW}")
    body = memoryview(data)[:-_CHECKSUM_BYTES]
    if _checksum(body) != data[-_CHECKSUM_BYTES:]:
        raise BadInputError("the clip is truncated or damaged (wrong checksum); copy it again")
    end = _START.size + header_bytes
    try:
        return _Header.model_validate_json(bytes(body[_START.size : end])), body[end:]
    except ValidationError as error:
        raise BadInputError(f"the clip's header is wrong: {first_problem(error)}") from error

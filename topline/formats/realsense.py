"""How are RealSense frames read? Through the maker's SDK, from a `.bag` or `.db3` recording."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from topline.camera import Intrinsics
from topline.errors import BadInputError, MissingExtraError
from topline.formats.frame import Frame

_POLL_MS = 200
_STALL_POLLS = 50


def sdk() -> Any:
    try:
        import pyrealsense2
    except ImportError as error:
        raise MissingExtraError("RealSense cameras and recordings", "camera") from error
    pyrealsense2.log_to_console(pyrealsense2.log_severity.none)
    return pyrealsense2


def to_frame(name: str, frameset: Any, colour: bool) -> Frame:
    """Copies the pixels out: holding on to the SDK's own would drain its pool of frames."""
    depth = frameset.get_depth_frame()
    lens = depth.profile.as_video_stream_profile().get_intrinsics()
    return Frame(
        name,
        np.array(depth.get_data(), np.uint16),
        round(depth.get_units(), 9),
        Intrinsics(lens.fx, lens.fy, lens.ppx, lens.ppy),
        depth.get_timestamp() / 1000,
        _aligned_colour(frameset) if colour and frameset.get_color_frame() else None,
    )


def _aligned_colour(frameset: Any) -> bytes:
    rs = sdk()
    aligned = rs.align(rs.stream.depth).process(frameset).get_color_frame()
    pixels = np.array(aligned.get_data())
    if aligned.profile.format() == rs.format.rgb8:
        pixels = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes()


def read_recording(path: Path, colour: bool = False) -> Iterator[Frame]:
    rs = sdk()
    config = rs.config()
    config.enable_device_from_file(str(path), repeat_playback=False)
    config.enable_stream(rs.stream.depth)
    if colour:
        config.enable_stream(rs.stream.color)
    pipeline = rs.pipeline(rs.context({"dds": False}))
    try:
        playback = config.resolve(pipeline).get_device().as_playback()
        playback.set_real_time(False)
        pipeline.start(config)
    except RuntimeError as error:
        wanted = "depth and colour" if colour else "depth"
        raise BadInputError(
            f"not a whole RealSense recording with {wanted} ({str(error).splitlines()[0][:120]}); "
            "copy or record it again"
        ) from error
    try:
        index, last_clock_s, idle = 0, None, 0
        while idle < _STALL_POLLS:
            arrived, frameset = pipeline.try_wait_for_frames(_POLL_MS)
            if not arrived and playback.current_status() == rs.playback_status.stopped:
                return
            idle = 0 if arrived else idle + 1
            if not (arrived and frameset.get_depth_frame()):
                continue
            frame = to_frame(f"{path.stem}_{index}", frameset, colour)
            # The SDK repeats a depth frame to pair it with each new colour frame.
            if frame.clock_s != last_clock_s:
                index, last_clock_s = index + 1, frame.clock_s
                yield frame
        raise BadInputError(f"the recording stalls after {index} frames; copy or record it again")
    finally:
        pipeline.stop()

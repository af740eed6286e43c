"""Where do frames come from? A live RealSense, a recording or the simulator."""

import itertools
import time
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from topline.errors import UnavailableError
from topline.formats import realsense
from topline.formats.frame import Frame
from topline.formats.paths import read_frames
from topline_capture.clock import uptime_s
from topline_capture.config import LIVE, SIMULATOR, Lane
from topline_capture.identity import Read

_SILENCE_MS = 5000


@dataclass(frozen=True)
class Shot:
    time_s: float
    frame: Callable[[], Frame]
    """Copies the pixels, which most frames are never asked for. Valid until the next shot."""
    reads: Sequence[Read] = ()
    """Since the last shot."""


Shots = Generator[Shot]


def open_source(lane: Lane) -> Shots:
    return {LIVE: live, SIMULATOR: simulated}.get(lane.source, recorded)(lane)


def live(lane: Lane) -> Shots:
    rs = realsense.sdk()
    context = rs.context({"dds": False})
    cameras = {device.get_info(rs.camera_info.serial_number): device for device in context.devices}
    serial = lane.serial or (next(iter(cameras)) if len(cameras) == 1 else None)
    if serial is None or serial not in cameras:
        raise UnavailableError(
            f"the lane needs {f'camera {serial}' if serial else 'one camera, or a serial'}; "
            f"plugged in: {', '.join(cameras) or 'none'}"
        )
    yield from stream(lane, context, cameras[serial])


def stream(lane: Lane, context: Any, camera: Any) -> Shots:
    """Frames are timed on arrival, like tag reads: the camera's own clocks drift and wrap."""
    rs = realsense.sdk()
    serial = camera.get_info(rs.camera_info.serial_number)
    config, pipeline = rs.config(), rs.pipeline(context)
    mode = lane.width, lane.height
    config.enable_stream(rs.stream.depth, *mode, rs.format.z16, lane.frames_per_s)
    if lane.colour:
        config.enable_stream(rs.stream.color, *mode, rs.format.rgb8, lane.frames_per_s)
    pipeline.set_device(camera)
    try:
        pipeline.start(config)
    except RuntimeError as error:
        raise UnavailableError(
            f"camera {serial} will not stream {lane.width}x{lane.height} at {lane.frames_per_s} a "
            f"second ({error}); stop other programs that use it, and check for a USB 3 cable"
        ) from error
    try:
        last_number = None
        while True:
            arrived, frameset = pipeline.try_wait_for_frames(_SILENCE_MS)
            if not arrived:
                with suppress(RuntimeError):
                    camera.hardware_reset()
                raise UnavailableError(f"camera {serial} has stopped sending frames")
            depth = frameset.get_depth_frame()
            if depth and depth.frame_number != last_number:
                last_number = depth.frame_number
                yield Shot(uptime_s(), partial(realsense.to_frame, serial, frameset, lane.colour))
    finally:
        pipeline.stop()


def recorded(lane: Lane) -> Shots:
    """As fast as it can be read, on the recording's clock."""
    for number, frame in enumerate(read_frames(Path(lane.source), lane.colour)):
        time_s = number / lane.frames_per_s if frame.clock_s is None else frame.clock_s
        yield Shot(time_s, partial(replace, frame))


def simulated(lane: Lane) -> Shots:
    """An endless herd of young cattle, in real time or as near to it as the machine manages."""
    from topline.simulator.farm import simulated_lane
    from topline.simulator.traffic import traffic

    rng = np.random.default_rng()
    scene, herd = simulated_lane(lane.name, (lane.width, lane.height))
    start_s = uptime_s()
    for moment in traffic(rng, scene, itertools.cycle(herd), min(lane.frames_per_s, 15)):
        time.sleep(max(0.0, start_s + moment.time_s - uptime_s()))
        now_s = uptime_s()
        frame = Frame(SIMULATOR, moment.depth_mm, intrinsics=scene.rig.intrinsics, clock_s=now_s)
        yield Shot(now_s, partial(replace, frame), [Read(now_s, eid) for eid in moment.reads])

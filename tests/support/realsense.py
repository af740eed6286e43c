import time

import numpy as np
import pytest

rs = pytest.importorskip("pyrealsense2")


class SoftwareCamera:
    """A camera inside the real SDK, which shows whatever arrays it is given."""

    def __init__(self, size, lens, depth_scale_m=0.001, colour=False, serial="0001"):
        self.device, self.depth_scale_m, self.number = rs.software_device(), depth_scale_m, 0
        self.device.register_info(rs.camera_info.serial_number, serial)
        intrinsics = rs.intrinsics()
        intrinsics.width, intrinsics.height = size
        intrinsics.fx, intrinsics.fy, intrinsics.ppx, intrinsics.ppy = vars(lens).values()
        self.streams = [self._stream("Depth", rs.stream.depth, rs.format.z16, 2, intrinsics)]
        self.streams[0][0].add_read_only_option(rs.option.depth_units, depth_scale_m)
        if colour:
            self.streams.append(
                self._stream("Color", rs.stream.color, rs.format.rgb8, 3, intrinsics)
            )
            same_place = rs.extrinsics()
            same_place.rotation, same_place.translation = np.eye(3).ravel().tolist(), [0, 0, 0]
            self.streams[0][1].register_extrinsics_to(self.streams[1][1], same_place)
        self.device.create_matcher(rs.matchers.default)
        self._shown = []

    def _stream(self, name, kind, layout, bytes_per_pixel, intrinsics):
        sensor, stream = self.device.add_sensor(name), rs.video_stream()
        stream.type, stream.fmt, stream.bpp, stream.fps = kind, layout, bytes_per_pixel, 30
        stream.width, stream.height = intrinsics.width, intrinsics.height
        stream.index, stream.uid, stream.intrinsics = 0, bytes_per_pixel, intrinsics
        return sensor, sensor.add_video_stream(stream, True)

    def show(self, clock_s, *images):
        self.number += 1
        for (sensor, profile), pixels in zip(self.streams, images, strict=True):
            frame = rs.software_video_frame()
            frame.pixels, frame.stride, frame.bpp = pixels, pixels.strides[0], pixels.strides[1]
            frame.timestamp, frame.domain = 1000 * clock_s, rs.timestamp_domain.global_time
            frame.frame_number, frame.depth_units = self.number, self.depth_scale_m
            frame.profile = profile.as_video_stream_profile()
            sensor.on_video_frame(frame)


def record(path, depth, lens, depth_scale_m=0.001, start_s=1_773_419_400.0):
    camera = SoftwareCamera(depth[0].shape[::-1], lens, depth_scale_m)
    recorder = rs.recorder(str(path), camera.device)
    sensor, profile = camera.streams[0]
    sensor.open(profile)
    sensor.start(lambda _: None)
    for number, frame in enumerate(depth):
        camera.show(start_s + number / 30, frame)
        time.sleep(0.01)
    sensor.stop()
    sensor.close()
    del recorder
    return path


def decimated(size, lens, factor):
    """The SDK's intrinsics of a frame that has been through its decimation filter."""
    camera, queue = SoftwareCamera(size, lens), rs.frame_queue(1)
    sensor, profile = camera.streams[0]
    sensor.open(profile)
    sensor.start(queue)
    camera.show(0, np.full(size[::-1], 3000, np.uint16))
    frame = rs.decimation_filter(factor).process(queue.wait_for_frame())
    intrinsics = frame.profile.as_video_stream_profile().get_intrinsics()
    sensor.stop()
    sensor.close()
    return intrinsics

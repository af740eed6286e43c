"""Handles each frame of one lane: learns the lane while it is empty, and follows animals."""

from datetime import UTC, datetime
from pathlib import Path

import cv2
import numpy as np

from topline.arrays import Floats
from topline.body.floor import find_floor
from topline.body.refusal import RefusalError
from topline.camera import Intrinsics
from topline.clips import clip_file
from topline.clips.clip import Clip
from topline.clips.empty_lane import with_empty_lane
from topline.clips.footage import Footage
from topline.clips.heartbeat import LaneHealth
from topline.clips.selection import within_budget
from topline.formats.frame import Frame
from topline.formats.passage import CameraOptions, recorded_at
from topline.inference.models import Models
from topline.inference.segmenter import Segmentation, outlined, segment
from topline.views import View
from topline_capture import clock
from topline_capture.background import Background
from topline_capture.config import LIVE, SIMULATOR, Config, Lane
from topline_capture.passages import Passages
from topline_capture.quiet_frames import QuietFrames
from topline_capture.sources import Shot
from topline_capture.spool import Entry, Spool
from topline_capture.trunks import find_trunks
from topline_capture.visits import Tracker, Visit

_LOOK_EVERY_S = 0.055
"""Every second frame at 30 a second: a trotting animal moves 20 cm."""
_STANDING_LOOK_S = 0.15
_POSE_EVERY_S = 30
_HORIZON_M = 6.0
"""Seen from the side, the sky and whatever gives no depth are taken to be this far."""


def camera_options(lane: Lane) -> CameraOptions:
    return CameraOptions(
        lane.camera, lane.intrinsics, lane.camera_height_m, lane.depth_scale_m, view=lane.view
    )


class Watcher:
    def __init__(self, config: Config, number: int, spool: Spool, models: Models) -> None:
        self._farm, self._number, self._lane = config.farm, number, config.lane[number]
        self._spool, self._models, self._options = spool, models, camera_options(self._lane)
        self._tracker = Tracker(self._lane.antenna)
        self._passages = Passages(spool, self._lane.antenna, self._keep)
        self._background: Background | None = None
        self._quiet = QuietFrames()
        self._next_look_s = self._next_pose_s = -np.inf
        self.health = LaneHealth()

    def see(self, shot: Shot) -> None:
        self._passages.hear(shot.reads)
        if shot.time_s < self._next_look_s:
            return
        frame = shot.frame()
        footage = self._options.footage([frame])
        stride = max(1, min(frame.depth.shape) // 60)
        depth_m = footage.depth[0, ::stride, ::stride] * np.float32(footage.depth_scale_m)
        if footage.view is View.SIDE:
            depth_m[(depth_m == 0) | (depth_m > _HORIZON_M)] = _HORIZON_M
        background = self._background = self._background or Background(depth_m.shape)
        cattle, trunks = None, []
        if background.disturbed(depth_m):
            found = self._find(footage, depth_m, background)
            trunks = find_trunks(found)
            if trunks:
                cattle = cv2.resize(found.log_odds[0], depth_m.shape[::-1]) > -2
        elif footage.view is View.TOP:
            self._quiet.offer(footage.depth[0], shot.time_s)
            if shot.time_s >= self._next_pose_s:
                self._next_pose_s = shot.time_s + _POSE_EVERY_S
                lens = footage.intrinsics.resized(1 / stride, 1 / stride)
                self._survey(background, depth_m, lens)
        background.learn(depth_m, cattle, shot.time_s)
        for visit in self._tracker.update(shot.time_s, trunks, frame):
            self._passages.end(visit)
        visits = self._tracker.visits
        self._passages.decide(shot.time_s, visits)
        moving = any(abs(v.speed_m_s) > 0.15 or shot.time_s < v.started_s + 1 for v in visits)
        self._next_look_s = shot.time_s + (_LOOK_EVERY_S if moving else _STANDING_LOOK_S)

    def finish(self) -> None:
        """Spools whatever is in view, and releases every clip."""
        for visit in self._tracker.visits:
            self._passages.end(visit)
        self._tracker.visits = []
        self._passages.decide(np.inf, [])

    def _find(self, footage: Footage, depth_m: Floats, background: Background) -> Segmentation:
        """From the side, whatever stands before the background is followed; workers judge it."""
        if footage.view is not View.SIDE:
            return segment(footage, self._models)
        # Closing the outline joins the parts that a rail hides.
        shape = cv2.morphologyEx(
            background.in_front(depth_m).view(np.uint8), cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8)
        )
        return outlined(footage, depth_m[None], 8 * shape[None].astype(np.float32) - 4, "")

    def _survey(self, background: Background, depth_m: Floats, lens: Intrinsics) -> None:
        self.health.coverage = round(float((depth_m > 0).mean()), 3)
        try:
            floor = find_floor(background.depth_m[None], np.zeros((1, *depth_m.shape), bool), lens)
        except RefusalError:
            self.health.camera_height_m = self.health.camera_tilt_degrees = None
        else:
            self.health.camera_height_m = round(floor.camera_height_m, 3)
            self.health.camera_tilt_degrees = round(floor.tilt_degrees, 1)

    def _keep(self, visit: Visit) -> Entry | None:
        frames = visit.frames.chosen()
        stamp = self._stamp(visit, frames[0])
        quiet = self._quiet.recent(visit.best_s)
        clip = Clip(
            within_budget(with_empty_lane(self._options.footage(frames), quiet, self._models)),
            self._farm,
            self._lane.name,
            datetime.fromtimestamp(stamp.wall_s, UTC),
            simulated=self._lane.source == SIMULATOR,
        )
        return self._spool.add(clip.id, clip_file.encode(clip), stamp, self._number)

    def _stamp(self, visit: Visit, frame: Frame) -> clock.Stamp:
        if self._lane.source in (LIVE, SIMULATOR):
            return clock.stamp(visit.best_s)
        recorded = recorded_at(frame)
        return clock.Stamp(
            recorded.timestamp() if recorded else Path(self._lane.source).stat().st_mtime
        )

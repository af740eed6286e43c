"""Reads a path as one passage's footage: its best few frames and the camera's details."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path

import numpy as np

from topline.arrays import Depth, Floats
from topline.camera import Camera, Intrinsics
from topline.clips import clip_file
from topline.clips.clip import Clip, could_be_capture_time
from topline.clips.empty_lane import SAMPLES, shrunk, with_empty_lane
from topline.clips.footage import Footage, check_mounting
from topline.clips.selection import FRAMES, BestFrames, frame_score, spread, within_budget
from topline.errors import BadInputError, needs_extra
from topline.formats import clouds
from topline.formats.frame import MILLIMETRE_M, Frame
from topline.formats.paths import check_file, read_frames
from topline.formats.units import check_millimetres
from topline.inference.models import Models
from topline.inference.segmenter import Segmentation, segment
from topline.views import View

Watcher = Callable[[list[str], Footage, Segmentation], None]
"""Is shown every frame of the input, a few at a time, by name."""


@dataclass(frozen=True)
class CameraOptions:
    """What the user says of the camera. A file's own intrinsics and depth units come first."""

    camera: Camera | None = None
    intrinsics: Intrinsics | None = None
    height_m: float | None = None
    depth_scale_m: float | None = None
    colour: bool = False
    view: View | None = None
    """Else a clip's own, or the top."""

    def __post_init__(self) -> None:
        check_mounting(self.depth_scale_m, self.height_m)

    def footage(self, frames: list[Frame]) -> Footage:
        first = frames[0]
        height, width = first.depth.shape
        lens = first.intrinsics or self.intrinsics
        if lens is None:
            if self.camera is None:
                raise BadInputError(
                    "the file does not say which camera took it; add --camera "
                    f"{'|'.join(Camera)} or --intrinsics FX,FY,CX,CY"
                )
            lens = self.camera.intrinsics(width, height)
        colour = tuple(frame.colour for frame in frames if frame.colour)
        return Footage(
            np.stack([frame.depth for frame in frames]),
            lens,
            first.depth_scale_m or self.depth_scale_m or MILLIMETRE_M,
            tuple((frame.clock_s or 0) - (first.clock_s or 0) for frame in frames),
            self.height_m,
            colour if len(colour) == len(frames) else (),
            self.view or View.TOP,
        )


@dataclass(frozen=True)
class Passage:
    footage: Footage
    recorded_at: datetime | None
    clip: Clip | None = None
    """When the path was a clip, which also knows its farm, lane and animal."""


def read_passage(
    path: Path, options: CameraOptions, models: Models, watch: Watcher | None = None
) -> Passage:
    if path.suffix.lower() in clouds.SUFFIXES:
        points = read_side_cloud(path, options)
        with needs_extra("point clouds", "clouds"):
            from topline.measuring.side import as_footage
        return Passage(as_footage(points, models), None)
    try:
        if path.suffix.lower() == clip_file.SUFFIX and not path.is_dir():
            return _read_clip(path, options, models, watch)
        frames, empty = _best(_alike(read_frames(path, options.colour)), options, models, watch)
    except OSError as error:
        raise BadInputError(f"{error.strerror}; check the path and its permissions") from error
    footage = within_budget(options.footage(frames))
    if not (frames[0].depth_scale_m or options.depth_scale_m):
        check_millimetres(footage)
    # The empty lane displaces no frame here, so a file that is sent again keeps its clip's id.
    with_lane = with_empty_lane(footage, [empty], models)
    if with_lane is not footage and len(within_budget(with_lane)) == len(footage):
        footage = with_lane
    return Passage(footage, recorded_at(frames[0]))


def read_side_cloud(path: Path, options: CameraOptions) -> Floats:
    if options.view not in (None, View.SIDE):
        raise BadInputError("a point cloud is measured from the side; use --view side")
    return clouds.read_cloud(path)


def _read_clip(
    path: Path, options: CameraOptions, models: Models, watch: Watcher | None
) -> Passage:
    check_file(path)
    clip_file.check_length(path.stat().st_size)
    clip = clip_file.decode(path.read_bytes())
    footage = replace(
        clip.footage,
        camera_height_m=options.height_m or clip.footage.camera_height_m,
        view=options.view or clip.footage.view,
    )
    if watch and footage.view is not View.SIDE:
        watch(
            [f"{path.stem}_{index}" for index in range(len(footage))],
            footage,
            segment(footage, models),
        )
    return Passage(footage, clip.captured_at, clip)


def recorded_at(frame: Frame) -> datetime | None:
    """None where the camera's clock counted from when it was switched on."""
    if frame.clock_s is None or not 0 < frame.clock_s < 1e11:
        return None
    moment = datetime.fromtimestamp(frame.clock_s, UTC)
    return moment if could_be_capture_time(moment, received_at=moment) else None


def _alike(frames: Iterable[Frame]) -> Iterator[Frame]:
    first = None
    for frame in frames:
        first = first or frame
        if (frame.depth.shape, frame.intrinsics) != (first.depth.shape, first.intrinsics):
            raise BadInputError(
                f"{frame.name} and {first.name} are from different cameras; one path is one "
                "passage, so name separate passages separately"
            )
        if (frame.depth_scale_m or MILLIMETRE_M) != (first.depth_scale_m or MILLIMETRE_M):
            raise BadInputError(f"depth units change at {frame.name}; record it again")
        yield frame


def _nearness(frame: Frame) -> float:
    """Highest when something fills the middle of the view, as a flank does in passing."""
    rows, columns = frame.depth.shape
    middle = frame.depth[rows // 4 : -rows // 4 : 4, columns // 4 : -columns // 4 : 4]
    return float(np.where(middle > 0, 1000 / np.maximum(middle, 1), 0).mean() ** 4)


def _best(
    frames: Iterator[Frame], options: CameraOptions, models: Models, watch: Watcher | None
) -> tuple[list[Frame], deque[Depth]]:
    """Return the best frames, and a few shrunken ones in which no animal was found."""
    best: BestFrames[Frame] = BestFrames()
    empty: deque[Depth] = deque(maxlen=SAMPLES)
    visits, frames_away = 0, FRAMES
    while batch := list(islice(frames, FRAMES)):
        if options.view is View.SIDE:
            for frame in batch:
                best.offer(_nearness(frame), frame)
            continue
        found = segment(footage := options.footage(batch), models)
        if watch:
            watch([frame.name for frame in batch], footage, found)
        vacant = [index for index, animals in enumerate(found.animals) if not animals]
        empty.extend(shrunk(footage.depth[vacant[at]]) for at in spread(len(vacant), 2))
        for index, frame in enumerate(batch):
            animals = found.animals[index]
            best.offer(frame_score(animals[0], animals) if animals else 0, frame)
            off_centre = animals[0].off_centre if animals else 0.5
            if off_centre < 0.15:
                visits, frames_away = visits + (frames_away >= 3), 0
            frames_away += off_centre > 0.22
    if visits > 1 and options.view is not View.RUMP:
        raise BadInputError(
            f"{visits} animals pass in turn, but one path is one passage; cut it into passages"
        )
    if not (chosen := best.chosen()):
        raise BadInputError("it holds no depth frames; record or export it again")
    return chosen, empty

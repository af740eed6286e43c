import itertools
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache

import numpy as np
from PIL import Image

from topline.camera import Camera
from topline.clips.clip import Clip
from topline.clips.footage import Footage
from topline.simulator.anatomy import build
from topline.simulator.animal import Kind, draw_animal
from topline.simulator.lane import Layout, draw_lane
from topline.simulator.mesh import join
from topline.simulator.passage import walk
from topline.simulator.pose import posed
from topline.simulator.scene import Scene, draw_rig

UNSEEN = 9_000_000
"""No shipped model was fitted on animals from this seed on."""
MORNING = datetime(2026, 3, 13, 16, 30, tzinfo=UTC)
_serial = itertools.count(1)


@cache
def cow():
    return build(draw_animal(UNSEEN + 1, Kind.DAIRY, 1.0))


def plain_scene(layout=Layout.OPEN, camera=Camera.D435, height_m=3.0, seed=0, **mounting):
    """A clean lens over a lane with room to spare."""
    rng = np.random.default_rng(seed)
    rig = draw_rig(rng, camera, height_m)
    level = {"offset_m": 0, "yaw": 0, "pitch": 0, "roll": 0}
    rig = replace(rig, sensor=replace(rig.sensor, patchiness=0), **level | mounting)
    lane = draw_lane(rng, (cow().width_m + 0.2, cow().withers_height_m), height_m - 0.55, layout)
    return Scene(replace(lane, crossbars=join([])), rig)


def still(scene, *poses, body=None, others=()):
    cattle = [posed(body or cow(), pose) for pose in poses]
    depth, _ = scene.shoot(np.random.default_rng(0), cattle, others)
    return Footage(depth[None], scene.rig.intrinsics, 0.001, (0.0,))


@cache
def walking_cow(frames=3):
    return walk(np.random.default_rng(1), cow(), plain_scene(Layout.RAILS), frames).footage


def fresh_clip(footage=None, **details):
    """A clip with an id of its own."""
    footage = footage or walking_cow()
    depth = footage.depth.copy()
    depth[0, 0, 0] = next(_serial)
    details = {"farm": "Hill", "lane": "race", "captured_at": MORNING} | details
    return Clip(replace(footage, depth=depth), **details)


def save_frames(folder, depth):
    folder.mkdir(exist_ok=True)
    for number, frame in enumerate(depth, start=8):
        Image.fromarray(frame).save(folder / f"_Depth_{number}.png", compress_level=1)
    return folder

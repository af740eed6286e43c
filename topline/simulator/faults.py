"""Draws the faults of a dirty lane onto depth frames, real or simulated.

Each fault is placed at random around the animal, as a clean measurement found it, and stays put
through the frames of a passage. The edges are sharp: no camera's blur is added.
"""

from collections.abc import Callable
from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from topline.arrays import Mask
from topline.body.refusal import Reason
from topline.clips.footage import Footage
from topline.simulator.bystanders import dog, person
from topline.simulator.canvas import Canvas
from topline.simulator.mesh import bar, box, join, limb, ovoid


def _overhead_tube(rng: Generator, canvas: Canvas, angle: float) -> Footage:
    middle = canvas.in_line_of_sight(*canvas.anywhere_on_trunk(rng), canvas.overhead_m(rng))
    reach = 3 * np.array([np.cos(angle), np.sin(angle), 0])
    return canvas.with_thing(bar(middle - reach, middle + reach, rng.uniform(0.012, 0.05)))


def pipe(rng: Generator, canvas: Canvas) -> Footage:
    return _overhead_tube(rng, canvas, rng.normal(0, 0.05))


def crossbar(rng: Generator, canvas: Canvas) -> Footage:
    return _overhead_tube(rng, canvas, rng.normal(np.pi / 2, 0.2))


def stockman(rng: Generator, canvas: Canvas) -> Footage:
    """Return the footage with a person at the animal's side or rump, facing it."""
    x, y = canvas.anywhere_on_trunk(rng)
    gap_m = rng.uniform(0.1, 0.45)
    if rng.random() < 0.4:
        x, facing = -canvas.half_length_m - gap_m, 0.0
    else:
        y, facing = np.sign(y) * (canvas.half_width_m + gap_m), -np.sign(y) * np.pi / 2
    return canvas.with_thing(person(rng).placed(x, y, facing + rng.normal(0, 0.5)))


def bird(rng: Generator, canvas: Canvas) -> Footage:
    """Return the footage with a bird in flight, or perched on the back."""
    height_m = canvas.overhead_m(rng) if rng.random() < 0.7 else canvas.top_m + 0.03
    x, y, z = canvas.in_line_of_sight(*canvas.anywhere_on_trunk(rng), height_m)
    size, span = rng.uniform(0.06, 0.16), rng.uniform(0.3, 2)
    body = ovoid((-size, 0, 0), (size, 0, 0), size * rng.uniform(0.4, 0.9))
    wings = ovoid((0, -size * span, 0), (0, size * span, 0), size / 6, flatten=2.5)
    return canvas.with_thing(join([body, wings]).placed(x, y, rng.uniform(0, 2 * np.pi), z))


def patch_on_trunk(rng: Generator, canvas: Canvas) -> Mask:
    """Return an oval or an oblong, 0.1 to 0.8 m across, that lies over part of the trunk."""
    centre, power = canvas.anywhere_on_trunk(rng), rng.choice([2, 12])
    sizes = rng.uniform(0.05, 0.4, 2)
    parts = zip(canvas.places(canvas.top_m), centre, sizes, strict=True)
    return np.asarray(sum(np.abs((at - middle) / size) ** power for at, middle, size in parts) < 1)


def hole(rng: Generator, canvas: Canvas) -> Footage:
    return canvas.with_depth(canvas.depth_m * ~patch_on_trunk(rng, canvas))


def sun_patch(rng: Generator, canvas: Canvas) -> Footage:
    """Return the footage with a patch that reads 3 to 25 cm too far or too near."""
    error_m = rng.uniform(0.03, 0.25) * rng.choice([1, 1, -1])
    return canvas.with_depth(
        canvas.depth_m + error_m * patch_on_trunk(rng, canvas) * (canvas.depth_m > 0)
    )


def cobweb(rng: Generator, canvas: Canvas) -> Footage:
    """Return the footage with straight strands of no data across it."""
    _, height, width = canvas.footage.depth.shape
    clear = np.ones((height, width), np.uint8)
    for _ in range(rng.integers(3, 16)):
        start, end = rng.integers(0, (width, height), (2, 2)).tolist()
        cv2.line(clear, start, end, 0, int(rng.integers(2, 9)))
    return canvas.with_depth(canvas.depth_m * clear)


def platform(rng: Generator, canvas: Canvas) -> Footage:
    """Return the footage with the animal on a platform, of which at least a rim is in view."""
    x, y = canvas.places(0.9 * canvas.top_m)
    on_it = np.abs(x) < canvas.half_length_m + rng.uniform(0.1, 0.8)
    on_it &= np.abs(y) < canvas.half_width_m + rng.uniform(0, 0.15)
    return canvas.with_ground(~on_it, -rng.uniform(0.06, 0.3))


def step(rng: Generator, canvas: Canvas) -> Footage:
    """Return the footage with the ground higher or lower, behind the animal or ahead of it."""
    beyond = canvas.places(0)[0] * rng.choice([1, -1]) > canvas.half_length_m + rng.uniform(0, 0.8)
    return canvas.with_ground(beyond, rng.uniform(0.06, 0.25) * rng.choice([1, 1, -1]))


def kerbs(rng: Generator, canvas: Canvas) -> Footage:
    beside = np.abs(canvas.places(0)[1]) > canvas.half_width_m + rng.uniform(0.05, 0.35)
    return canvas.with_ground(beside, rng.uniform(0.08, 0.35))


def _blotches(rng: Generator, canvas: Canvas, share: float) -> Mask:
    _, height, width = canvas.footage.depth.shape
    across = int(rng.integers(5, 14))
    coarse = rng.standard_normal((across, across * 3 // 2))
    field = cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)
    return np.asarray(field < np.quantile(field[::8, ::8], share))


def wet_floor(rng: Generator, canvas: Canvas) -> Footage:
    """Return the footage with puddles, whose reflections read too far or give no depth."""
    puddles = _blotches(rng, canvas, rng.uniform(0.2, 0.65))
    footage = canvas.with_ground(puddles, -rng.uniform(0.05, 0.3))
    if rng.random() < 0.3:
        footage.depth[footage.depth != canvas.footage.depth] = 0
    return footage


def wrong_lens(rng: Generator, canvas: Canvas) -> Footage:
    """Return the footage with a focal length that is 1.3 to 1.5 times too short or too long.

    Depth that is aligned to a D435's colour lens gives 1.43 times too short.
    """
    lens, factor = canvas.footage.intrinsics, rng.uniform(1.3, 1.5) ** rng.choice([-1, -1, 1])
    return replace(
        canvas.footage, intrinsics=replace(lens, fx=lens.fx * factor, fy=lens.fy * factor)
    )


def chain(rng: Generator, canvas: Canvas) -> Footage:
    """Return the footage with a chain, rope or hose that sags over the lane."""
    middle = canvas.in_line_of_sight(*canvas.anywhere_on_trunk(rng), canvas.overhead_m(rng))
    along, angle = np.linspace(-1.5, 1.5, 12), rng.uniform(0, np.pi)
    path = np.c_[along * np.cos(angle), along * np.sin(angle), 0.2 * along**2] + middle
    return canvas.with_thing(limb(list(path), np.full(len(path), rng.uniform(0.006, 0.02))))


def grille(rng: Generator, canvas: Canvas) -> Footage:
    """Return the footage with a panel of thin parallel bars that lies over part of the lane."""
    x, y, z = canvas.in_line_of_sight(*canvas.anywhere_on_trunk(rng), canvas.overhead_m(rng))
    places = np.arange(-0.25, 0.25, rng.uniform(0.07, 0.2))
    panel = join(bar((at, -0.4, 0), (at, 0.4, 0), 0.008) for at in places)
    return canvas.with_thing(panel.placed(x, y, rng.uniform(0, np.pi), z))


def brush(rng: Generator, canvas: Canvas) -> Footage:
    """Return the footage with an upright scratching brush that presses on a flank."""
    radius, (x, y) = rng.uniform(0.12, 0.25), canvas.anywhere_on_trunk(rng)
    y = np.sign(y) * (canvas.half_width_m + radius * rng.uniform(0.6, 1.2))
    top_m = canvas.top_m + rng.uniform(-0.25, 0.3)
    return canvas.with_thing(bar((x, y, top_m - 0.8), (x, y, top_m), radius, around=14))


def follower(rng: Generator, canvas: Canvas) -> Footage:
    """Return the footage with the next animal's head and neck on or against the rump."""
    x, y = rng.uniform(-0.2, 0.3) - canvas.half_length_m, rng.normal(0, 0.12)
    z = canvas.top_m + rng.uniform(-0.2, 0.12)
    head = ovoid((x - 0.5, y, z), (x, y, z - 0.05), 0.11)
    return canvas.with_thing(join([head, bar((x - 1.4, y, z - 0.1), (x - 0.4, y, z), 0.1)]))


def raindrop(rng: Generator, canvas: Canvas) -> Footage:
    """Return the footage with a patch that a drop on the lens has smeared, and a rim of no data."""
    patch, seen = (
        patch_on_trunk(rng, canvas).view(np.uint8),
        (canvas.depth_m > 0).astype(np.float32),
    )
    size = (2 * int(rng.integers(5, 25)) + 1,) * 2
    smeared = [
        cv2.blur(depth_m, size) / np.maximum(cv2.blur(share, size), 1e-3)
        for depth_m, share in zip(canvas.depth_m, seen, strict=True)
    ]
    rim = cv2.morphologyEx(patch, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) > 0
    return canvas.with_depth(np.where(patch, smeared, canvas.depth_m) * ~rim)


def dust(rng: Generator, canvas: Canvas) -> Footage:
    """Return the footage with specks, different in each frame, that read too near or not at all."""
    chance = rng.random(canvas.depth_m.shape, np.float32) / rng.uniform(0.005, 0.06)
    return canvas.with_depth(canvas.depth_m * np.where(chance < 1, chance * (chance > 0.5), 1))


def working_dog(rng: Generator, canvas: Canvas) -> Footage:
    x, y = canvas.anywhere_on_trunk(rng)
    y = np.sign(y) * (canvas.half_width_m + rng.uniform(0.15, 0.4))
    return canvas.with_thing(dog(rng).placed(1.5 * x, y, rng.uniform(0, 2 * np.pi)))


def straw(rng: Generator, canvas: Canvas) -> Footage:
    """Return the footage with heaps of straw or dung on the floor."""
    heaps = _blotches(rng, canvas, rng.uniform(0.1, 0.4))
    rounded = np.asarray(cv2.blur(heaps.astype(np.float32), (21, 21)), np.float32)
    return canvas.with_ground(rounded > 0, rounded * rng.uniform(0.05, 0.2))


def gutter(rng: Generator, canvas: Canvas) -> Footage:
    """Return the footage with a drain, 20 to 50 cm wide, at any angle across the floor."""
    (x, y), angle = canvas.places(0), rng.uniform(0, np.pi)
    off_line_m = x * np.cos(angle) + y * np.sin(angle) - rng.uniform(-1.6, 1.6)
    return canvas.with_ground(np.abs(off_line_m) < rng.uniform(0.1, 0.25), -rng.uniform(0.08, 0.3))


def sign(rng: Generator, canvas: Canvas) -> Footage:
    """Return the footage with a hanging sign, lamp or tag antenna in the line of sight."""
    x, y, z = canvas.in_line_of_sight(*canvas.anywhere_on_trunk(rng), canvas.overhead_m(rng))
    long, wide = rng.uniform(0.03, 0.25, 2)
    panel = box((-long, long), (-wide, wide), (0, 0.04))
    return canvas.with_thing(panel.placed(x, y, rng.uniform(0, np.pi), z))


def lump(rng: Generator, canvas: Canvas) -> Footage:
    """Return the footage with a rounded or flat thing of any size against the trunk, or on it."""
    x, y = np.multiply(canvas.anywhere_on_trunk(rng), rng.uniform(0.8, 1.4))
    long, wide = rng.uniform(0.05, 0.45), rng.uniform(0.04, 0.22)
    flat = box((-long, long), (-wide, wide), (-0.3, 0))
    thing = flat if rng.random() < 0.4 else ovoid((-long, 0, -wide), (long, 0, -wide), wide)
    top_m = canvas.top_m + rng.uniform(-0.3, 0.15)
    return canvas.with_thing(thing.placed(x, y, rng.uniform(0, np.pi), top_m))


def swell(rng: Generator, canvas: Canvas) -> Footage:
    """Return the footage with a smooth false bump or dent, as a smeared lens gives."""
    size = (2 * int(rng.integers(5, 30)) + 1,) * 2
    shape = cv2.blur(patch_on_trunk(rng, canvas).astype(np.float32), size)
    error_m = rng.uniform(0.04, 0.15) * rng.choice([1, -1])
    return canvas.with_depth(canvas.depth_m + error_m * shape * (canvas.depth_m > 0))


def split_floor(rng: Generator, canvas: Canvas) -> Footage:
    """Return the footage with another level beyond a line, which may pass under the animal."""
    (x, y), angle = canvas.places(0), rng.integers(4) * np.pi / 2 + rng.normal(0, 0.3)
    past_m = x * np.cos(angle) + y * np.sin(angle) - rng.uniform(-0.2, 1.4)
    share = np.clip(past_m / rng.choice([0.01, rng.uniform(0.3, 1.5)]), 0, 1)
    return canvas.with_ground(past_m > 0, share * rng.uniform(0.06, 0.3) * rng.choice([1, -1]))


Fault = Callable[[Generator, Canvas], Footage]
FAULTS: dict[Reason, tuple[Fault, ...]] = {
    Reason.HIDDEN: (
        pipe,
        crossbar,
        stockman,
        bird,
        chain,
        grille,
        brush,
        follower,
        sign,
        working_dog,
        lump,
    ),
    Reason.HOLES: (hole, cobweb, dust),
    Reason.MISSHAPEN: (sun_patch, raindrop, swell),
    Reason.WRONG_LENS: (wrong_lens,),
    Reason.UNEVEN_FLOOR: (platform, step, kerbs, wet_floor, straw, gutter, split_floor),
}
"""The kinds that the checker learns from, by the cause that it should name."""

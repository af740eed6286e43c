"""Draws kinds of fault that are kept for judging the checks. Train nothing on them."""

import numpy as np
from numpy.random import Generator

from topline.clips.footage import Footage
from topline.simulator.canvas import Canvas
from topline.simulator.faults import Fault, patch_on_trunk
from topline.simulator.mesh import bar, box, join, limb, ovoid


def calf_at_foot(rng: Generator, canvas: Canvas) -> Footage:
    """Return the footage with a smaller animal's body pressed against a flank."""
    (x, y), top_m = canvas.anywhere_on_trunk(rng), canvas.top_m * rng.uniform(0.55, 0.8)
    radius = 0.16 * top_m
    body = ovoid((-0.5 * top_m, 0, top_m - radius), (0.5 * top_m, 0, top_m - radius), radius)
    y = np.sign(y) * (canvas.half_width_m + radius * rng.uniform(0.6, 1.5))
    return canvas.with_thing(body.placed(x, y, rng.normal(0, 0.2)))


def gate(rng: Generator, canvas: Canvas) -> Footage:
    """Return the footage with a solid gate that has swung in against the rump or a shoulder."""
    end, side = rng.choice([1, -1], 2)
    leaf = box((0, 1.2), (-0.03, 0.03), (0.2, canvas.top_m + rng.uniform(-0.2, 0.35)))
    x, y = end * canvas.half_length_m * rng.uniform(0.7, 1.1), side * canvas.half_width_m * 0.8
    return canvas.with_thing(leaf.placed(x, y, side * rng.uniform(0.3, 2.8)))


def arm(rng: Generator, canvas: Canvas) -> Footage:
    """Return the footage with an arm that reaches in from the side and rests on the back."""
    (x, y), top_m = canvas.anywhere_on_trunk(rng), canvas.top_m
    shoulder = np.array([x + rng.normal(0, 0.3), y + np.sign(y) * 0.7, top_m + rng.uniform(0, 0.3)])
    hand = np.array([x, y / 2, top_m + rng.uniform(-0.02, 0.08)])
    elbow = (shoulder + hand) / 2 + (0, 0, 0.05)
    return canvas.with_thing(limb([shoulder, elbow, hand], np.array([0.06, 0.045, 0.04])))


def hay_on_back(rng: Generator, canvas: Canvas) -> Footage:
    (x, y), size = canvas.anywhere_on_trunk(rng), rng.uniform(0.08, 0.25)
    heap = ovoid((-size, 0, 0), (size, 0, 0), rng.uniform(0.04, 0.12))
    return canvas.with_thing(
        heap.placed(0.8 * x, y / 3, rng.uniform(0, np.pi), canvas.top_m - 0.03)
    )


def fan(rng: Generator, canvas: Canvas) -> Footage:
    x, y = canvas.anywhere_on_trunk(rng)
    x, y, z = canvas.in_line_of_sight(1.5 * x, 2 * y, canvas.overhead_m(rng))
    blade = box((0, rng.uniform(0.15, 0.4)), (-0.035, 0.035), (0, 0.01))
    blades = [blade.placed(0, 0, turn * 2 * np.pi / 3) for turn in range(3)]
    whole = join([*blades, bar((0, 0, 0), (0, 0, 0.1), 0.05)])
    return canvas.with_thing(whole.placed(x, y, rng.uniform(0, 2 * np.pi), z))


def steam(rng: Generator, canvas: Canvas) -> Footage:
    """Return the footage with a patch in which the depth is noisy, and often missing."""
    shape, patch = canvas.depth_m.shape, patch_on_trunk(rng, canvas)
    noise_m = rng.standard_normal(shape, np.float32) * rng.uniform(0.01, 0.05) * patch
    kept = (canvas.depth_m > 0) & (rng.random(shape, np.float32) > rng.uniform(0.1, 0.6) * patch)
    return canvas.with_depth((canvas.depth_m + noise_m) * kept)


def leaf_on_lens(rng: Generator, canvas: Canvas) -> Footage:
    """Return the footage with no depth beyond a straight line, which passes near the trunk."""
    (x, y), angle = canvas.places(canvas.top_m), rng.uniform(0, 2 * np.pi)
    reach_m = abs(np.cos(angle)) * canvas.half_length_m + abs(np.sin(angle)) * canvas.half_width_m
    covered = x * np.cos(angle) + y * np.sin(angle) > reach_m * rng.uniform(0.4, 1.5)
    return canvas.with_depth(canvas.depth_m * ~covered)


def ramp(rng: Generator, canvas: Canvas) -> Footage:
    """Return the footage with the ground sloping up or down, from behind the animal or ahead."""
    start_m = canvas.half_length_m + rng.uniform(0, 0.8)
    past_m = np.maximum(canvas.places(0)[0] * rng.choice([1, -1]) - start_m, 0)
    rise_m = np.minimum(past_m * rng.uniform(0.05, 0.25), 0.3) * rng.choice([1, -1])
    return canvas.with_ground(past_m > 0, rise_m)


def slats(rng: Generator, canvas: Canvas) -> Footage:
    """Return the footage with a slatted floor, through whose gaps the pit shows."""
    places_m, pitch_m = canvas.places(0)[rng.integers(2)], rng.uniform(0.12, 0.2)
    return canvas.with_ground(places_m % pitch_m < 0.04, -rng.uniform(0.1, 0.5))


def mat(rng: Generator, canvas: Canvas) -> Footage:
    """Return the footage with a thick mat or pallet on the floor, just ahead or behind."""
    x, y = canvas.places(0)
    past_m = x * rng.choice([1, -1]) - canvas.half_length_m - rng.uniform(0.2, 0.9)
    on_it = (past_m > 0) & (past_m < 1.2) & (np.abs(y - rng.normal(0, 0.3)) < 0.5)
    return canvas.with_ground(on_it, rng.uniform(0.03, 0.15))


UNSEEN_FAULTS: tuple[Fault, ...] = (
    calf_at_foot,
    gate,
    arm,
    hay_on_back,
    fan,
    steam,
    leaf_on_lens,
    ramp,
    slats,
    mat,
)

"""How does an animal stand at one instant? Its stride, bend, and the carriage of its head."""

from dataclasses import dataclass

import numpy as np

from topline.arrays import Floats
from topline.simulator.anatomy import Body
from topline.simulator.mesh import Mesh, join


@dataclass(frozen=True)
class Pose:
    """Where the middle of the trunk is on the floor, and the joints' angles in radians."""

    x_m: float = 0.0
    y_m: float = 0.0
    heading: float = 0.0
    bend: float = 0.0
    """How far the trunk turns to the left between pins and shoulders."""
    neck_turn: float = 0.0
    neck_drop: float = 0.3
    head_drop: float = 0.6
    stride: float = 0.0
    """0 stands square, 1 is a full walking stride."""
    phase: float = 0.0
    tail_swing: float = 0.0


def posed(body: Body, pose: Pose) -> Mesh:
    height = body.withers_height_m
    legs = [
        _swung(leg, 0.7 * height, 0.3 * pose.stride * np.sin(pose.phase - step * np.pi / 2), 0)
        for step, leg in enumerate(body.legs)
    ]
    tail = _swung(body.tail, 0.95 * height, -0.3 * abs(pose.tail_swing), pose.tail_swing)
    whole = join([_head_lowered(body, pose), *legs, tail])
    x, y, z = whole.vertices.T
    # At each step the hips and shoulders roll against each other, and the back rises and falls.
    roll = 0.035 * pose.stride * np.sin(pose.phase) * np.clip(1 - 2 * x / body.length_m, -1, 1)
    z = z * (1 + 0.005 * pose.stride * np.sin(2 * pose.phase + 3 * x / body.length_m)) + roll * y
    knots = [0, 0.95 * body.length_m, body.poll_m]
    turns = [-pose.bend / 2, pose.bend / 2, pose.bend / 2 + pose.neck_turn]
    x, y = _bent(x, y, knots, turns, anchor=body.length_m / 2)
    return Mesh(np.column_stack([x, y, z]), whole.faces).placed(pose.x_m, pose.y_m, pose.heading)


def _swung(part: Mesh, pivot_m: float, forward: float, sideways: float) -> Mesh:
    hanging = np.maximum(pivot_m - part.vertices[:, 2:], 0)
    return Mesh(part.vertices + hanging * (forward, sideways, 0), part.faces)


def _head_lowered(body: Body, pose: Pose) -> Mesh:
    x, y, z = body.barrel.vertices.T
    height, length, poll = body.withers_height_m, body.length_m, body.poll_m
    axis = 0.8 * height
    knots = [0.9 * length, length + 0.1 * height, poll - 0.05 * height, poll + 0.04 * height]
    face = min(pose.neck_drop + pose.head_drop, 1.45)
    x, z = _bent(x, z - axis, knots, [0, -pose.neck_drop, -pose.neck_drop, -face], anchor=0)
    return Mesh(np.column_stack([x, y, z + axis]), body.barrel.faces)


def _bent(
    along: Floats, offset: Floats, knots: list[float], angles: list[float], anchor: float
) -> tuple[Floats, Floats]:
    """Points beside a straight axis, once the axis runs at `angles` at `knots` without stretching.

    The point of the axis at `anchor` becomes the origin.
    """
    stations = np.linspace(along.min(), along.max(), 400)
    direction = np.exp(1j * np.interp(stations, knots, angles))
    axis = np.r_[0, np.cumsum((direction[1:] + direction[:-1]) / 2 * np.diff(stations))]
    axis -= np.interp(anchor, stations, axis)
    points = np.interp(along, stations, axis) + 1j * offset * np.interp(along, stations, direction)
    return points.real, points.imag

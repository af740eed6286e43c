"""What is everything in a scene made of? Closed triangle meshes, in metres, z up."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from topline.arrays import Floats, Indices

Point = Sequence[float] | Floats


@dataclass(frozen=True)
class Mesh:
    """Vertices [N, 3] and faces [M, 3], anticlockwise when seen from outside."""

    vertices: Floats
    faces: Indices

    def placed(self, x: float, y: float, heading: float = 0.0, z: float = 0.0) -> Mesh:
        """Turned about z by `heading` radians, then moved."""
        cos, sin = np.cos(heading), np.sin(heading)
        turn = np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])
        return Mesh(self.vertices @ turn + (x, y, z), self.faces)


def join(meshes: Iterable[Mesh]) -> Mesh:
    vertices: list[Floats] = [np.empty((0, 3))]
    faces: list[Indices] = [np.empty((0, 3), np.int64)]
    count = 0
    for mesh in meshes:
        vertices.append(mesh.vertices)
        faces.append(mesh.faces + count)
        count += len(mesh.vertices)
    return Mesh(np.concatenate(vertices), np.concatenate(faces))


@cache
def _skin(rings: int, around: int) -> Indices:
    here = np.arange(rings * around).reshape(rings, around)
    beside = np.roll(here, -1, axis=1)
    first, last = np.full(around, here.size), np.full(around, here.size + 1)
    corners = [
        (here[:-1], beside[:-1], here[1:]),
        (beside[:-1], beside[1:], here[1:]),
        (first, beside[0], here[0]),
        (last, here[-1], beside[-1]),
    ]
    return np.concatenate([np.stack(triple, axis=-1).reshape(-1, 3) for triple in corners])


def loft(rings: Floats) -> Mesh:
    """A skin over rings [R, K, 3], capped at both ends."""
    vertices = np.vstack([rings.reshape(-1, 3), rings[0].mean(axis=0), rings[-1].mean(axis=0)])
    faces = _skin(*rings.shape[:2])
    inside_out = np.linalg.det(vertices[faces]).sum() < 0
    return Mesh(vertices, faces[:, ::-1] if inside_out else faces)


def limb(path: Sequence[Point], radii: Point, flatten: float = 1.0, around: int = 10) -> Mesh:
    """A round limb along a nearly straight path; `flatten` scales its sideways radius."""
    centres = np.asarray(path, float)
    along = centres[-1] - centres[0]
    along /= np.linalg.norm(along)
    side = np.cross(along, (1, 0, 0) if abs(along[2]) > 0.8 else (0, 0, 1))
    side /= np.linalg.norm(side)
    angle = (np.arange(around)[:, None] + 0.5) * 2 * np.pi / around
    circle = np.cos(angle) * side * flatten + np.sin(angle) * np.cross(along, side)
    return loft(centres[:, None] + np.asarray(radii)[:, None, None] * circle)


def bar(start: Point, end: Point, radius: float, flatten: float = 1.0, around: int = 6) -> Mesh:
    """A tube, or with four sides a plank. Long ones get several rings, as drawing needs."""
    rings = 2 + int(np.linalg.norm(np.subtract(end, start)) / 1.5)
    return limb(list(np.linspace(start, end, rings)), np.full(rings, radius), flatten, around)


def box(x: tuple[float, float], y: tuple[float, float], z: tuple[float, float]) -> Mesh:
    outline = [(y[0], z[0]), (y[1], z[0]), (y[1], z[1]), (y[0], z[1])]
    stations = np.linspace(*x, 2 + int(abs(x[1] - x[0]) / 1.5))
    return loft(np.array([[(station, *corner) for corner in outline] for station in stations]))


def ovoid(start: Point, end: Point, radius: float, flatten: float = 1.0) -> Mesh:
    """A plump ellipsoid between two poles."""
    angle = np.linspace(0.15, np.pi - 0.15, 9)
    path = np.asarray(start) + np.outer((1 - np.cos(angle)) / 2, np.subtract(end, start))
    return limb(list(path), radius * np.sin(angle) ** 0.8, flatten, around=14)

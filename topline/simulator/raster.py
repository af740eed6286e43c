"""What does a ray through each pixel meet? Exact scan conversion of meshes, in numpy."""

import numpy as np

from topline.arrays import Floats, Indices
from topline.camera import Intrinsics
from topline.simulator.mesh import Mesh

_NEAREST_M = 0.15


def _expand(starts: Floats, stops: Floats, limit: int) -> tuple[Indices, Indices]:
    """Every whole number of each [start, stop) within [0, limit), and which range it is from."""
    first = np.clip(np.ceil(starts), 0, limit).astype(np.int32)
    counts = np.clip(np.ceil(stops), 0, limit).astype(np.int32) - first
    source = np.repeat(np.arange(len(counts), dtype=np.int32), counts)
    offsets = first - np.cumsum(counts, dtype=np.int32) + counts
    return np.arange(len(source), dtype=np.int32) + offsets[source], source


def _normals(triangles: Floats) -> Floats:
    return np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])


def _fragments(triangles: Floats, width: int, height: int) -> tuple[Indices, Floats]:
    """The flat pixel index and interpolated value wherever [M, 3, (x, y, value)] cover a pixel."""
    normal = _normals(triangles)
    slope_x, slope_y = -normal[:, 0] / normal[:, 2], -normal[:, 1] / normal[:, 2]
    order = np.argsort(triangles[:, :, 1], axis=1)
    ordered = np.take_along_axis(triangles, order[:, :, None], axis=1)
    rows, face = _expand(ordered[:, 0, 1], ordered[:, 2, 1], height)
    top, middle, bottom = ordered[face].transpose(1, 2, 0)

    def crossing(start: Floats, end: Floats) -> Floats:
        return np.asarray(start[0] + (rows - start[1]) * (end[0] - start[0]) / (end[1] - start[1]))

    upper = rows < middle[1]
    long = crossing(top, bottom)
    short = crossing(np.where(upper, top, middle), np.where(upper, middle, bottom))
    columns, span = _expand(np.minimum(long, short), np.maximum(long, short), width)
    at_left = top[2] + slope_y[face] * (rows - top[1]) - slope_x[face] * top[0]
    return (rows * width)[span] + columns, at_left[span] + slope_x[face][span] * columns


def inverse_depth(
    points: Floats, faces: Indices, lens: Intrinsics, size: tuple[int, int]
) -> Floats:
    """1 / depth [H, W] of the nearest surface, 0 where there is none.

    `points` [N, 3] are in the camera's frame. Faces that reach behind the lens are left out.
    """
    width, height = size
    inverse = 1 / np.maximum(points[:, 2], _NEAREST_M)
    x, y = points[:, 0] * inverse * lens.fx + lens.cx, points[:, 1] * inverse * lens.fy + lens.cy
    ahead = (points[:, 2] > _NEAREST_M)[faces].all(axis=1)
    triangles = np.column_stack([x, y, inverse])[faces[ahead]]
    pixels, values = _fragments(triangles[_normals(triangles)[:, 2] < -1e-9], width, height)
    nearest = np.zeros(width * height, np.float32)
    np.maximum.at(nearest, pixels, values.astype(np.float32))
    return nearest.reshape(height, width)


def enclosed_volume_m3(mesh: Mesh, cell_m: float = 0.008) -> float:
    """The volume inside a mesh whose closed parts may overlap, counting overlaps once."""
    # The odd offset keeps rays off the edges that a symmetric body lays along grid lines.
    points = (mesh.vertices - mesh.vertices.min(axis=0)) / (cell_m, cell_m, 1) + 0.3719
    width, height = np.ceil(points.max(axis=0)[:2]).astype(int) + 1
    triangles = points[mesh.faces]
    upward = _normals(triangles)[:, 2]
    entry_cells, entries = _fragments(triangles[upward < -1e-9], width, height)
    exit_cells, exits = _fragments(triangles[upward > 1e-9], width, height)
    heights = np.concatenate([entries, exits])
    order = np.lexsort([heights, np.concatenate([entry_cells, exit_cells])])
    inside = np.cumsum(np.repeat([1, -1], [len(entries), len(exits)])[order]) > 0
    return float(np.diff(heights[order])[inside[:-1]].sum()) * cell_m**2

"""What does the Kd-network look at? A fixed number of points, in the order of their kd-tree."""

import numpy as np
from scipy.spatial.transform import Rotation

from topline.arrays import Floats

DEPTH = 9
POINTS = 2**DEPTH


def leaves(points: Floats) -> Floats:
    """[POINTS, (x, y, z, split)]. Row n's split is the axis of node n; the root is node 1."""
    chosen = points[np.random.default_rng(0).choice(len(points), POINTS, len(points) < POINTS)]
    chosen = chosen - chosen.mean(axis=0)
    chosen /= max(np.sqrt((chosen**2).sum(axis=1).mean()), 1e-9)
    splits = [np.zeros(1, int)]
    for level in range(DEPTH):
        nodes = chosen.reshape(2**level, -1, 3)
        splits.append(np.ptp(nodes, axis=1).argmax(axis=1))
        along = np.take_along_axis(nodes, splits[-1][:, None, None], axis=2)
        chosen = np.take_along_axis(nodes, along.argsort(axis=1), axis=1).reshape(-1, 3)
    return np.asarray(np.c_[chosen, np.concatenate(splits)].astype(np.float32))


def augmented(points: Floats) -> list[Floats]:
    """The paper's ten: turned in the picture's plane by eighths, and mirrored both ways."""
    turns = Rotation.from_euler("y", np.arange(8)[:, None] * 45, degrees=True).as_matrix()
    return [*(points @ turn for turn in turns), points * (-1, 1, 1), points * (1, 1, -1)]

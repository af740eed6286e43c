"""What stands in a cloud, and on what? Filters, the ground and clusters, in any orientation."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import open3d
from scipy.ndimage import maximum_filter

from topline.arrays import Floats, Mask, few
from topline.clouds.silhouette import back_height_m

VOXEL_M, GAP_M, RANGE_M = 0.03, 0.09, 5.0
PLANE_M, NEIGHBOURS = 0.03, 6
_PLANES, _CLUSTERS, _FEWEST_VOXELS = 3, 3, 250


@dataclass(frozen=True)
class Standing:
    """A cluster, in the frame in which it would be standing on a floor at z = 0, along x."""

    axes: Floats
    origin: Floats
    members: Mask
    """Of the cloud's points."""
    points: Floats
    """Enough of the members."""
    on_floor: bool

    def in_input(self, points: Floats) -> Floats:
        return np.asarray(points @ self.axes + self.origin)


def thinned(points: Floats, voxel_m: float = VOXEL_M) -> open3d.geometry.PointCloud:
    """Range, voxel and statistical filters. The points must be centred."""
    within = np.logical_and.reduce(np.abs(points.T) < RANGE_M)
    cloud = as_cloud(points.compress(within, axis=0)).voxel_down_sample(voxel_m)
    return cloud.remove_statistical_outlier(10, 2.5)[0]


def as_cloud(points: Floats) -> open3d.geometry.PointCloud:
    return open3d.geometry.PointCloud(
        open3d.utility.Vector3dVector(np.require(points, float, ["C", "W"]))
    )


def readings(points: Floats) -> Iterator[Iterator[Standing]]:
    """With every floor and wall taken away; then, as one may be a flat flank, with each alone."""
    # The cloud's own axes make the voxels, and so every result, the same however it was turned.
    sample = few(points, 20_000)
    axes = _own_axes(sample - sample.mean(axis=0))
    centre = np.median(sample @ axes.T, axis=0) @ axes
    local = (axes @ points.T).T  # each coordinate is then contiguous
    local -= axes @ centre
    voxels = np.asarray(thinned(local).points)
    voxels = voxels[np.lexsort(np.rint(voxels.T * 1e4))]
    found = _boundaries(voxels)
    for kept in (found, *([each] for each in found if len(found) > 1)):
        loose = np.all([np.ones(len(voxels), bool), *(off for _, off in kept)], axis=0)
        yield (
            replace(each, axes=each.axes @ axes, origin=each.origin @ axes + centre)
            for each in _standing(local, voxels[loose], [plane for plane, _ in kept])
        )


def _standing(local: Floats, voxels: Floats, floors: list[Floats]) -> Iterator[Standing]:
    """Each large cluster on each plane that could be the floor, and then on its own feet."""
    if len(voxels) < _FEWEST_VOXELS:
        return
    labels = np.asarray(as_cloud(voxels).cluster_dbscan(GAP_M, NEIGHBOURS))
    sizes = np.bincount(labels + 1)[1:]
    for label in np.argsort(-sizes)[:_CLUSTERS]:
        if sizes[label] < _FEWEST_VOXELS:
            return
        cluster = voxels[labels == label]
        members = _near(local, cluster)
        # By place in the file, so that one member more or less does not change the others.
        step = np.count_nonzero(members) // 30_000 + 1
        inside = local[::step][members[::step]]
        for plane, on_floor in [*((each, True) for each in floors), (_underfoot(cluster), False)]:
            if on_floor:
                plane = _beneath(plane, local, cluster)
            heights = cluster @ plane[:3] + plane[3]
            if heights.min() < 0.55 and 0.5 < np.percentile(heights, 97) < 2.2:
                frame = _along(cluster, plane)
                origin = -plane[3] * plane[:3]
                upright = (inside - origin) @ frame.T
                yield Standing(frame, origin, members, upright, on_floor)


def _own_axes(centred: Floats) -> Floats:
    """Rows, the longest first, each pointing the way in which the points trail."""
    axes = np.linalg.eigh(centred.T @ centred)[1].T[::-1]
    along = centred @ axes.T
    return np.asarray(axes * np.where((along * np.abs(along)).sum(axis=0) < 0, -1, 1)[:, None])


def _boundaries(voxels: Floats) -> list[tuple[Floats, Mask]]:
    """Planes with next to nothing behind them, as floors and walls have; and what is off each."""
    planes: list[tuple[Floats, Mask]] = []
    loose, untried = np.ones(len(voxels), bool), np.ones(len(voxels), bool)
    open3d.utility.random.seed(0)
    # A scrap of floor under a lone animal is found only by looking at its ends, up and down.
    ends = [
        side > np.percentile(side, share)
        for side in (voxels[:, 1], -voxels[:, 1])
        for share in (88, 78)[: len(voxels)]
    ]
    for end in (*[None] * (_PLANES + 1), *ends):
        pool = voxels[untried if end is None else loose & end][:: len(voxels) // 8000 + 1]
        if len(pool) < 100 or len(planes) == _PLANES:
            continue
        rough = np.asarray(as_cloud(pool).segment_plane(PLANE_M, 3, 300)[0])
        plane = _refined(rough, pool)
        heights = voxels @ plane[:3] + plane[3]
        if (heights > 0.15).sum() < (heights < -0.15).sum():
            plane, heights = -plane, -heights
        untried &= np.abs(heights) > 2 * PLANE_M
        # A flank also has nothing behind it, but all the rest lies close in front.
        if (heights < -0.15).mean() < 0.015 and (heights > 0.6).mean() > 0.04 and _flat(heights):
            noise_m = np.percentile(-heights[heights <= 0], 90) if (heights <= 0).any() else 0
            loose &= (off := heights > 0.06 + 1.5 * noise_m)
            planes.append((plane, off))
    return planes


def _flat(heights: Floats) -> bool:
    """Far more lies in the plane than just off it."""
    on = (np.abs(heights) < 0.08).sum()
    return bool(on > 80 and on > 2 * ((heights > 0.12) & (heights < 0.28)).sum())


def _refined(plane: Floats, points: Floats, weights: Floats | float = 1) -> Floats:
    points = np.asfortranarray(points)
    for _ in range(10):
        off = np.minimum(((points @ plane[:3] + plane[3]) / (2 * PLANE_M)) ** 2, 27)
        trust = weights * np.exp(-off)
        centre = trust @ points / trust.sum()
        scatter = ((points - centre).T * trust) @ (points - centre) / trust.sum()
        # A narrow strip cannot fix a tilt, so the normal that it came with counts a little.
        normal = np.linalg.eigh(scatter - 1e-3 * np.outer(plane[:3], plane[:3]))[1][:, 0]
        normal *= np.sign(normal @ plane[:3])
        plane = np.r_[normal, -normal @ centre]
    return plane


def _beneath(plane: Floats, points: Floats, cluster: Floats) -> Floats:
    """Fitted again to the floor near the animal, since a yard is not flat."""
    points = few(points, 20_000)
    ground = points[np.abs(points @ plane[:3] + plane[3]) < 0.15]
    away = ((ground - cluster.mean(axis=0)) ** 2).sum(axis=1)
    return _refined(plane, ground, np.exp(-away / 2))


def _underfoot(cluster: Floats) -> Floats:
    """With no floor in the cloud: the plane on which the front and the hind feet rest."""
    centred = cluster - cluster.mean(axis=0)
    forward, down, _ = _own_axes(centred)
    for _ in range(3):
        along, low = centred @ forward, centred @ down
        feet = [np.flatnonzero(side * along > 0) for side in (1, -1)]
        front, hind = (centred[each[np.argsort(-low[each])[:3]]].mean(axis=0) for each in feet)
        stride = front - hind
        forward = (stride @ forward) * forward + (stride @ down) * down
        forward /= np.linalg.norm(forward)
        down = down - (down @ forward) * forward
        down /= np.linalg.norm(down)
    return np.asarray(np.r_[-down, down @ (front + cluster.mean(axis=0))])


def _along(cluster: Floats, plane: Floats) -> Floats:
    """Rows (along, across, up), by the principal axis of the top of the back."""
    up, heights = plane[:3], cluster @ plane[:3] + plane[3]
    top = cluster[heights > 0.88 * back_height_m(np.c_[cluster[:, :2], heights])]
    level = top - np.outer(top @ up, up)
    forward = np.linalg.eigh(np.cov(level.T))[1][:, -1]
    return np.array([forward, np.cross(up, forward), up])


def _near(points: Floats, cluster: Floats) -> Mask:
    """The points whose voxel is one of the cluster's, or beside one."""
    corner = cluster.min(axis=0) - 2 * VOXEL_M
    cells = ((cluster - corner) / VOXEL_M).astype(int)
    taken = np.zeros(cells.max(axis=0) + 4, bool)
    taken[*cells.T] = True
    places = ((points - corner) * (1 / VOXEL_M)).astype(np.intp).T
    return np.asarray(
        maximum_filter(taken, 3).take(np.ravel_multi_index(tuple(places), taken.shape, "clip"))
    )

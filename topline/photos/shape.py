"""How large is a silhouette? Its measures in diameters of the marker: a photo has no scale."""

import cv2
import numpy as np

from topline.body.refusal import Reason, RefusalError
from topline.photos.subject import Subject

_ROWS = 120
_STATIONS = np.linspace(0.1, 0.9, 7)


def shape_traits(subject: Subject) -> dict[str, float]:
    """Sizes in markers, and proportions, which need no marker and tell of age and flesh."""
    if subject.marker is None or subject.marker.sum() < 9:
        raise RefusalError(Reason.NO_MARKER)
    whole = subject.mask[subject.box].astype(np.float32)
    scale = _ROWS / len(whole)
    body = (
        np.pad(cv2.resize(whole, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA), 2) > 0.5
    )
    inward = cv2.distanceTransform(body.view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    radius = float(inward.max())

    def thicker_than(share: float) -> np.ndarray:
        core = (inward < share * radius).view(np.uint8)
        return cv2.distanceTransform(core, cv2.DIST_L2, cv2.DIST_MASK_PRECISE) < share * radius

    trunk, fleshy = thicker_than(0.7), thicker_than(0.25)
    if np.nonzero(fleshy & ~trunk)[1].mean() < np.nonzero(trunk)[1].mean():  # the head goes right
        body, trunk, fleshy = (np.fliplr(each) for each in (body, trunk, fleshy))
        inward = np.fliplr(inward)
    left, top, length, _ = cv2.boundingRect(np.ascontiguousarray(trunk).view(np.uint8))
    columns = np.rint(left + _STATIONS * (length - 1)).astype(int)
    depths, tops = fleshy[:, columns].sum(axis=0) + 1, fleshy[:, columns].argmax(axis=0)
    ground = np.flatnonzero(body[:, : left + length].any(axis=1))[-1]
    spread = np.linalg.eigvalsh(np.cov(np.nonzero(subject.marker)))
    marker = 4 * scale * np.sqrt(spread[1])  # its long axis, which a slant does not shorten
    if not radius / 20 < marker < 2 * radius or spread[0] < 0.1 * spread[1]:
        raise RefusalError(Reason.NO_MARKER)
    legs = inward[top + round(2.4 * radius) :, : left + length]
    lengths = {
        "side": np.sqrt(body.sum()),
        "trunk": np.sqrt(trunk.sum()),
        "girth": 2 * radius,
        "length": length,
        "height": ground - top + 1,
        "reach": body.shape[1],
        "head": np.sqrt(body[:, left + length :].sum() + 1),
        "leg": (legs.max(axis=1, initial=0).mean() if legs.size else 0) + 0.5,
        **{f"depth_{at}": depth for at, depth in enumerate(depths, start=1)},
        **{f"topline_{at}": max(ground - row, 1) for at, row in enumerate(tops, start=1)},
    }
    traits = {
        f"{name}_in_markers": lengths[name] / marker
        for name in ("side", "trunk", "girth", "length", "height")
    }
    traits |= {
        f"{name}_to_trunk": size / lengths["trunk"]
        for name, size in lengths.items()
        if name != "trunk"
    }
    traits["trunk_in_picture"] = lengths["trunk"] / scale / max(subject.mask.shape)
    return {name: float(value) for name, value in traits.items()}

"""Who else walks under the camera? People and dogs, which must never be weighed."""

from numpy.random import Generator

from topline.simulator.mesh import Mesh, bar, join, ovoid


def person(rng: Generator) -> Mesh:
    """Someone upright or stooping, facing +x, with the arms anywhere."""
    height, girth = rng.uniform(1.5, 1.95), rng.uniform(0.11, 0.17)
    stoop = rng.uniform(0, 0.45) * rng.integers(2)
    hip, shoulder = 0.52 * height, 0.82 * height - 0.8 * stoop
    parts = [
        ovoid((0, 0, hip - 0.15), (stoop, 0, shoulder + 0.05), girth, flatten=1.5),
        bar((stoop, -0.2, shoulder - 0.04), (stoop, 0.2, shoulder - 0.04), 0.07),
        ovoid((stoop, 0, shoulder + 0.04), (1.3 * stoop, 0, shoulder + 0.3), 0.1),
    ]
    for side in (1, -1):
        hand = stoop + rng.uniform(-0.1, 0.55), side * rng.uniform(0.2, 0.5), rng.uniform(0.7, 1.4)
        parts.append(bar((stoop, side * 0.21, shoulder - 0.04), hand, 0.045))
        parts.append(bar((0, side * 0.1, hip), (rng.normal(0, 0.15), side * 0.13, 0), 0.075))
    return join(parts)


def dog(rng: Generator) -> Mesh:
    """A dog facing +x."""
    height = rng.uniform(0.35, 0.7)
    level, half, radius = 0.78 * height, 0.55 * height, 0.2 * height
    parts = [
        ovoid((-half, 0, level), (half, 0, level), radius, flatten=0.9),
        ovoid((0.8 * half, 0, level), (1.7 * half, rng.normal(0, 0.06), height), 0.6 * radius),
        bar((-half, 0, level), (-1.7 * half, rng.normal(0, 0.1), rng.uniform(0.2, height)), 0.025),
    ]
    for x in (-0.7 * half, 0.7 * half):
        for y in (-0.5 * radius, 0.5 * radius):
            parts.append(bar((x, y, level), (x + rng.normal(0, 0.05), y, 0), 0.025))
    return join(parts)

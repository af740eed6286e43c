"""What shape is an animal? Its body standing square, with the neck stretched level.

x runs from the pins towards the muzzle, y to the animal's left and z up from the floor.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.interpolate import PchipInterpolator

from topline.arrays import Floats
from topline.simulator.animal import Animal, Kind
from topline.simulator.mesh import Mesh, join, limb, loft, ovoid
from topline.simulator.raster import enclosed_volume_m3

# Places along the trunk, as shares of the length from the pins to the point of the shoulder.
HOOKS = 0.27
WITHERS = 0.83


@dataclass(frozen=True)
class Body:
    animal: Animal
    barrel: Mesh
    """Trunk, neck, head, ears and udder: all that follows the spine."""
    legs: tuple[Mesh, ...]
    """Left hind, left fore, right hind, right fore: the order in which they step."""
    tail: Mesh
    length_m: float
    poll_m: float
    withers_height_m: float
    hip_height_m: float

    @cached_property
    def width_m(self) -> float:
        return float(np.ptp(self.barrel.vertices[self.barrel.vertices[:, 0] < self.length_m, 1]))

    @cached_property
    def volume_m3(self) -> float:
        return enclosed_volume_m3(join([self.barrel, *self.legs, self.tail]))

    def weight_kg(self, day: int = 0) -> float:
        """What a scale would show on that day."""
        usual_kg = self.volume_m3 * self.animal.density_kg_m3
        return usual_kg + usual_kg * self.animal.gut_fill(day)


def build(animal: Animal) -> Body:
    rng = np.random.default_rng([animal.seed, 2])
    height, length = animal.withers_height_m, animal.length
    poll = length + rng.normal(0.34 if animal.kind is Kind.DAIRY else 0.29, 0.025)
    rings = _sculpt(_rings(_sections(animal, poll, rng)), animal, rng)
    topline = rings[:, :, 2].max(axis=1)
    withers, hip, tailhead = np.interp([WITHERS, HOOKS, 0.02], rings[:, 0, 0] / length, topline)
    barrel = join([loft(rings), *_ears(poll, rng), *_udder(animal)])
    dock = [(0.07, 0, tailhead - 0.02), (-0.015, 0, tailhead - 0.05), (-0.03, 0, 0.75)]
    tail = limb([*dock, (-0.04, 0, 0.45), (-0.04, 0, 0.3)], [0.025, 0.024, 0.015, 0.014, 0.022])

    def in_metres(mesh: Mesh) -> Mesh:
        return Mesh(mesh.vertices * height, mesh.faces)

    legs = tuple(map(in_metres, _legs(animal)))
    lengths = (float(share * height) for share in (length, poll, withers, hip))
    return Body(animal, in_metres(barrel), legs, in_metres(tail), *lengths)


def _sections(animal: Animal, poll: float, rng: np.random.Generator) -> Floats:
    """Cross-sections [S, 6] from rump to muzzle, in withers heights.

    Columns: x, top, bottom, width, how far below the top it is widest, and how square the top
    is (1 is a roof, 2 an ellipse).
    """
    fat, beef = animal.condition - 3, float(animal.kind is Kind.BEEF)
    length, neck = animal.length, animal.neck * (1 + 0.06 * fat)
    barrel, shoulders = animal.barrel * (1 + 0.045 * fat), animal.shoulders * (1 + 0.05 * fat)
    hips, thighs = animal.hips * (1 + 0.02 * fat), animal.hips * (0.93 + 0.12 * beef + 0.05 * fat)
    flank, girth = 0.42 * hips + 0.58 * barrel, 0.27 * barrel + 0.70 * shoulders
    chest = 1 - animal.depth * (1 + 0.012 * fat)
    belly = chest - rng.normal(0.01, 0.008)
    hip = 1 + rng.normal(0.02 + 0.02 * (1 - animal.maturity), 0.014)
    back = (1 + hip) / 2 - rng.normal(0.008, 0.008)
    pins = hip - rng.normal(0.03, 0.014)
    crest = 0.04 * animal.bull * animal.maturity + rng.normal(0, 0.008)
    # A dairy rump is a flat shelf of bone. A beef one is a gable over the thighs.
    ridge, rump, shelf = 1.6 + 0.2 * beef, 0.16 + 0.12 * beef, 2.5 - 0.65 * beef
    blade, dewlap = 0.29 + 0.06 * beef, (0.04 + 0.07 * beef) * (0.4 + 0.6 * animal.maturity)
    sections = np.array(
        [
            (-0.015, pins - 0.07, 0.65, 0.15 * hips, 0.1, 2.0),
            (0.0, pins - 0.02, 0.54, 0.48 * hips, rump - 0.03, shelf - 0.1),
            (0.05 * length, pins, chest + 0.04, 0.79 * thighs, rump, shelf),
            (
                0.14 * length,
                hip - 0.008,
                chest + 0.02,
                0.98 * thighs,
                rump,
                shelf - 0.1 + 0.2 * beef,
            ),
            (HOOKS * length, hip, chest + 0.05, 1.05 * hips, rump, shelf + 0.25),
            (0.37 * length, (hip + back) / 2, belly + 0.02, flank, 0.3, 2.1),
            (0.49 * length, back, belly, barrel, 0.32, 1.85 + 0.15 * beef),
            (0.61 * length, back - 0.003, belly, 0.94 * barrel, 0.32, 1.8 + 0.2 * beef),
            (0.74 * length, 0.997, chest, girth, 0.32, ridge + 0.1),
            (WITHERS * length, 1.0, chest, shoulders, blade, ridge),
            (0.93 * length, 0.985 + crest, chest, 0.97 * shoulders, blade, ridge + 0.05),
            (length, 0.97 + crest, chest + 0.01, 0.45 * shoulders + 0.6 * neck, blade, ridge),
            (length + 0.07, 0.96 + crest, chest + 0.15 - dewlap, 1.1 * neck, 0.21, 1.8),
            (poll - 0.11, 0.955, 0.7 - dewlap, 0.9 * neck, 0.13, 2.0),
            (poll - 0.04, 0.96, 0.71 - dewlap / 2, 0.06 + 0.5 * neck, 0.1, 2.1),
            (poll, 0.97, 0.71, 0.11 + 0.3 * neck, 0.06, 2.8),
            (poll + 0.10, 0.96, 0.72, 0.12 + 0.3 * neck, 0.06, 2.8),
            (poll + 0.24, 0.935, 0.79, 0.115, 0.06, 2.3),
            (poll + 0.32, 0.925, 0.81, 0.115, 0.05, 2.3),
            (poll + 0.345, 0.90, 0.84, 0.05, 0.03, 2.0),
        ]
    )
    sections[:, 3] *= rng.normal(1, 0.018, len(sections))
    sections[:, 4] *= rng.normal(1, 0.05)
    sections[:, 5] += 0.1 * fat + rng.normal(0, 0.07)
    sections[3:11, 0] += rng.normal(0, 0.008, 8)
    return sections


def _rings(sections: Floats) -> Floats:
    """Vertices [R, K, 3] of the smooth body, closest together over the rump and the back."""
    muzzle = sections[-1, 0]
    x = np.interp(np.arange(88), [0, 6, 32, 87], [sections[0, 0], 0.02, 0.42, muzzle])
    profile = PchipInterpolator(sections[:, 0], sections[:, 1:])(x)
    top, bottom, width, drop, squareness = profile.T[:, :, None]
    angle = np.r_[np.linspace(0, np.pi, 41), np.linspace(np.pi, 2 * np.pi, 14)[1:-1]]
    cos, sin = np.cos(angle), np.sin(angle)
    power = np.where(sin >= 0, squareness, 2.25)
    radius = (np.abs(cos) ** power + np.abs(sin) ** power) ** (-1 / power)
    reach = np.where(sin >= 0, drop, top - drop - bottom)
    y, z = width / 2 * radius * cos, top - drop + reach * radius * sin
    return np.stack(np.broadcast_arrays(x[:, None], y, z), axis=-1)


def _sculpt(rings: Floats, animal: Animal, rng: np.random.Generator) -> Floats:
    """Raises the bones and sinks the hollows between them; fat buries both."""
    x, y, z = rings.transpose(2, 0, 1).copy()
    along, across = x / animal.length, np.abs(y) / (animal.hips / 2)
    upper = np.clip((z - z.max(axis=1, keepdims=True)) / 0.2 + 1.5, 0, 1)
    lean = np.clip((4.6 - animal.condition) / 1.6, 0, 2) * (0.6 + 0.4 * animal.maturity)
    lean *= 1.0 if animal.kind is Kind.DAIRY else 0.5
    # (along, across, their spreads, lift in withers heights at lean = 1)
    features = [
        (HOOKS, 0.88, 0.035, 0.17, 0.022),  # hooks
        (0.02, 0.42, 0.025, 0.14, 0.016),  # pins
        (0.05, 0.0, 0.06, 0.13, 0.012),  # tailhead
        (0.05, 0.26, 0.035, 0.10, -0.010),  # the hollows beside it
        (0.15, 0.62, 0.055, 0.22, -0.014),  # thurls
        (0.24, 0.42, 0.06, 0.18, -0.009),  # between the spine and the hooks
        (0.55, 0.0, 0.33, 0.10, 0.006),  # spine
        (0.39, 0.55, 0.06, 0.10, 0.006),  # ends of the short ribs
        (0.37, 0.90, 0.045, 0.20, -0.022),  # the hollow of the flank
        (0.76, 0.50, 0.035, 0.30, -0.008),  # behind the shoulder blades
    ]
    for at_along, at_across, long, wide, lift in features:
        distance = ((along - at_along) / long) ** 2 + ((across - at_across) / wide) ** 2
        z += upper * lean * lift * rng.normal(1, 0.15) * np.exp(-distance / 2)
    humped = animal.kind is Kind.BEEF and rng.random() < 0.08
    hump = np.exp(-(((along - 0.95) / 0.045) ** 2 + (across / 0.3) ** 2) / 2)
    z += upper * humped * animal.maturity * 0.06 * hump
    rumen = rng.normal(0.03, 0.035) * np.exp(-(((along - 0.46) / 0.11) ** 2) / 2)
    y += rumen * np.abs(y)
    for _ in range(6):
        wave = np.cos(rings @ rng.normal(0, 14, 3) + rng.uniform(0, 2 * np.pi))
        y, z = y * (1 + 0.005 * wave), z + 0.0009 * wave
    return np.stack([x, y, z], axis=-1)


def _ears(poll: float, rng: np.random.Generator) -> list[Mesh]:
    reach, sweep, droop = rng.uniform(0.17, 0.25), rng.normal(0, 0.04), rng.normal(0.01, 0.03)
    return [
        ovoid((poll, side * 0.05, 0.92), (poll + sweep, side * reach, 0.92 - droop), 0.028, 1.3)
        for side in (1, -1)
    ]


def _udder(animal: Animal) -> list[Mesh]:
    if animal.bull or animal.maturity < 0.9:
        return []
    radius, level = 0.12 if animal.kind is Kind.DAIRY else 0.07, 1.03 - animal.depth
    return [ovoid((0.07 * animal.length, 0, level), (0.36 * animal.length, 0, level), radius)]


def _legs(animal: Animal) -> list[Mesh]:
    chest, length = 1 - animal.depth, animal.length
    muscle = animal.hips / 0.4
    levels = [0.8, chest + 0.06, 0.34, 0.28, 0.12, 0.0]
    hind_x = 0.13 * length + np.array([0.02, 0.01, -0.08, -0.09, -0.08, -0.05])
    hind_radii = [0.09 * muscle, 0.15 * muscle, 0.065, 0.052, 0.034, 0.047]
    fore_radii = [0.03 * muscle, 0.09 * muscle, 0.052, 0.044, 0.033, 0.047]
    legs = []
    for side in (1, -1):
        hind = [(x, side * 0.25 * animal.hips, z) for x, z in zip(hind_x, levels, strict=True)]
        fore = [(0.85 * length, side * 0.27 * animal.shoulders, z) for z in levels]
        legs += [limb(hind, hind_radii, flatten=0.65), limb(fore, fore_radii, flatten=0.7)]
    return legs

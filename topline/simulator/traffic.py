"""What happens in a lane over hours? Animals, people, a gate and a tag reader, with the truth."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from topline.arrays import Depth, Floats
from topline.simulator.anatomy import Body
from topline.simulator.bystanders import person
from topline.simulator.mesh import Mesh, bar, join
from topline.simulator.passage import Gait, draw_gait
from topline.simulator.pose import posed
from topline.simulator.scene import Scene

_OFFSTAGE_M = 4.5
_READ_M, _STRAY_READ_M = 0.55, 2.5
_READS_PER_S, _STRAY_READS_PER_S, _NEXT_PEN_READS_PER_S = 8.0, 0.15, 0.004
"""The reader is under the camera. It hears a tag in range often, and a neighbour now and then."""


@dataclass(frozen=True)
class Walker:
    body: Body
    eid: str | None
    """None for an animal that has lost its tag."""


@dataclass(frozen=True)
class Moment:
    time_s: float
    depth_mm: Depth
    reads: list[str]
    places_m: dict[int, float]
    """Along the lane, of each animal on its way, by its position in the herd."""


@dataclass(frozen=True)
class _Follower:
    number: int
    walker: Walker
    gait: Gait
    behind_m: float
    ear_m: float


def traffic(
    rng: Generator, scene: Scene, herd: Iterator[Walker], frames_per_s: float
) -> Iterator[Moment]:
    """The herd passes in ones, twos and threes, either way; some stop, back up or back out."""
    step_s, clock = 1 / frames_per_s, itertools.count()
    walkers = enumerate(herd)
    gate = _gate(rng, scene)
    while group := list(itertools.islice(walkers, int(rng.choice([1, 2, 3], p=[0.7, 0.2, 0.1])))):
        if rng.random() < 0.1:
            gate = _gate(rng, scene)
        followers = _nose_to_tail(rng, scene, group)
        turn, end_m = rng.choice([0, np.pi]), _OFFSTAGE_M + followers[-1].behind_m
        drover, drover_m = None, followers[-1].behind_m + rng.uniform(1.5, 3)
        if rng.random() < 0.2:  # on the animals' heels, or walking through on their own later
            drover, drover_m = person(rng), drover_m + 6 * (rng.random() < 0.4)
            end_m = _OFFSTAGE_M + drover_m
        shots: list[Depth] = []
        last_m = None
        for front_m in _journey(rng, end_m, step_s):
            places = {each.number: front_m - each.behind_m for each in followers}
            if front_m != last_m:
                shots, last_m = [], front_m
            if len(shots) < 4:  # a few frames in turn are enough for a scene at a standstill
                cattle = [
                    posed(each.walker.body, each.gait.at(each.walker.body, places[each.number]))
                    for each in followers
                    if abs(places[each.number]) < _OFFSTAGE_M
                ]
                people = [drover.placed(front_m - drover_m, 0).placed(0, 0, turn)] if drover else []
                turned = [animal.placed(0, 0, turn) for animal in cattle]
                shots.append(scene.shoot(rng, turned, [gate, *people])[0])
            shots = shots[1:] + shots[:1] if len(shots) == 4 else shots
            reads = _reads(rng, followers, front_m, step_s)
            yield Moment(next(clock) * step_s, shots[-1], reads, places)


def _nose_to_tail(rng: Generator, scene: Scene, group: list[tuple[int, Walker]]) -> list[_Follower]:
    followers, tail_m = [], None
    for number, walker in group:
        gait = draw_gait(rng, walker.body, scene.lane)
        gait = replace(gait, start=replace(gait.start, heading=0))
        reach_m = float(posed(walker.body, gait.at(walker.body, 0)).vertices[:, 0].max())
        behind_m = 0.0 if tail_m is None else tail_m + reach_m + rng.uniform(-0.1, 0.5)
        followers.append(_Follower(number, walker, gait, behind_m, reach_m - 0.2))
        tail_m = behind_m + walker.body.length_m / 2
    return followers


def _journey(rng: Generator, end_m: float, step_s: float) -> Floats:
    """Where the leader is at each frame."""
    speed = rng.uniform(2.2, 3.5) if rng.random() < 0.25 else rng.uniform(0.7, 1.6)
    balk_m = rng.uniform(-1.2, 1.0)
    # Each leg is (where to, speed, how long to stand there).
    legs = [(-_OFFSTAGE_M, speed, rng.uniform(0.1, 20))]
    match rng.choice(["straight", "stops", "backs up", "backs out"], p=[0.65, 0.15, 0.1, 0.1]):
        case "stops":
            legs += [
                (balk_m, speed, rng.uniform(60, 180) if rng.random() < 0.1 else rng.uniform(1, 8))
            ]
        case "backs up":
            legs += [(balk_m, speed, 1.0), (balk_m - rng.uniform(0.5, 1.5), 0.6, 1.0)]
        case "backs out":
            legs += [(balk_m, speed, 1.0), (-_OFFSTAGE_M, 0.8, rng.uniform(1, 20))]
    times, places = [0.0], [-_OFFSTAGE_M]
    for place_m, pace, standing_s in [*legs, (end_m, speed, 0.1)]:
        arrival_s = times[-1] + abs(place_m - places[-1]) / pace
        times += [arrival_s, arrival_s + standing_s]
        places += [place_m, place_m]
    return np.asarray(np.interp(np.arange(0, times[-1], step_s), times, places))


def _reads(rng: Generator, followers: list[_Follower], front_m: float, step_s: float) -> list[str]:
    reads = []
    for each in followers:
        away_m = abs(front_m - each.behind_m + each.ear_m)
        rate = _READS_PER_S if away_m < _READ_M else _STRAY_READS_PER_S * (away_m < _STRAY_READ_M)
        if each.walker.eid and rng.random() < rate * step_s:
            reads.append(each.walker.eid)
    if rng.random() < _NEXT_PEN_READS_PER_S * step_s:
        reads.append(f"999{rng.integers(9 * 10**10, 10**11):012d}")
    return reads


def _gate(rng: Generator, scene: Scene) -> Mesh:
    """A gate in the lane's side, left at any angle."""
    angle, side_m = rng.uniform(0, np.pi), scene.lane.half_width_m + 0.15
    tip = 0.8 + 1.2 * np.cos(angle), side_m + 1.2 * np.sin(angle)
    return join(bar((0.8, side_m, z), (*tip, z), 0.04) for z in (0.4, 0.7, 1.0, 1.3))

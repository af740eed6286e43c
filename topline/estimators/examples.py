"""What does a model learn from? Rows of traits with their labels, always split by animal."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from topline.arrays import Floats, Indices, Mask

LANE = "lane:"
"""Begins the name of a column that is 1 for the passages of one lane."""
Row = Mapping[str, float | Floats]


@dataclass(frozen=True)
class Inputs:
    """Columns by name: [N] for a trait, [N, D] for a backbone's features. NaN is missing."""

    columns: Mapping[str, Floats]
    count: int

    @classmethod
    def of(cls, rows: Sequence[Row]) -> Inputs:
        samples = {name: value for row in rows for name, value in row.items()}
        columns = {}
        for name, sample in samples.items():
            missing = sample * 0 + _absent(name)
            columns[name] = np.array([row.get(name, missing) for row in rows], float)
        return cls(columns, len(rows))

    def matrix(self, names: Iterable[str]) -> Floats:
        return np.column_stack([self._column(name) for name in names])

    def has(self, names: Iterable[str]) -> Mask:
        return np.asarray(np.isfinite(self.matrix(names)).all(axis=1))

    def take(self, rows: Mask | Indices) -> Inputs:
        columns = {name: column[rows] for name, column in self.columns.items()}
        return Inputs(columns, len(np.arange(self.count)[rows]))

    @property
    def lanes(self) -> list[str]:
        return [name for name, at in self.columns.items() if name.startswith(LANE) and at.any()]

    def _column(self, name: str) -> Floats:
        return self.columns[name] if name in self.columns else np.full(self.count, _absent(name))


def _absent(name: str) -> float:
    return 0.0 if name.startswith(LANE) else np.nan


@dataclass(frozen=True)
class Examples:
    inputs: Inputs
    labels: Floats
    """In kilograms or points."""
    animals: NDArray[np.str_]
    importance: Floats
    """From 0 to 1. Old labels count for less."""

    @classmethod
    def of(cls, rows: Sequence[Row], labels: Sequence[float], animals: Sequence[str]) -> Examples:
        return cls(Inputs.of(rows), np.array(labels, float), np.array(animals), np.ones(len(rows)))

    def __len__(self) -> int:
        return len(self.labels)

    @cached_property
    def animal_numbers(self) -> Indices:
        return np.unique(self.animals, return_inverse=True)[1]

    @property
    def head_count(self) -> int:
        return int(self.animal_numbers.max(initial=-1)) + 1

    @cached_property
    def weights(self) -> Floats:
        """An animal's error is mostly its own, so it counts once however many rows it has."""
        shares = self.importance / np.bincount(self.animal_numbers)[self.animal_numbers]
        return np.asarray(shares * self.head_count / shares.sum())

    def take(self, rows: Mask | Indices) -> Examples:
        return replace(
            self,
            inputs=self.inputs.take(rows),
            labels=self.labels[rows],
            animals=self.animals[rows],
            importance=self.importance[rows],
        )

    def folds(self, count: int, shuffle: int = 0) -> list[Mask]:
        return folds(self.animals, count, shuffle)


def folds(groups: NDArray[np.str_], count: int, shuffle: int = 0) -> list[Mask]:
    """The held-out rows of each fold. All rows of one group are in one fold."""
    names, numbers = np.unique(groups, return_inverse=True)
    fold = (np.random.default_rng(shuffle).permutation(len(names)) % count)[numbers]
    return [fold == each for each in range(min(count, len(names)))]

"""How good is a model on animals that it never saw? Cross-validation, and the figures from it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import astuple, dataclass

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import cohen_kappa_score

from topline.arrays import Floats, Mask
from topline.estimators.contest import Contest
from topline.estimators.examples import Examples
from topline.estimators.learners import Task
from topline.estimators.model import Estimates
from topline.estimators.quantities import Scale

_RESAMPLES = 4000


@dataclass(frozen=True)
class HeldOut:
    """[N] each: every example's estimate, from a model that was fitted without its animal."""

    animals: NDArray[np.str_]
    actual: Floats
    value: Floats
    low: Floats
    high: Floats

    @classmethod
    def of(cls, examples: Examples, folds: Iterable[tuple[Mask, Estimates]]) -> HeldOut:
        columns = np.full((3, len(examples)), np.nan)
        for rows, estimates in folds:
            columns[:, rows] = estimates.value, estimates.low, estimates.high
        return cls(examples.animals, examples.labels, *columns)

    def take(self, rows: Mask) -> HeldOut:
        return HeldOut(*(column[rows] for column in astuple(self)))

    def figures(self, scale: Scale | None) -> dict[str, float]:
        """Pooled over the rows. MAPE is in percent; shares are from 0 to 1."""
        errors, varied = self.value - self.actual, bool(np.ptp(self.actual) > 0)
        bias_low, bias_high = bootstrap(errors, self.animals)
        figures = {
            "mae": np.abs(errors).mean(),
            "rmse": np.sqrt(np.mean(errors**2)),
            "r2": 1 - np.mean(errors**2) / self.actual.var() if varied else 0,
            "bias": errors.mean(),
            "bias_low": bias_low,
            "bias_high": bias_high,
            "coverage": np.mean((self.low <= self.actual) & (self.actual <= self.high)),
        }
        if scale is None:
            figures = {"mape": 100 * np.abs(errors / self.actual).mean()} | figures
        else:
            steps = np.rint(np.array([self.actual, self.value]) / scale.step).astype(int)
            every = np.arange(steps.min(), steps.max() + 1)
            figures |= {
                "within_quarter": np.mean(np.abs(errors) <= 0.25 + 1e-9),
                "within_half": np.mean(np.abs(errors) <= 0.5 + 1e-9),
                "kappa": varied and cohen_kappa_score(*steps, labels=every, weights="quadratic"),
                "correlation": correlation(self.value, self.actual),
            }
        return {name: float(value) for name, value in figures.items()}

    def bands(self, width: float) -> list[dict[str, float]]:
        """Errors by the true value, where a pull towards the mean shows."""
        errors, band = self.value - self.actual, np.rint(self.actual / width) * width
        return [
            {
                "band": float(each),
                "count": int((band == each).sum()),
                "bias": float(errors[band == each].mean()),
                "mae": float(np.abs(errors[band == each]).mean()),
            }
            for each in np.unique(band)
        ]


def cross_validate(
    task: Task,
    examples: Examples,
    names: Sequence[str],
    folds: int = 20,
    shuffle: int = 0,
    say: Callable[[str], None] = lambda _: None,
) -> dict[str, HeldOut]:
    """Scaling, screening, tuning, blending and intervals all happen inside each fold."""
    answers: dict[str, list[tuple[Mask, Estimates]]] = {name: [] for name in names}
    for number, rows in enumerate(every := examples.folds(folds, shuffle), start=1):
        say(f"Fold {number} of {len(every)}")
        contest, inputs = Contest(task, examples.take(~rows)), examples.inputs.take(rows)
        for name in names:
            answers[name].append((rows, contest.model(name).estimates(inputs)))
    return {name: HeldOut.of(examples, parts) for name, parts in answers.items()}


def bootstrap(
    values: Floats, animals: NDArray[np.str_], resamples: int = _RESAMPLES
) -> tuple[float, float]:
    """The 95% percentile interval of the mean, resampling whole animals."""
    numbers = np.unique(animals, return_inverse=True)[1]
    sums, counts = np.bincount(numbers, values), np.bincount(numbers)
    picks = np.random.default_rng(0).integers(len(sums), size=(resamples, len(sums)))
    low, high = np.percentile(sums[picks].sum(axis=1) / counts[picks].sum(axis=1), [2.5, 97.5])
    return float(low), float(high)


def correlation(first: Floats, second: Floats) -> float:
    """0 where either never varies."""
    return float(np.corrcoef(first, second)[0, 1]) if np.ptp(first) and np.ptp(second) else 0.0


def max_t(differences: Floats, permutations: int = 20_000) -> Floats:
    """Two-sided p-values of paired differences [contrasts, animals], adjusted by MaxT."""
    count = differences.shape[1]
    signs = np.random.default_rng(0).choice([-1, 1], (count, permutations))
    signs[:, 0] = 1
    means = differences @ signs / count
    variances = ((differences**2).mean(axis=1, keepdims=True) - means**2) / (count - 1)
    statistics = np.abs(means) / np.sqrt(np.maximum(variances, 1e-24))
    return np.asarray((statistics.max(axis=0) >= statistics[:, :1] - 1e-9).mean(axis=1))

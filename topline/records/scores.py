"""Which manual scores can be trusted? Not one that stands out from the weeks on either side."""

from collections.abc import Mapping
from datetime import date

from topline.estimators.quantities import Scale

_NEIGHBOUR_DAYS = 16


def outliers(scores: Mapping[date, float], scale: Scale) -> set[date]:
    """Of one animal's scores, those over a step above both neighbours, or below both."""
    days, found = sorted(scores), set()
    for before, day, after in zip(days, days[1:], days[2:], strict=False):
        rises = scores[day] - scores[before], scores[day] - scores[after]
        near = max(day - before, after - day).days <= _NEIGHBOUR_DAYS
        if near and (min(rises) > scale.step or max(rises) < -scale.step):
            found.add(day)
    return found

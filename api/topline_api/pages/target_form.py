"""The form for a farm's targets: what it shows, and what a posted one changes.

The form carries the targets that it was made from. Only the fields that differ from those are
applied, in the unit and scale chosen on that form. So an untouched number keeps its exact value,
and posting a form twice, or after someone else has saved, undoes nothing.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from topline.errors import BadInputError
from topline.growth.targets import BOUNDS, SCORE_LIMITS, GroupTarget, Targets
from topline_api.rendering import KG_PER

_FARM_LABELS = {
    "unit": "Unit",
    "scale": "Condition scale",
    "sale_weight_kg": "Sale weight",
    "breeding_weight_kg": "Breeding weight",
    "mature_weight_kg": "Mature weight",
    "gain_kg_per_day": "Daily gain of young stock",
    "thin_score": "Lowest score",
    "dry_low_score": "Lowest score for dry cows",
    "dry_high_score": "Highest score for dry cows",
    "fat_score": "Highest score",
    "fresh_loss_score": "Largest loss after calving",
    "unseen_days": "Days before an animal is missing",
}
_GROUP_LABELS = {"weight_kg": "weight", "purpose": "purpose", "gain_kg_per_day": "daily gain"}
_CHOICES = "unit", "scale", "purpose"


class ConflictError(BadInputError):
    """Someone else has changed the same setting since the form was made."""


@dataclass(frozen=True)
class Field:
    name: str
    """Of its input."""
    label: str
    setting: str
    group: str | None = None

    def value(self, targets: Targets) -> Any:
        return getattr(targets.of_group(self.group) if self.group else targets, self.setting)

    def text(self, targets: Targets, unit: str) -> str:
        value = self.value(targets)
        if value is None or self.setting in _CHOICES:
            return str(value or "")
        return f"{round(value / KG_PER[unit], 2) if '_kg' in self.setting else value:g}"

    def read(self, text: str, unit: str) -> str | float | None:
        """Return what was typed, with a weight in kilograms."""
        if self.setting in _CHOICES:
            return text
        try:
            number = float(text) if text.strip() else None
        except ValueError as error:
            raise BadInputError(f"{self.label}: {text[:20]!r} is not a number.") from error
        return number and number * (KG_PER[unit] if "_kg" in self.setting else 1)


@dataclass(frozen=True)
class TargetForm:
    shown: Targets
    """The farm's targets when the form was made."""
    groups: Sequence[str]
    posted: Mapping[str, str]
    """By input name. A field that is not here is untouched."""

    @property
    def fields(self) -> dict[str, Field]:
        fields = [Field(name, label, name) for name, label in _FARM_LABELS.items()]
        for at, group in enumerate(self.groups):
            for name, label in _GROUP_LABELS.items():
                fields.append(Field(f"{at}.{name}", f"{group}: {label}", name, group))
        return {field.name: field for field in fields}

    @property
    def unit(self) -> str:
        unit = self.posted.get("unit", self.shown.unit)
        if unit not in KG_PER:
            raise BadInputError("The unit is kg or lb.")
        return unit

    def text(self, field: Field) -> str:
        return self.posted.get(field.name, field.text(self.shown, self.shown.unit))

    def edits(self) -> dict[Field, Any]:
        """Return the new value of each field that was changed."""
        unit, edits = self.unit, {}
        for field in self.fields.values():
            value = field.read(self.text(field), unit)
            if value != field.read(field.text(self.shown, self.shown.unit), unit):
                edits[field] = value
        return edits

    def cleared_limits(self, current: Targets) -> list[str]:
        """Return the names of the untouched score limits that a change of scale clears."""
        edited = {field.setting for field in self.edits()}
        if "scale" not in edited:
            return []
        # On the second post of a double click, the first has already cleared them.
        old = current if current.scale == self.shown.scale else self.shown
        return [name for name in SCORE_LIMITS if getattr(old, name) and name not in edited]

    def applied_to(self, current: Targets) -> Targets:
        """Return the farm's current targets with this form's edits."""
        edits = self.edits()
        self._check_conflicts(edits, current)
        changes = {field.setting: value for field, value in edits.items() if not field.group}
        groups = {name: target.model_dump() for name, target in current.groups.items()}
        for field, value in edits.items():
            if field.group:
                groups.setdefault(field.group, GroupTarget().model_dump())[field.setting] = value
        try:
            return current.changed(changes | {"groups": groups})
        except ValidationError as error:
            raise BadInputError(self._explained(error)) from error

    def _check_conflicts(self, edits: dict[Field, Any], current: Targets) -> None:
        scale = self.posted.get("scale", self.shown.scale)
        limits = [field for field in edits if field.setting in SCORE_LIMITS]
        if limits and current.scale not in (scale, self.shown.scale):
            raise ConflictError(f"Someone has changed the scale to {current.scale.in_words}.")
        for field, value in edits.items():
            if field.value(current) not in (field.value(self.shown), value):
                raise ConflictError(
                    f"Someone has changed “{field.label}” since you opened this page."
                )

    def _explained(self, error: ValidationError) -> str:
        """Return the first problem, by the field's label and in the form's unit."""
        problem = error.errors()[0]
        for field in self.fields.values():
            place = ("groups", field.group, field.setting) if field.group else (field.setting,)
            if problem["loc"] != place:
                continue
            for key, bound in problem.get("ctx", {}).items():
                if key in BOUNDS:
                    weighs = "_kg" in field.setting
                    limit = (
                        f"{bound / KG_PER[self.unit]:.5g} {self.unit}" if weighs else f"{bound:g}"
                    )
                    return f"{field.label} must be {BOUNDS[key]} {limit}."
            return f"{field.label}: {problem['msg']}."
        words = problem["msg"].removeprefix("Value error, ")
        return f"{words[0].upper()}{words[1:]}."

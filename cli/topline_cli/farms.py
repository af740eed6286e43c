"""`topline farm`: the farms that clips can be sent for."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from topline.errors import BadInputError
from topline_cli import output
from topline_cli.connection import on_farm, transaction

app = Typer(help="Add and list farms, and set their targets.")


@app.command()
def add(
    name: str,
    time_zone: Annotated[str | None, Option(help="This machine's if not given.")] = None,
) -> None:
    """Add a farm. Its lanes appear with their first clips."""
    from tzlocal import get_localzone_name

    from topline_db import farms

    with transaction() as db:
        new = farms.add(db, name, time_zone or get_localzone_name() or "UTC")
        farm = farms.named(db, name)
    print(f"{farm.name} {'added' if new else 'was there already'}, on {farm.time_zone} time.")


@app.command("list")
def list_farms() -> None:
    """List the farms."""
    from topline_db import farms

    with transaction() as db:
        rows = [(farm.name, farm.time_zone) for farm in farms.everyone(db)]
    if rows:
        output.table(["Farm", "Time zone"], rows)
    else:
        print("No farms yet; add one with topline farm add NAME.")


@app.command("set")
def set_targets(
    name: str,
    settings: Annotated[list[str] | None, Argument(metavar="[SETTING=VALUE]...")] = None,
) -> None:
    """Change a farm's targets, and show them all. An empty value clears a setting.

    A weight is in the unit that its name says: sale_weight_kg=550, or sale_weight_lb=1200.
    """
    from topline.estimators.quantities import KG_PER_LB
    from topline.growth.targets import SCORE_LIMITS
    from topline_db import farms

    changes = _changes(settings or [])
    with on_farm(name) as (db, farm):
        if changes:
            farms.set_targets(db, farm, changes)
        targets = farms.named(db, name).targets
    values, rows = targets.model_dump(mode="json"), []
    for group, own in values.pop("groups").items():
        values |= {f"{group}: {key}": value for key, value in own.items()}
    for key, value in values.items():
        in_lb = targets.unit == "lb" and "_kg" in key and isinstance(value, float)
        rows.append((key, value, f"{round(value / KG_PER_LB, 2):g}" if in_lb else None))
    output.table(["Setting", "Value", "In lb"], rows)
    cleared = [key for key in SCORE_LIMITS if getattr(farm.targets, key) and key not in changes]
    if cleared and targets.scale != farm.targets.scale:
        print(f"Cleared, since they were on {farm.targets.scale.in_words}: {', '.join(cleared)}.")


def _changes(settings: list[str]) -> dict[str, str | float | None]:
    from topline.growth.targets import Targets

    names, changes = [name for name in Targets.model_fields if name != "groups"], {}
    for key, value in map(_change, settings):
        if key not in names:
            raise BadInputError(f"there is no setting {key!r}; choose from {', '.join(names)}")
        if key in changes:
            raise BadInputError(f"{key} is given twice; give it once, in one unit")
        changes[key] = value
    return changes


def _change(setting: str) -> tuple[str, str | float | None]:
    """Return the name and value of SETTING=VALUE, with pounds as kilograms."""
    from topline.estimators.quantities import KG_PER_LB
    from topline.growth.targets import range_problem

    key, equals, value = setting.partition("=")
    if not equals:
        raise BadInputError(f"{setting!r} is not SETTING=VALUE; to clear it, write {setting}=")
    if "_lb" not in key:
        return key, value or None
    try:
        name, kg = key.replace("_lb", "_kg"), float(value) * KG_PER_LB if value else None
    except ValueError as error:
        raise BadInputError(f"{key}: {value!r} is not a number") from error
    if problem := range_problem(name, kg, KG_PER_LB):
        raise BadInputError(f"{key} must be {problem}")
    return name, kg


@app.command()
def digest(
    name: str,
    email: Annotated[list[str] | None, Option(metavar="ADDRESS", help="Repeat for more.")] = None,
    webhook: Annotated[str | None, Option(metavar="URL")] = None,
) -> None:
    """Say where the farm's alerts go each morning. With no option, they go nowhere."""
    from topline_db import farms

    with on_farm(name) as (db, farm):
        farms.set_digest(db, farm, email or [], webhook)
    print(f"The digest of {output.plain(farm.name)} is {'on' if email or webhook else 'off'}.")


@app.command()
def image_model(
    name: str,
    folder: Annotated[Path | None, Argument(metavar="[DIR]", help="Without it, off.")] = None,
) -> None:
    """Switch on a model from topline train image, for the farm's colour clips or its photos."""
    from topline.estimators.folder import Folder
    from topline.inference import repository
    from topline.photos import finding
    from topline_cli.models import export
    from topline_db import image_models

    card = folder and Folder(folder).card()
    if folder and card:
        if card.modality and card.name not in repository.names(repository.added()):
            repository.add(Folder(folder).repository / card.name, card.name)
        if needed := [finding.DETECTOR, finding.OUTLINER] * (card.source == "photos"):
            export(needed)
        if "segmented" in str(card.modality):
            export([finding.SEGMENTER])
    elif folder:
        raise BadInputError(f"{folder} holds no image model; see topline train image")
    with on_farm(name) as (db, farm):
        image_models.switch(db, farm.id, card or None)
    print(f"It now serves the farm's {card.source}." if card else "Image models are off.")

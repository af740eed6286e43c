"""What does `topline explain` show? A tinted picture for a network, and a table for traits."""

from pathlib import Path

from topline.body.refusal import RefusalError
from topline.estimators.examples import Row
from topline.estimators.lime import trait_effects
from topline.estimators.model import Model
from topline.formats.passage import read_passage
from topline.formats.photo import is_photo
from topline.measuring import Refused, measure
from topline.photos.card import tinted
from topline.photos.reading import read_subject
from topline_cli import output
from topline_cli.assessing import Assessor
from topline_cli.drawings import Drawings

_SHOWN = 8


def explained(path: Path, assessor: Assessor, picture: Path) -> None:
    models = assessor.models
    if is_photo(path) or assessor.card:
        card = assessor.card_for("photos" if is_photo(path) else "clips")
        subject = read_subject(path, assessor.options, models)
        if card.modality is None:
            _show(card.regression, card.inputs(subject, models))
            return
        effects_kg, seen = card.regions(subject, models)
        Drawings().save(picture, tinted(effects_kg, seen))
        print(f"{picture}: red adds and blue takes off, up to {abs(effects_kg).max():.0f} kg.")
        return
    footage = read_passage(path, assessor.options, models).footage
    measurement = measure(footage, models)
    if isinstance(outcome := measurement.outcome, Refused):
        raise RefusalError(outcome.reason)
    row, estimators = assessor.estimators(outcome, footage.view, measurement.segmenter_version)
    if not [_show(each.model, row) for each in estimators if each]:
        print("No model estimates from this view; give one with --model.")


def _show(model: Model, row: Row) -> bool:
    if (estimate := model.estimate(row)) is None:
        return False
    what = f"{model.quantity.name} {estimate.value:g}{'' if model.calibrated else ', uncalibrated'}"
    effects = list(trait_effects(model, row).items())[:_SHOWN]
    rows = [
        [name, f"{row[name]:.3g}", f"{effect:+.{model.quantity.decimals}f}"]
        for name, effect in effects
    ]
    output.table([what, "Value", "Against the model's usual animal"], rows)
    return True

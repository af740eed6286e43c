"""How does a path become a subject? A photo through the finders, and a colour clip through LAED."""

from pathlib import Path

from topline.body.refusal import RefusalError
from topline.formats.passage import CameraOptions, read_passage
from topline.formats.photo import is_photo, read_photo
from topline.inference.models import Models
from topline.measuring import Refused, measure
from topline.photos.finding import find_subject
from topline.photos.subject import Subject, of_clip


def read_subject(path: Path, options: CameraOptions, models: Models) -> Subject:
    if is_photo(path):
        return find_subject(read_photo(path), models)
    footage = read_passage(path, options, models).footage
    measurement = measure(footage, models)
    if isinstance(measurement.outcome, Refused):
        raise RefusalError(measurement.outcome.reason)
    return of_clip(footage, measurement)

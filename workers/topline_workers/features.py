"""What do image models add to a passage? Backbones' features, and the farm's own model's weight."""

from contextlib import suppress

import numpy as np

from topline.arrays import Floats
from topline.clips.clip import Clip
from topline.errors import BadInputError
from topline.inference import backbones
from topline.measuring import Measured, Measurement
from topline.photos.subject import of_clip
from topline_db import image_models
from topline_workers.services import Services


def image_features(services: Services, clip: Clip, measurement: Measurement) -> dict[str, Floats]:
    outcome = measurement.outcome
    if not isinstance(outcome, Measured):
        return {}
    features = backbones.features(outcome.back, services.models) if outcome.back else {}
    if not clip.footage.colour:
        return features
    with services.database.transaction() as db:
        card = image_models.of_farm(db, clip.farm, "clips")
    # On an animal that it learnt from it would look better than it is, and mislead calibration.
    if card and clip.eid not in card.animals and card.name in services.models.names():
        with suppress(BadInputError):  # a damaged colour frame must not cost the depth its weight
            row = card.inputs(of_clip(clip.footage, measurement), services.models)
            if estimate := card.regression.estimate(row):
                features[card.name] = np.array([estimate.value])
    return features

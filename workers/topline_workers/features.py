"""What do image models add to a passage? The backbones' features, where they are installed."""

from topline.arrays import Floats
from topline.clips.clip import Clip
from topline.inference import backbones
from topline.measuring import Measured, Measurement
from topline_workers.services import Services


def image_features(services: Services, clip: Clip, measurement: Measurement) -> dict[str, Floats]:
    outcome = measurement.outcome
    if not (isinstance(outcome, Measured) and outcome.back):
        return {}
    return backbones.features(outcome.back, services.models)

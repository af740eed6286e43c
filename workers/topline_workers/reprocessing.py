"""Measures stored clips again, with the current segmenter, traits, checks and backbones."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from topline import pictures
from topline.body import traits
from topline.clips import clip_file
from topline.clips.store import Kept
from topline.measuring import Measured, measure
from topline_db import passages
from topline_db.calibrating import calibrate
from topline_db.farms import Farm
from topline_workers.features import image_features
from topline_workers.services import Services


@dataclass
class _Current:
    """What a view's clips are measured with now, as learnt from the first clips that show it."""

    segmenter: str | None = None
    features: set[str] | None = None
    """Only a clip that is not refused shows these."""

    def holds_for(self, row: dict[str, Any]) -> bool:
        if (row["segmenter_version"], row["traits_version"]) != (self.segmenter, traits.VERSION):
            return False
        has_features = self.features is not None and self.features <= set(row["features"])
        return has_features or row["refusal"] is not None


def reprocess(
    services: Services, farm: Farm, say: Callable[[str], None], everything: bool = False
) -> Counter[str]:
    """Return the count of clips by what became of them. This is safe to stop and to repeat.

    Clips whose segmenter, traits and backbones are current are passed over, unless `everything`.
    """
    with services.database.transaction() as db:
        rows = db.run("passages.to_reprocess", farm_id=farm.id).fetchall()
    counts: Counter[str] = Counter()
    current: dict[str, _Current] = defaultdict(_Current)
    for labelled in (True, False):
        for row in (row for row in rows if row["labelled"] is labelled):
            say(f"Clip {counts.total() + 1} of {len(rows)}")
            counts[_reprocess(services, row, current[row["view"]], everything)] += 1
        calibrate(services.database, farm.id)
    return counts


def _reprocess(services: Services, row: dict[str, Any], current: _Current, everything: bool) -> str:
    if not everything and current.holds_for(row):
        return "up to date"
    if (data := services.store.get(row["id"], Kept.CLIP)) is None:
        return "missing from the store"
    clip = clip_file.decode(data)
    measurement = measure(clip.footage, services.models)
    features = image_features(services, clip, measurement)
    current.segmenter = measurement.segmenter_version
    if isinstance(measurement.outcome, Measured):
        current.features = (current.features or set()) | set(features)
    if not everything and current.holds_for(row):
        return "up to date"
    with services.database.transaction() as db:
        passages.remeasure(db, row["id"], measurement)
        passages.add_features(db, row["id"], features)
        if (passage := passages.find(db, row["id"])) and passage.refusal_message is None:
            passages.estimate(db, passage)
        picture = pictures.jpeg(pictures.draw(clip.footage, measurement))
        services.store.put(row["id"], Kept.PICTURE, picture)
    return "measured again"

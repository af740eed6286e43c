"""How do stored clips move to a new segmenter, traits or backbone? They are measured again."""

from collections import Counter
from collections.abc import Callable
from typing import Any

from topline import pictures
from topline.body import traits
from topline.clips import clip_file
from topline.clips.store import Kept
from topline.measuring import measure
from topline_db import passages
from topline_db.calibrating import calibrate
from topline_db.farms import Farm
from topline_workers.features import image_features
from topline_workers.services import Services


def reprocess(services: Services, farm: Farm, say: Callable[[str], None]) -> Counter[str]:
    """Safe to stop and to repeat. Counts the clips by what became of them."""
    with services.database.transaction() as db:
        rows = db.run("passages.to_reprocess", farm_id=farm.id).fetchall()
    counts: Counter[str] = Counter()
    newest: dict[str, tuple[str, set[str]]] = {}
    for labelled in (True, False):
        for row in (row for row in rows if row["labelled"] is labelled):
            say(f"Clip {counts.total() + 1} of {len(rows)}")
            counts[_reprocess(services, row, newest)] += 1
        calibrate(services.database, farm.id)
    return counts


def _reprocess(
    services: Services, row: dict[str, Any], newest: dict[str, tuple[str, set[str]]]
) -> str:
    """`newest` learns each view's segmenter and features from the first clip that shows them."""

    def up_to_date() -> bool:
        segmenter, names = newest.get(row["view"], (None, set()))
        same = (row["segmenter_version"], row["traits_version"]) == (segmenter, traits.VERSION)
        return same and (row["refusal"] is not None or names <= set(row["features"]))

    if up_to_date():
        return "up to date"
    if (data := services.store.get(row["id"], Kept.CLIP)) is None:
        return "missing from the store"
    clip = clip_file.decode(data)
    measurement = measure(clip.footage, services.models)
    features = image_features(services, clip, measurement)
    _, names = newest.get(row["view"], (None, set()))
    newest[row["view"]] = measurement.segmenter_version, names | set(features)
    if up_to_date():
        return "up to date"
    with services.database.transaction() as db:
        passages.remeasure(db, row["id"], measurement)
        passages.add_features(db, row["id"], features)
        if (passage := passages.find(db, row["id"])) and passage.refusal_message is None:
            passages.estimate(db, passage)
        picture = pictures.jpeg(pictures.draw(clip.footage, measurement))
        services.store.put(row["id"], Kept.PICTURE, picture)
    return "measured again"

"""Stores passages, estimates them and mends their tags. Adding one twice changes nothing."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

from topline.arrays import Floats
from topline.body import traits
from topline.clips.clip import Clip, could_be_capture_time
from topline.clips.receipt import Outcome, Receipt
from topline.drift import lane_readings
from topline.errors import BadInputError
from topline.estimators.quantities import Scale
from topline.measuring import Measured, Measurement
from topline.tags import parse_eid
from topline_db import estimates, skeletons
from topline_db.database import Transaction, as_json
from topline_db.farms import Farm


@dataclass(frozen=True)
class StoredPassage:
    id: str
    farm: str
    held: bool
    captured_at: datetime
    time_zone: str
    refusal_message: str | None
    estimated_at: datetime | None
    farm_id: int
    view: str
    segmenter_version: str
    traits_version: int
    scale: str
    weight_kg: float | None
    weight_low_kg: float | None
    weight_high_kg: float | None
    calibrated: bool | None
    bcs: float | None
    bcs_calibrated: bool | None
    doubt: str | None

    @property
    def awaits_estimate(self) -> bool:
        return self.refusal_message is None and self.estimated_at is None

    @property
    def basis(self) -> estimates.Basis:
        return estimates.Basis(self.farm_id, self.view, self.segmenter_version, self.traits_version)

    def receipt(self) -> Receipt:
        if self.held:
            reason = (
                f"its capture time, {self.captured_at:%Y-%m-%d %H:%M %Z}, is in doubt; "
                f"run topline passage retime {self.id} --at TIME"
            )
            return Receipt(clip_id=self.id, farm=self.farm, outcome=Outcome.HELD, reason=reason)
        return Receipt(
            clip_id=self.id,
            farm=self.farm,
            outcome=Outcome.REFUSED if self.refusal_message else Outcome.MEASURED,
            reason=self.refusal_message or (self.doubt and f"its weight is withheld: {self.doubt}"),
            weight_kg=self.weight_kg,
            weight_low_kg=self.weight_low_kg,
            weight_high_kg=self.weight_high_kg,
            calibrated=self.calibrated,
            bcs=self.bcs,
            bcs_calibrated=self.bcs_calibrated,
        )


def find(db: Transaction, clip_id: str) -> StoredPassage | None:
    row = db.run("passages.find", id=clip_id).fetchone()
    return StoredPassage(**row) if row else None


def estimate(db: Transaction, passage: StoredPassage) -> None:
    skeletons.screen(db, passage.id)
    estimates.put(db, [passage.id], estimates.live(db, passage.basis, Scale(passage.scale)))


def add(
    db: Transaction,
    clip: Clip,
    measurement: Measurement,
    lane_id: int,
    received_at: datetime,
    stored_bytes: int,
) -> None:
    db.run(
        "passages.add",
        id=clip.id,
        lane_id=lane_id,
        eid=clip.eid,
        captured_at=clip.captured_at,
        received_at=received_at,
        held=clip.time_in_doubt or not could_be_capture_time(clip.captured_at, received_at),
        simulated=clip.simulated,
        stored_bytes=stored_bytes,
        frames=len(clip.footage),
        view=clip.footage.view.value,
        height_was_given=clip.footage.camera_height_m is not None,
        given_height_m=clip.footage.camera_height_m,
        **_results(measurement),
        **lane_readings(measurement),
    )


def remeasure(db: Transaction, clip_id: str, measurement: Measurement) -> None:
    """Its tag, time and corrections stay. Estimate it again in the same transaction."""
    db.run("passages.remeasure", id=clip_id, **_results(measurement))


def add_features(db: Transaction, clip_id: str, features: Mapping[str, Floats]) -> None:
    for name, vector in features.items():
        db.run("passages.add_feature", id=clip_id, name=name, vector=vector.astype("<f2").tobytes())


def correct(db: Transaction, farm: Farm, clip_id: str, tag: str) -> None:
    """`tag` is an EID, a visual tag, or empty for an unknown animal."""
    wearers = db.run("animals.wearing", farm_id=farm.id, vid=tag.strip().lstrip("0")).fetchall()
    eid = wearers[0]["eid"] if len(wearers) == 1 else parse_eid(tag) if tag.strip() else None
    _change(db, farm, "passages.correct", id=clip_id, eid=eid)
    _estimate_again(db, clip_id)


def confirm(db: Transaction, farm: Farm, clip_id: str, confirmed: bool) -> None:
    """Record that the passage is of its tag's animal whatever its skeleton says, or undo that."""
    _change(db, farm, "passages.confirm", id=clip_id, confirmed=confirmed)
    row = db.one("passages.tag", id=clip_id)
    if confirmed and row["refusal"]:
        raise BadInputError(f"passage {clip_id} was refused, so it has no weight to confirm")
    if confirmed and row["eid"] is None:
        raise BadInputError(f"passage {clip_id} has no tag to confirm; give it the correct animal")
    _estimate_again(db, clip_id)


def exclude(db: Transaction, farm: Farm, clip_id: str, excluded: bool) -> None:
    _change(db, farm, "passages.exclude", id=clip_id, excluded=excluded)


def _change(db: Transaction, farm: Farm, query: str, **values: object) -> None:
    if not db.run(query, farm_id=farm.id, **values).rowcount:
        raise BadInputError(f"{farm.name} has no passage {values['id']}; see topline passage list")


def _estimate_again(db: Transaction, clip_id: str) -> None:
    if (passage := find(db, clip_id)) and passage.estimated_at and not passage.refusal_message:
        estimate(db, passage)


def _results(measurement: Measurement) -> dict[str, object]:
    outcome = measurement.outcome
    measured = outcome if isinstance(outcome, Measured) else None
    refused = None if isinstance(outcome, Measured) else outcome
    return {
        "segmenter_version": measurement.segmenter_version,
        "traits_version": traits.VERSION,
        "refusal": refused and refused.reason.value,
        "refusal_message": refused and refused.message,
        "unscored_message": measured and measured.unscored,
        "traits": as_json({n: round(v, 5) for n, v in measured.traits.items()} if measured else {}),
        "frames_used": measured and measured.frames_used,
    }

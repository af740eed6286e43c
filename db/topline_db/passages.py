"""What became of each passage? Its row and its estimates. Adding twice changes nothing."""

from dataclasses import asdict, dataclass
from datetime import datetime

from psycopg.types.json import Jsonb

from topline.body import traits
from topline.clips.clip import Clip, could_be_capture_time
from topline.clips.receipt import Outcome, Receipt
from topline.drift import lane_readings
from topline.measuring import Measured, Measurement
from topline_db.database import Transaction


@dataclass(frozen=True)
class StoredPassage:
    id: str
    farm: str
    held: bool
    captured_at: datetime
    time_zone: str
    refusal_message: str | None
    traits: dict[str, float] | None
    weight_kg: float | None
    weight_low_kg: float | None
    weight_high_kg: float | None
    calibrated: bool | None

    @property
    def awaits_estimate(self) -> bool:
        return self.traits is not None and self.weight_kg is None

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
            outcome=Outcome.MEASURED if self.traits else Outcome.REFUSED,
            reason=self.refusal_message,
            weight_kg=self.weight_kg,
            weight_low_kg=self.weight_low_kg,
            weight_high_kg=self.weight_high_kg,
            calibrated=self.calibrated,
        )


def find(db: Transaction, clip_id: str) -> StoredPassage | None:
    row = db.run("passages.find", id=clip_id).fetchone()
    return StoredPassage(**row) if row else None


def add(
    db: Transaction,
    clip: Clip,
    measurement: Measurement,
    lane_id: int,
    received_at: datetime,
    stored_bytes: int,
) -> None:
    outcome = measurement.outcome
    measured = outcome if isinstance(outcome, Measured) else None
    refused = None if isinstance(outcome, Measured) else outcome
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
        segmenter_version=measurement.segmenter_version,
        traits_version=traits.VERSION,
        frames=len(clip.footage),
        refusal=refused and refused.reason.value,
        refusal_message=refused and refused.message,
        traits=measured and Jsonb(asdict(measured.traits)),
        frames_used=measured and measured.frames_used,
        height_was_given=clip.footage.camera_height_m is not None,
        **lane_readings(measurement),
    )

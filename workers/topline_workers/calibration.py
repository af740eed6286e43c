"""What does the calibrating worker do when woken? Every farm that has asked, one after another."""

import logging
from contextlib import closing

from topline.errors import UnavailableError
from topline.settings import Settings
from topline_db.calibrating import calibrate
from topline_db.database import Database

log = logging.getLogger(__name__)


def calibrate_due(settings: Settings) -> None:
    try:
        with closing(Database(settings.database)) as database:
            with database.transaction() as db:
                due = db.run("calibrations.due").fetchall()
            for farm in due:
                _calibrate(database, farm["id"], farm["calibrations_asked"])
    except UnavailableError as outage:  # the requests stand, and housekeeping wakes it again
        log.warning("delayed", extra={"stage": "calibrate", "reason": str(outage)})


def _calibrate(database: Database, farm_id: int, asked: int) -> None:
    try:
        for number in calibrate(database, farm_id):
            log.info("fitted", extra={"farm_id": farm_id, "calibration": number})
    except UnavailableError:
        raise
    except Exception:  # one farm's fault must not be tried for ever, ahead of all the others
        log.exception("failed", extra={"stage": "calibrate", "farm_id": farm_id})
    with database.transaction() as db:
        db.run("calibrations.done", farm_id=farm_id, asked=asked)

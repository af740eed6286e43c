from contextlib import closing, contextmanager
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import psycopg
import yoyo
from psycopg.types.json import Jsonb

from tests.support.platform import eventually
from tests.support.scenes import fresh_clip
from tests.support.skeletons import traits
from topline.clips import clip_file
from topline.estimators.starters import starter
from topline_db import lanes, migrate, trends
from topline_db.database import Database


@contextmanager
def old_database(platform, migrations):
    with psycopg.connect(platform.addresses["database_url"], autocommit=True) as server:
        server.execute(f"CREATE DATABASE old_{migrations}")
    url = platform.addresses["database_url"].removesuffix("postgres") + f"old_{migrations}"
    with psycopg.connect(url, autocommit=True) as old:
        old.execute("CREATE SCHEMA topline_migrations")
        with yoyo.get_backend(migrate._for_yoyo(url)) as backend:
            backend.apply_migrations(yoyo.read_migrations(str(migrate._MIGRATIONS))[:migrations])
        yield url, old


def test_a_database_of_the_first_three_migrations_opens_whole(platform):
    with old_database(platform, 3) as (url, old):
        old.execute("""
            INSERT INTO topline.farms (name, time_zone) VALUES ('Hill', 'Pacific/Auckland');
            INSERT INTO topline.lanes (farm_id, name) VALUES (1, 'race');
            INSERT INTO topline.passages (id, lane_id, eid, captured_at, received_at, held,
                simulated, stored_bytes, segmenter_version, traits_version, frames, traits,
                coverage, height_was_given)
            VALUES ('a', 1, '982000161531687', '2026-03-13 16:30Z', now(), false, false, 9,
                'laed/1', 1, 8, '{"withers_height_m": 1.3}', 1, false);
            INSERT INTO topline.estimates (passage_id, model_version, calibrated, familiar,
                weight_kg, weight_low_kg, weight_high_kg)
            VALUES ('a', 'starter/1', false, true, 500, 410, 610);
        """)
        before = old.execute("SELECT to_jsonb(m) FROM herd.measurements m").fetchone()[0]
        migrate.migrate(url)
        after = old.execute("SELECT to_jsonb(m) FROM herd.measurements m").fetchone()[0]
    assert before.items() <= after.items()


def test_the_history_of_a_released_database_is_judged_by_itself(platform, monkeypatch):
    """Bedding came on day 20 and went on day 30. On day 10, one tag was read for a calf."""
    monkeypatch.setattr("topline_db.corrections._STRETCH", 130)
    monkeypatch.setattr("topline_db.corrections._OVERLAP", 40)
    rng, first = np.random.default_rng(0), datetime.now(UTC) - timedelta(41)
    with old_database(platform, 7) as (url, old):
        old.execute("INSERT INTO topline.farms (name, time_zone) VALUES ('Hill', 'UTC')")
        old.execute("INSERT INTO topline.lanes (farm_id, name) VALUES (1, 'race')")
        for day, cow in np.ndindex(40, 8):
            read = traits(rng, cow, 0.3 if (day, cow) == (10, 3) else 1, -0.12 * (20 <= day < 30))
            kg, at = starter().estimate(read), first + timedelta(day, 60 * cow)
            old.execute(
                """INSERT INTO topline.passages (id, lane_id, eid, captured_at, received_at, held,
                    simulated, stored_bytes, segmenter_version, traits_version, frames, coverage,
                    height_was_given, weight_kg, weight_low_kg, weight_high_kg,
                    weight_model_version, calibrated, estimated_at)
                VALUES (%s, 1, %s, %s, now(), false, true, 0, 'laed/1', 2, 8, 1, false, %s, %s, %s,
                    'starter/1', false, now())""",
                (f"{day} {cow}", f"999{cow:012}", at, kg.value, kg.low, kg.high),
            )
            old.execute("INSERT INTO topline.traits VALUES (%s, %s)", (f"{day} {cow}", Jsonb(read)))
        old.execute("INSERT INTO topline.stale SELECT 1, eid, farm_day FROM topline.passages")
        migrate.migrate(url)
        with closing(Database(url)) as database:
            while old.execute("SELECT FROM topline.stale").rowcount:
                trends.refresh(database)
            lanes.check_drift(database)
        query = (
            "SELECT passage_id, weight_kg, corrected FROM herd.measurements ORDER BY captured_at"
        )
        ids, kg, corrected = zip(*old.execute(query), strict=True)
        assert old.execute("SELECT message FROM topline.alerts").fetchall() == []
    assert [each for each, weight in zip(ids, kg, strict=True) if weight is None] == ["10 3"]
    assert list(corrected) == [20 <= day < 30 for day, _ in np.ndindex(40, 8)]
    daily = np.nanmean(np.array(kg, float).reshape(40, 8) / kg[:8], axis=1)
    assert np.ptp(daily) < 0.05


def test_reprocessing_everything_withdraws_a_weight_that_the_checks_now_refuse(platform):
    clip, newer = fresh_clip(eid="999000000000042"), fresh_clip(captured_at=datetime.now(UTC))
    receipt, _ = platform.deliver(clip, newer)
    platform.settle()
    weighed = "SELECT weight_kg FROM herd.animals WHERE eid = '999000000000042'"
    assert eventually(lambda: platform.sql(weighed))[0]["weight_kg"]
    # The stored clip stands in for one that an earlier release weighed in spite of its lens.
    lens = replace(clip.footage.intrinsics, fx=290, fy=290)
    stretched = replace(clip, footage=replace(clip.footage, intrinsics=lens))
    (stored,) = platform.home.glob(f"clips/*/{receipt.clip_id}.clip")
    stored.write_bytes(clip_file.encode(stretched))
    assert "2 up to date" in platform.run("reprocess").stdout
    assert "2 measured again" in platform.run("reprocess", "--all").stdout
    assert platform.sql("SELECT passage_id FROM herd.measurements") == [{"passage_id": newer.id}]
    confirmed = platform.run("passage", "confirm", receipt.clip_id, status=2)
    assert "was refused" in confirmed.stderr
    eventually(lambda: not any(row["weight_kg"] for row in platform.sql(weighed)))

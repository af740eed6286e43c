import psycopg
import yoyo

from topline_db import migrate


def test_a_database_of_the_first_three_migrations_opens_whole(platform):
    with psycopg.connect(platform.addresses["database_url"], autocommit=True) as server:
        server.execute("CREATE DATABASE old")
    url = platform.addresses["database_url"].removesuffix("postgres") + "old"
    with psycopg.connect(url, autocommit=True) as old:
        old.execute("CREATE SCHEMA topline_migrations")
        with yoyo.get_backend(migrate._for_yoyo(url)) as backend:
            backend.apply_migrations(yoyo.read_migrations(str(migrate._MIGRATIONS))[:3])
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

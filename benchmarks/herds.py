"""Do pages, lists, SQL and imports stay quick as herds grow? On 5 farms, and then on 50."""

import re
import threading
import time
from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path

import httpx
import numpy as np
import psutil
import psycopg

from benchmarks.timing import median_s
from tests.support.browsing import signed_in
from tests.support.platform import Platform

_LISTS = "ready", "breeding", "thin", "losing", "all?sort=gain&page=20", "ready/export.xlsx"
_VIEWS = "animals", "measurements", "withdrawn", "weighings", "daily-trends", "calibrations"
_PAGES = (
    *("", "?group=Pen+3", "?search=12", "/alerts", "/calibration", "/settings"),
    *("/animals/{eid}", "/passages", "/passages?only=refused", "/passages/{passage}"),
    *(f"/lists/{name}" for name in _LISTS),
)
PATHS = (
    "/",
    *(f"/farms/{{farm}}{page}" for page in _PAGES),
    *(f"/v1/farms/{{farm}}/{view}" for view in _VIEWS),
    *(f"/locations/topline.farm/{{farm}}/{name}" for name in ("weights", "conformation-scores")),
)


def _grow(platform: Platform, farms: int) -> None:
    with psycopg.connect(platform.addresses["database_url"], autocommit=True) as db:
        db.execute(
            "INSERT INTO topline.farms (name, time_zone) SELECT 'Farm ' || n, 'UTC'"
            " FROM generate_series((SELECT count(*) + 1 FROM topline.farms), %s) n",
            [farms],
        )
        db.execute(Path(__file__).with_suffix(".sql").read_text())
        db.execute("VACUUM ANALYZE")
        db.execute("CHECKPOINT")


def _p95_ms(platform: Platform, client: httpx.Client, farms: int) -> dict[str, float]:
    """Each path 40 times, going round the farms."""
    times = {path: [] for path in PATHS}
    for turn in range(40):
        (place,) = platform.sql(
            "SELECT farm_id AS farm, eid, id AS passage FROM topline.passages WHERE farm_id = %s"
            " AND eid IS NOT NULL ORDER BY captured_at DESC OFFSET %s LIMIT 1",
            1 + turn % farms,
            turn,
        )
        for path in (*PATHS, "/health"):
            took = client.get(path.format(**place)).raise_for_status().elapsed
            times.setdefault(path, []).append(1000 * took.total_seconds())
    return {path: float(np.percentile(each, 95)) for path, each in times.items()}


def _export(platform: Platform, client: httpx.Client) -> str:
    api, sizes, done = psutil.Process(platform.pid("api")), [], threading.Event()

    def watch() -> None:
        while not done.wait(0.02):
            sizes.append(api.memory_info().rss / 1e6)

    (watcher := threading.Thread(target=watch)).start()
    answer = client.get("/farms/1/measurements.csv").raise_for_status()
    done.set()
    watcher.join()
    return (
        f"exporting {answer.text.count(chr(10)) - 1:,} measurements: "
        f"{answer.elapsed.total_seconds():.1f} s; the API grows by {max(sizes) - sizes[0]:.0f} MB"
    )


def _imports(platform: Platform) -> Iterator[str]:
    for rows in (2000, 20_000):
        days = [date.today() - timedelta(200 + n // 1000) for n in range(rows)]  # noqa: DTZ011
        lines = (f"999{20_001 + n % 1000:012},{day},{300 + n % 90}" for n, day in enumerate(days))
        (file := platform.home / "scale.csv").write_text("\n".join(["EID,Date,Weight kg", *lines]))
        started_s = time.perf_counter()
        platform.run("import", file, "--farm", "Farm 2", "--yes")
        yield f"`topline import` of {rows:,} weighings: {time.perf_counter() - started_s:.1f} s"


def run(folder: Path) -> Iterator[str]:
    manual = (Path(__file__).parents[1] / "docs/data.md").read_text()
    queries = re.findall(r"```sql\n(.*?)```", manual, re.DOTALL)
    with Platform(folder).running() as platform, signed_in(platform, "owner", "--owner") as client:
        url = platform.run("analyst", "add", "reader", "--farm", "Hill").stdout.strip()
        for farms in (5, 50):
            with platform.paused("housekeeping"):
                _grow(platform, farms)
            size = f"{farms} farms, {farms * 100_000:,} measurements"
            times = _p95_ms(platform, client, farms)
            floor = times.pop("/health")
            slowest = ", ".join(
                f"`{path}` {times[path]:.0f} ms" for path in sorted(times, key=times.get)[:-4:-1]
            )
            yield (
                f"{size}, 95th percentile of each of {len(times)} paths: slowest {slowest}; median "
                f"{np.median([*times.values()]):.0f} ms, against {floor:.0f} ms for `/health`"
            )
            with psycopg.connect(url) as analyst:
                took = [median_s(lambda q=q: analyst.execute(q).fetchall(), 3) for q in queries]
            listed = ", ".join(f"{1000 * each:.0f}" for each in took)
            yield f"{size}, the manual's SQL as one farm's analyst: {listed} ms"
        yield _export(platform, client)
        yield from _imports(platform)

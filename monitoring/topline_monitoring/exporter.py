"""What does Prometheus scrape? The platform's state as metrics. No label names an animal."""

import threading
from collections.abc import Iterable, Iterator, Sequence

from prometheus_client import CollectorRegistry, start_http_server
from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from topline import tally
from topline.body.refusal import Reason
from topline.clips.queue import ClipQueue
from topline.drift import Drift
from topline.settings import Settings
from topline_db import devices
from topline_db.database import Database
from topline_monitoring.state import Flow, Records, read_state

Sample = tuple[Sequence[str], float | None]


class PlatformCollector(Collector):
    def __init__(self, settings: Settings) -> None:
        self._queue, self._database = (
            ClipQueue(settings.redis),
            Database(settings.database, wait_s=2),
        )

    def collect(self) -> Iterator[Metric]:
        state = read_state(self._queue, self._database)
        answering = [(["redis"], bool(state.flow)), (["postgres"], bool(state.records))]
        yield _gauge("server_up", "Whether the server answers.", ["server"], answering)
        if state.flow:
            yield from _flow(state.flow)
        if state.records:
            yield from _records(state.records)
            yield from _devices(state.records.devices)


def serve(settings: Settings, listen: str, port: int) -> None:
    registry = CollectorRegistry()
    registry.register(PlatformCollector(settings))
    start_http_server(port, listen, registry)
    threading.Event().wait()


def _gauge(name: str, meaning: str, labels: Sequence[str], samples: Iterable[Sample]) -> Metric:
    family = GaugeMetricFamily(f"topline_{name}", meaning, labels=labels)
    for values, value in samples:
        if value is not None:
            family.add_metric(values, value)
    return family


def _flow(flow: Flow) -> Iterator[Metric]:
    backlog = [([stage], length) for stage, length in flow.backlog.items()]
    yield _gauge("backlog", "Messages that no worker has taken.", ["queue"], backlog)
    yield _gauge("waiting_clips", "Clips without a receipt.", [], [([], flow.waiting_clips)])
    yield _gauge(
        "oldest_clip_seconds", "How long the oldest has waited.", [], [([], flow.oldest_s)]
    )
    yield _gauge("redis_memory_ratio", "Of its limit.", [], [([], flow.memory_share)])

    passages = CounterMetricFamily(
        "topline_passages", "Clips handled.", labels=["outcome", "reason"]
    )
    for result, count in tally.passages(flow.totals).items():
        passages.add_metric(["refused", result] if result in list(Reason) else [result, ""], count)
    yield passages
    times = HistogramMetricFamily("topline_stage_seconds", "Time for one clip.", labels=["stage"])
    for step in tally.STEPS:
        counts, sum_s = tally.histogram(flow.totals, step)
        times.add_metric(
            [step], list(zip(map(floatToGoString, tally.BOUNDS_S), counts, strict=True)), sum_s
        )
    yield times


def _records(records: Records) -> Iterator[Metric]:
    yield _gauge("set_aside_clips", "Clips that await a retry.", [], [([], records.set_aside)])
    quiet = [([lane.farm, lane.name], lane.quiet_s) for lane in records.lanes]
    yield _gauge("lane_quiet_seconds", "Since its last passage.", ["farm", "lane"], quiet)
    drift = [
        ([lane.farm, lane.name, kind], kind in lane.drift)
        for lane in records.lanes
        for kind in Drift
    ]
    yield _gauge("lane_drift", "1 while it has drifted.", ["farm", "lane", "kind"], drift)
    bias = [([lane.farm, lane.name], lane.scale_bias) for lane in records.lanes]
    yield _gauge("lane_scale_bias_ratio", "Camera over scale, less 1.", ["farm", "lane"], bias)


def _devices(reports: list[devices.Report]) -> Iterator[Metric]:
    labels = ["farm", "device"]
    silent = [([each.farm, each.name], each.silent_s) for each in reports]
    yield _gauge("device_silent_seconds", "Since its last heartbeat.", labels, silent)
    beats = [([each.farm, each.name], each.heartbeat) for each in reports if each.heartbeat]
    for name, meaning, field in (
        ("spooled_clips", "On the box without a receipt.", "spooled_clips"),
        ("spool_ratio", "Of the spool that those fill.", "spool_share"),
        ("passages_lost", "To a full or failing disk, ever.", "passages_lost"),
        ("clock_offset_seconds", "The platform's clock less the box's.", "clock_offset_s"),
    ):
        yield _gauge(
            f"device_{name}", meaning, labels, [(who, getattr(b, field)) for who, b in beats]
        )
    lanes = [([*who, name], health) for who, beat in beats for name, health in beat.lanes.items()]
    for name, meaning, field in (
        ("frames_per_second", "From the camera.", "frames_per_s"),
        ("coverage_ratio", "Of the empty lane's view that has depth.", "coverage"),
        ("reader_connected", "Absent on a lane without a tag reader.", "reader_connected"),
        ("restarts", "Of the lane's process, since the agent started.", "restarts"),
    ):
        samples = [(where, getattr(health, field)) for where, health in lanes]
        yield _gauge(f"camera_{name}", meaning, [*labels, "lane"], samples)

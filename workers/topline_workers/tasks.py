"""Which tasks does Celery know? One for each stage and for calibration, each on its own queue."""

import os
import socket
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

from celery.signals import setup_logging, task_failure, worker_process_init

from topline.clips.queue import (
    CALIBRATE,
    CALIBRATE_LIMIT_S,
    TASK_LIMIT_S,
    ClipQueue,
    Stage,
    celery_app,
)
from topline.settings import Settings
from topline_workers.progress import Progress

MAX_CHILD_KB = 1_200_000
"""Room for a backbone or Open3D in the process. Without them a child keeps under a quarter."""


def run_worker(settings: Settings, stage: Stage, alive_file: Path | None = None) -> None:
    """One task at a time, in a child process. More throughput comes from more workers."""
    app, progress, parent = celery_app(settings.redis), Progress(TASK_LIMIT_S), os.getpid()

    @cache
    def child() -> tuple[Callable[[str], None], Callable[[str, BaseException], None]]:
        # Imported after the fork, which keeps the image libraries out of the parent's memory.
        from topline_workers.attempts import attempt, try_again
        from topline_workers.services import connect
        from topline_workers.stages import WORK

        services = connect(settings)
        return partial(attempt, services, stage, work=WORK[stage]), partial(
            try_again, services.queue, stage
        )

    def task(clip_id: str) -> None:
        with progress.working():
            attempt, _ = child()
            attempt(clip_id)

    def failed(args: list[str], exception: BaseException, **details: Any) -> None:
        if os.getpid() != parent:  # the parent hears of lost children, whose tasks Celery requeues
            _, try_again = child()
            try_again(args[0], exception)

    app.task(task, name=stage)
    app.conf.worker_proc_alive_timeout = 60
    worker_process_init.connect(lambda **_: child(), weak=False)
    task_failure.connect(failed, weak=False)
    _serve(app, settings, stage, progress, alive_file)


def run_calibrator(settings: Settings, alive_file: Path | None = None) -> None:
    """Its message is only a nudge, and is acknowledged at once: a fit outlasts redelivery."""
    app, progress = celery_app(settings.redis), Progress(CALIBRATE_LIMIT_S)
    os.nice(10)  # measuring comes first

    def task() -> None:
        from topline_workers.calibration import calibrate_due

        with progress.working():
            calibrate_due(settings)

    app.conf.update(
        task_acks_late=False,
        task_time_limit=CALIBRATE_LIMIT_S,
        task_soft_time_limit=CALIBRATE_LIMIT_S - 10,
        worker_prefetch_multiplier=1,
    )
    app.task(task, name=CALIBRATE)
    _serve(app, settings, CALIBRATE, progress, alive_file)


def _serve(
    app: Any, settings: Settings, stage: str, progress: Progress, alive_file: Path | None
) -> None:
    setup_logging.connect(lambda **_: None, weak=False)  # which keeps Celery off our logging
    progress.watch(ClipQueue(settings.redis), stage, alive_file)
    app.worker_main(
        [
            "--quiet",
            "worker",
            f"--queues={stage}",
            f"--hostname={stage}-{os.getpid()}@{socket.gethostname()}",
            "--concurrency=1",
            f"--max-memory-per-child={MAX_CHILD_KB}",
            "--without-gossip",
            "--without-mingle",
            "--without-heartbeat",
        ]
    )

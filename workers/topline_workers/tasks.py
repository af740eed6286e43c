"""Which tasks does Celery know? One for each stage, on a queue of the same name."""

import os
import socket
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

from celery.signals import setup_logging, task_failure, worker_process_init

from topline.clips.queue import ClipQueue, Stage, celery_app
from topline.settings import Settings
from topline_workers.progress import Progress

MAX_CHILD_KB = 300_000


def run_worker(settings: Settings, stage: Stage, alive_file: Path | None = None) -> None:
    """One task at a time, in a child process. More throughput comes from more workers."""
    app, progress, parent = celery_app(settings.redis), Progress(), os.getpid()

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
    setup_logging.connect(lambda **_: None, weak=False)  # which keeps Celery off our logging
    progress.watch(ClipQueue(settings.redis), stage, alive_file)
    app.worker_main(
        [
            "--quiet",
            "worker",
            f"--queues={stage}",
            f"--hostname={stage}-{parent}@{socket.gethostname()}",
            "--concurrency=1",
            f"--max-memory-per-child={MAX_CHILD_KB}",
            "--without-gossip",
            "--without-mingle",
            "--without-heartbeat",
        ]
    )

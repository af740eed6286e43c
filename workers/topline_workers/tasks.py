"""Which tasks does Celery know? One for each stage, on a queue of the same name."""

import os
import socket
from functools import cache
from pathlib import Path
from typing import Any

import cv2
from celery.signals import setup_logging, task_failure

from topline.clips.queue import ClipQueue, Stage, celery_app
from topline.settings import Settings
from topline_workers import stages
from topline_workers.attempts import attempt, try_again
from topline_workers.progress import Progress
from topline_workers.services import Services, connect

MAX_CHILD_KB = 350_000


def run_worker(settings: Settings, stage: Stage, alive_file: Path | None = None) -> None:
    """One task at a time, in a child process. More throughput comes from more workers."""
    app, progress = celery_app(settings.redis), Progress()
    work = {"measure": stages.measure_clip, "estimate": stages.estimate_passage}[stage]

    @cache
    def services() -> Services:
        cv2.setNumThreads(1)
        return connect(settings)

    def task(clip_id: str) -> None:
        with progress.working():
            attempt(services(), stage, clip_id, work)

    parent = os.getpid()

    def failed(args: list[str], exception: BaseException, **_: Any) -> None:
        if os.getpid() != parent:  # the parent hears of lost children, whose tasks Celery requeues
            try_again(services().queue, stage, args[0], exception)

    app.task(task, name=stage)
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

"""Which tasks does Celery know? One for each stage, on a queue of the same name."""

import os
import socket
from functools import cache
from typing import Any

import cv2
from celery.signals import task_failure

from topline.clips.queue import Stage, celery_app
from topline.settings import Settings
from topline_workers import stages
from topline_workers.attempts import attempt, try_again
from topline_workers.services import Services, connect

MAX_CHILD_KB = 350_000


def run_worker(settings: Settings, stage: Stage) -> None:
    """One task at a time, in a child process. More throughput comes from more workers."""
    app = celery_app(settings.redis)
    work = {"measure": stages.measure_clip, "estimate": stages.estimate_passage}[stage]

    @cache
    def services() -> Services:
        cv2.setNumThreads(1)
        return connect(settings)

    def task(clip_id: str) -> None:
        attempt(services(), stage, clip_id, work)

    parent = os.getpid()

    def failed(args: list[str], exception: BaseException, **_: Any) -> None:
        if os.getpid() != parent:  # the parent hears of lost children, whose tasks Celery requeues
            try_again(services().queue, stage, args[0], exception)

    app.task(task, name=stage)
    task_failure.connect(failed, weak=False)
    app.worker_main(
        [
            "--quiet",
            "worker",
            f"--queues={stage}",
            f"--hostname={stage}-{parent}@{socket.gethostname()}",
            "--concurrency=1",
            f"--max-memory-per-child={MAX_CHILD_KB}",
            "--loglevel=WARNING",
            "--without-gossip",
            "--without-mingle",
            "--without-heartbeat",
        ]
    )

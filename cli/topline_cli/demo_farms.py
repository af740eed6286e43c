"""How are the demo's farms filled? With clips and files, by the ways that real ones come in."""

import itertools
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from topline import settings
from topline.clips.clip_file import encode
from topline.clips.queue import ClipQueue
from topline.clips.sender import Sender
from topline.records.record import Answers
from topline.simulator.passage import empty_lane
from topline.simulator.stories import Story, stories
from topline_cli.connection import on_farm, transaction
from topline_db import devices, farms, imports

_LIVE_EVERY_S = 4


class DemoFarms:
    def __init__(self, animals: int, days: int, home: Path) -> None:
        """Sends the last day and the first with its weighing, so that pages have figures."""
        self.stories, self._days, self._home = stories(animals), days, home
        self._sender = Sender(ClipQueue(settings.load().redis), keep=False)
        for story in self.stories:
            with transaction() as db:
                farms.add(db, story.name, story.time_zone)
                farms.set_targets(db, farms.named(db, story.name), dict(story.targets))
            self._import(story, "animals.csv", story.register())
            self._send(story, days)
            self._send(story, 1)
            self._weigh(story, days)
        self.scale_file = home / "scale.csv"
        self.scale_file.write_bytes(self.stories[-1].weigh_day(1))

    def fill_history(self, say: Callable[[str], None]) -> None:
        """The farm with the sick animal comes first."""
        for story in self.stories:
            for days_ago in range(2, self._days):
                say(f"History is filling: {story.name}, {days_ago} days ago")
                self._send(story, days_ago)
        for story in self.stories:
            self._weigh(story, 1)
            clip = story.clip(0, 1, number=1, tagged=False)
            self._sender.send(clip)
            self._sender.send(replace(clip, footage=empty_lane(story.race.seed)))
        damaged = replace(clip, lane="damaged")
        self._sender.send_encoded(damaged.id, encode(damaged)[:1000], damaged.farm, damaged.lane)

    def stay_live(self, agent: bool) -> None:
        with ExitStack() as stack:
            if agent:
                process = stack.enter_context(self._agent())
                stack.callback(process.terminate)
            for number, story in enumerate(itertools.cycle(self.stories), start=2):
                animal = number // len(self.stories) % story.animals
                self._sender.send(story.clip(animal, 0, number, tagged=number % 20 > 0))
                time.sleep(_LIVE_EVERY_S)

    def _agent(self) -> subprocess.Popen[bytes]:
        config = self._home / "capture.toml"
        with on_farm(self.stories[-1].name) as (db, farm):
            text = devices.enrol(db, settings.load(), farm, "yard", ["yard"], "simulator", "spool")
        config.write_text(text)
        return subprocess.Popen(
            [sys.executable, "-Pm", "topline_cli", "capture", "--config", config]
        )

    def _send(self, story: Story, days_ago: int) -> None:
        for animal in range(story.animals):
            self._sender.send(story.clip(animal, days_ago))

    def _weigh(self, story: Story, days_ago: int) -> None:
        with on_farm(story.name) as (_, farm):
            points = farm.targets.scale.per_dairy_point
        if story.has_scale:
            self._import(story, "scale.csv", story.weigh_day(days_ago, points))

    def _import(self, story: Story, name: str, data: bytes) -> None:
        with on_farm(story.name) as (db, farm):
            imports.apply(db, farm, name, imports.preview(db, farm, data, Answers(), []))

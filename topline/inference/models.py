"""How is a model run? One narrow interface, and its ONNX Runtime implementation."""

import time
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
import onnxruntime

from topline.arrays import Floats
from topline.errors import UnavailableError
from topline.inference import repository


def moment() -> float:
    """Changes every few seconds, which is how often a repository is looked at again."""
    return time.monotonic() // 5


class Answer(NamedTuple):
    output: Floats
    version: str
    """Of the model that answered, as `name/number`."""


class Models(Protocol):
    """A Triton repository whose models each map one `input` batch to one `output` batch."""

    def run(self, name: str, batch: Floats) -> Answer: ...

    def names(self) -> set[str]: ...


class LocalModels:
    """Runs each model's highest version in this process, on one core. Make it after any fork."""

    def __init__(self, *others: Path) -> None:
        """Further repositories, beside the shipped one."""
        self._repositories = *others, repository.SHIPPED
        self._names = lru_cache(1)(lambda _: self._look())
        self._sessions: dict[str, tuple[onnxruntime.InferenceSession, str]] = {}
        onnxruntime.disable_telemetry_events()

    def run(self, name: str, batch: Floats) -> Answer:
        if name not in self._sessions:
            self._sessions[name] = self._load(name)
        session, version = self._sessions[name]
        # One at a time, the activations stay in the CPU's cache: a third faster than a batch.
        outputs = [session.run(None, {"input": item[None]})[0] for item in batch]
        return Answer(np.concatenate(outputs), version)

    def names(self) -> set[str]:
        return self._names((moment(), repository.changed(*self._repositories)))

    def _look(self) -> set[str]:
        for name, (_, version) in list(self._sessions.items()):
            file = repository.newest(name, *self._repositories)
            if file is None or version != f"{name}/{file.parent.name}":
                del self._sessions[name]
        return repository.names(*self._repositories)

    def _load(self, name: str) -> tuple[onnxruntime.InferenceSession, str]:
        if (newest := repository.newest(name, *self._repositories)) is None:
            raise UnavailableError(f"no model named {name}; add it with topline models")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        session = onnxruntime.InferenceSession(newest, options, ["CPUExecutionProvider"])
        return session, f"{name}/{newest.parent.name}"


def open_models(triton_address: str | None) -> Models:
    if triton_address is None:
        return LocalModels(repository.added())
    from topline.inference.triton import TritonModels  # gRPC is slow to import

    return TritonModels(triton_address)

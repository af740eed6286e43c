"""How is a model run? One narrow interface, and its ONNX Runtime implementation."""

from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
import onnxruntime

from topline.arrays import Floats
from topline.errors import UnavailableError

REPOSITORY = Path(__file__).resolve().parents[2] / "triton_models"
"""The shipped Triton repository, which sits beside this package in a checkout and in the wheel."""


class Answer(NamedTuple):
    output: Floats
    version: str
    """Of the model that answered, as `name/number`."""


class Models(Protocol):
    """A Triton repository whose models each map one `input` batch to one `output` batch."""

    def run(self, name: str, batch: Floats) -> Answer: ...


class LocalModels:
    """Runs each model's highest version in this process, on one core. Make it after any fork."""

    def __init__(self, repository: Path = REPOSITORY) -> None:
        self._repository = repository
        self._sessions: dict[str, tuple[onnxruntime.InferenceSession, str]] = {}
        onnxruntime.disable_telemetry_events()

    def run(self, name: str, batch: Floats) -> Answer:
        if name not in self._sessions:
            self._sessions[name] = self._load(name)
        session, version = self._sessions[name]
        # One at a time, the activations stay in the CPU's cache: a third faster than a batch.
        outputs = [session.run(None, {"input": item[None]})[0] for item in batch]
        return Answer(np.concatenate(outputs), version)

    def _load(self, name: str) -> tuple[onnxruntime.InferenceSession, str]:
        files = list(self._repository.glob(f"{name}/[0-9]*/model.onnx"))
        if not files:
            raise UnavailableError(f"no model named {name} in {self._repository}")
        newest = max(files, key=lambda file: int(file.parent.name))
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        session = onnxruntime.InferenceSession(newest, options, ["CPUExecutionProvider"])
        return session, f"{name}/{newest.parent.name}"


def open_models(triton_address: str | None) -> Models:
    if triton_address is None:
        return LocalModels()
    from topline.inference.triton import TritonModels  # gRPC is slow to import

    return TritonModels(triton_address)

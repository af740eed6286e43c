"""How is a model run on a Triton server? Over gRPC, with a deadline."""

from functools import lru_cache

import numpy as np
from tritonclient import grpc
from tritonclient.utils import InferenceServerException

from topline.arrays import Floats
from topline.errors import UnavailableError
from topline.inference.models import Answer, moment

_DEADLINE_S = 20.0
_MAX_BATCH = 8
"""No model in the repository may have a smaller `max_batch_size`."""


class TritonModels:
    """The models of the server at `host:port`. Make it after any fork."""

    def __init__(self, address: str) -> None:
        self._address = address
        # gRPC's own pause between attempts to reconnect grows to two minutes. Passing any
        # option drops the client's defaults, so the size limits have to be lifted again.
        options = [
            ("grpc.max_reconnect_backoff_ms", 2000),
            ("grpc.max_send_message_length", -1),
            ("grpc.max_receive_message_length", -1),
        ]
        self._client = grpc.InferenceServerClient(address, channel_args=options)
        self._names = lru_cache(1)(lambda _: self._look())

    def names(self) -> set[str]:
        return self._names(moment())

    def _look(self) -> set[str]:
        try:
            index = self._client.get_model_repository_index(client_timeout=_DEADLINE_S)
        except InferenceServerException as error:
            raise UnavailableError(f"Triton at {self._address}: {error}") from error
        return {model.name for model in index.models if model.state == "READY"}

    def run(self, name: str, batch: Floats) -> Answer:
        outputs, version = [], ""
        for start in range(0, len(batch), _MAX_BATCH):
            part = np.ascontiguousarray(batch[start : start + _MAX_BATCH], np.float32)
            request = grpc.InferInput("input", part.shape, "FP32").set_data_from_numpy(part)
            try:
                # An empty version asks for the highest; later parts keep to the one that answered.
                reply = self._client.infer(name, [request], version, client_timeout=_DEADLINE_S)
            except InferenceServerException as error:
                raise UnavailableError(f"Triton at {self._address}: {error}") from error
            output, version = reply.as_numpy("output"), reply.get_response().model_version
            if output is None or len(output) != len(part):
                raise UnavailableError(f"Triton at {self._address} gave no output for {name}")
            outputs.append(output)
        return Answer(np.concatenate(outputs), f"{name}/{version}")

"""How does a Triton without NVIDIA's ONNX backend serve ONNX? Through this Python backend.

Triton loads a copy of this file in its own environment; Topline never imports it.
"""

from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import triton_python_backend_utils as backend


class TritonPythonModel:
    def initialize(self, args: dict[str, str]) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        file = Path(args["model_repository"], args["model_version"], "model.onnx")
        self._session = onnxruntime.InferenceSession(str(file), options)

    def execute(self, requests: list[Any]) -> list[Any]:
        # On a CPU, one item at a time stays in the cache and beats one run over the whole batch.
        responses = []
        for request in requests:
            batch = backend.get_input_tensor_by_name(request, "input").as_numpy()
            outputs = [self._session.run(None, {"input": item[None]})[0] for item in batch]
            tensor = backend.Tensor("output", np.concatenate(outputs))
            responses.append(backend.InferenceResponse([tensor]))
        return responses

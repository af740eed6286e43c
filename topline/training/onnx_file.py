"""Writes a network into a model repository, as ONNX with Triton's config beside it.

Networks stay in float32. The answers of 8-bit ones differ from one processor to another.
"""

import logging
import warnings
from pathlib import Path

import onnx
import torch
from torch import nn

from topline import durable

_CONFIG = """name: "{name}"
platform: "onnxruntime_onnx"
max_batch_size: {most}
input {{ name: "input" data_type: TYPE_FP32 dims: {input} }}
output {{ name: "output" data_type: TYPE_FP32 dims: {output} }}
{batching}
instance_group {{ kind: KIND_AUTO count: 1 }}
"""


def export(network: nn.Module, shape: tuple[int, ...], path: Path, batched: bool = True) -> None:
    """`shape` is of one input, without the batch."""
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            network.cpu().eval(),
            (torch.zeros(1 + batched, *shape),),
            input_names=["input"],
            output_names=["output"],
            dynamic_shapes=({0: "batch"},) if batched else None,
            opset_version=18,
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    for node in model.graph.node:  # the exporter notes stack traces, with the trainer's paths
        del node.metadata_props[:]
    onnx.checker.check_model(model)
    durable.write(path, model.SerializeToString())
    path.chmod(0o644)  # Triton may run as another user


def publish(
    network: nn.Module, shape: tuple[int, ...], repository: Path, name: str, batched: bool = True
) -> None:
    with torch.no_grad():
        output = network.cpu().eval()(torch.zeros(1, *shape))
    shapes = [list(each[batched:]) for each in ((1, *shape), output.shape)]
    batching = {"most": 8 * batched, "batching": "dynamic_batching {}" * batched}
    config = _CONFIG.format(name=name, input=shapes[0], output=shapes[1], **batching)
    (repository / name).mkdir(parents=True, exist_ok=True)
    (repository / name / "config.pbtxt").write_text(config)
    export(network, shape, repository / name / "1/model.onnx", batched)


def device() -> str:
    return "cuda" if torch.cuda.is_available() else "cpu"

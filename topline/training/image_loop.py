"""How does an image network learn? One loop for all, which keeps its best epoch and can resume."""

import hashlib
import io
from collections.abc import Callable
from copy import deepcopy
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from topline import durable
from topline.arrays import Floats, Mask
from topline.training import onnx_file
from topline.training.image_networks import Recipe

_BATCH = 40


def fit(
    recipe: Recipe,
    images: Floats,
    targets: Floats,
    validation: Mask,
    say: Callable[[str], None],
    checkpoint: Path | None = None,
) -> tuple[nn.Module, list[tuple[float, float]]]:
    """Also each epoch's training and validation loss. A checkpoint of other data is ignored."""
    torch.manual_seed(0)
    device = onnx_file.device()
    network = recipe.network(*images.shape[1:]).to(device)
    optimiser, wanted = (
        recipe.optimiser(network),
        torch.tensor(targets, dtype=torch.float32)[:, None],
    )
    digest = hashlib.sha256(f"{recipe.name} {recipe.from_scratch}".encode())
    for part in (images, targets, validation):
        digest.update(np.ascontiguousarray(part).data)
    state: dict[str, Any] = {"digest": digest.hexdigest(), "losses": []}
    if checkpoint and checkpoint.exists():
        saved = torch.load(checkpoint, device, weights_only=True)
        if saved["digest"] == state["digest"]:
            state = saved
            network.load_state_dict(state["network"])
            optimiser.load_state_dict(state["optimiser"])
    losses = state["losses"]
    for epoch in range(len(losses), recipe.passes):
        torch.manual_seed(epoch)
        rows = np.random.default_rng(epoch).permutation(np.flatnonzero(~validation))
        batches, total = (
            np.array_split(rows, -(-len(rows) // (_BATCH if recipe.small else 16))),
            0.0,
        )
        network.train()
        for number, chosen in enumerate(batches):
            say(f"{recipe.name}: epoch {epoch + 1} of {recipe.passes}, {number / len(batches):.0%}")
            batch = torch.tensor(images[chosen], dtype=torch.float32, device=device)
            batch = torch.where(
                torch.rand(len(batch), 1, 1, 1, device=device) < 0.5, batch, batch.flip(3)
            )
            loss = recipe.loss(network(batch), wanted[chosen.tolist()].to(device))
            optimiser.zero_grad()
            torch.autograd.backward(loss)
            optimiser.step()
            total += loss.item() / len(batches)
        found = torch.tensor(outputs(network, images[validation]))
        losses.append((total, recipe.loss(found, wanted[torch.tensor(validation)]).item()))
        if losses[-1][1] <= min(each[1] for each in losses):
            state["best"] = deepcopy(network.state_dict())
        if checkpoint:
            state |= {"network": network.state_dict(), "optimiser": optimiser.state_dict()}
            torch.save(state, data := io.BytesIO())
            durable.write(checkpoint, data.getvalue())
    network.load_state_dict(state["best"])
    return network, losses


def outputs(network: nn.Module, images: Floats) -> Floats:
    device = next(network.eval().parameters()).device
    with torch.no_grad():
        batches = torch.split(torch.tensor(images), 16)
        return torch.cat([network(each.to(device).float()).cpu() for each in batches]).numpy()

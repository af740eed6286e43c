"""How is the LAED paper's FCNN fitted? Three networks, each stopped early and then refitted."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
import torch
from torch import nn

from topline.arrays import Floats
from topline.estimators.examples import Examples
from topline.estimators.learners import Design, Task
from topline.estimators.predictors import Layer, Member, Network

_MEMBERS, _COMPONENTS, _EPOCHS, _PATIENCE = 3, 20, 700, 80


def fit_ensemble(task: Task, examples: Examples) -> tuple[list[Member], Floats]:
    """Also the answers on each member's validation animals, NaN on the other animals."""
    members, held_out = [], np.full(len(examples), np.nan)
    whole = Design.of(task, examples, _COMPONENTS)
    for seed, rows in enumerate(examples.folds(5)[:_MEMBERS]):
        design = Design.of(task, examples.take(~rows), _COMPONENTS)
        inputs, targets = examples.inputs.take(rows), whole.targets[rows]
        best_epoch, best_error = 0, np.inf
        for epoch, network in enumerate(islice(_epochs(design, seed), _EPOCHS)):
            answers = _member(design, network)(inputs)
            if (error := float(np.abs(answers - targets).mean())) < best_error:
                best_epoch, best_error, held_out[rows] = epoch, error, answers
            elif epoch - best_epoch >= _PATIENCE:
                break
        members.append(_member(whole, next(islice(_epochs(whole, seed), best_epoch, None))))
    return members, held_out


def _epochs(design: Design, seed: int) -> Iterator[nn.Sequential]:
    """A fresh network, after each pass over all the rows."""
    torch.manual_seed(seed)
    features = torch.tensor(design.features, dtype=torch.float32)
    targets = torch.tensor(design.standard_targets, dtype=torch.float32)[:, None]
    network = nn.Sequential()
    for width_in, width in ((features.shape[1], 64), (64, 32)):
        network += nn.Sequential(
            nn.Linear(width_in, width), nn.ReLU(), nn.LayerNorm(width), nn.Dropout(0.35)
        )
    parameters = list(network.append(nn.Linear(32, 1)).parameters())
    optimiser = torch.optim.AdamW(parameters, lr=1e-3, weight_decay=1e-3, fused=True)
    while True:
        optimiser.zero_grad()
        torch.autograd.backward(nn.functional.smooth_l1_loss(network(features), targets))
        nn.utils.clip_grad_norm_(parameters, 5.0, foreach=True)
        optimiser.step()
        yield network


def _member(design: Design, network: nn.Sequential) -> Member:
    numbers = [each.detach().numpy() for each in network.parameters()]
    layers = [
        Layer(weights=numbers[at].T, bias=numbers[at + 1], norm=numbers[at + 2 : at + 4] or None)  # type: ignore[arg-type]
        for at in range(0, len(numbers), 4)
    ]
    return design.member(Network(activation="relu", layers=layers))

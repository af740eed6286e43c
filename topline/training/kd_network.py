"""How is the Kd-network made? Pre-trained on generic shapes, and transferred to cattle."""

import itertools
from collections.abc import Sequence
from copy import deepcopy
from pathlib import Path

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from torch import Tensor, nn
from torch.nn import functional

from topline.arrays import Floats, Indices
from topline.clouds.kd_tree import DEPTH, POINTS, augmented, leaves
from topline.errors import BadInputError
from topline.formats.clouds import SUFFIXES, read_cloud
from topline.simulator import shapes
from topline.training import onnx_file
from topline.training.flanks import flank, other_breed, other_scanner
from topline.training.progress import track

_WIDTHS = 8, 16, 16, 32, 32, 48, 48, 64, 96, 128
_RATE, _BATCH, _ROUNDS = 0.003, 32, 20
Examples = tuple[Floats, Indices]


class KdNetwork(nn.Module):
    """Each node joins its two children, by weights shared over its level and its split's axis."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.leaf = nn.Linear(3, _WIDTHS[0])
        pairs = list(itertools.pairwise(_WIDTHS))
        self.levels = nn.ModuleList(nn.Linear(2 * before, 3 * after) for before, after in pairs)
        self.norms = nn.ModuleList(nn.BatchNorm1d(after) for _, after in pairs)
        self.head = nn.Linear(_WIDTHS[-1], classes)

    def features(self, tree: Tensor) -> Tensor:
        nodes: Tensor = self.leaf(tree[..., :3])
        for level, (layer, norm) in enumerate(zip(self.levels, self.norms, strict=True)):
            count = 2 ** (DEPTH - 1 - level)
            axis = tree[:, count : 2 * count, 3:] == torch.arange(3, device=tree.device)
            joined = layer(torch.unflatten(nodes, 1, (count, 2)).flatten(2)).unflatten(2, (3, -1))
            nodes = norm((joined * axis[..., None]).sum(dim=2).mT).mT.relu()
        return nodes[:, 0]

    def forward(self, tree: Tensor) -> Tensor:
        logits: Tensor = self.head(self.features(tree))
        return logits


def build(animals: int, steps: int, repository: Path, shapenet: Path | None) -> dict[str, float]:
    """Gives accuracies on other clusters, with transfer and without, from few examples and many."""
    torch.manual_seed(0)
    source = _shapenet(shapenet) if shapenet else _generated(3 * animals)
    general = _trained(KdNetwork(int(source[1].max()) + 1), source, steps)
    # Of generic shapes only the first class, four-legged things, counts as cattle-like.
    like_cattle = _features(general, source[0]), ((source[1] == 0) & (shapenet is None)).astype(int)
    test, figures = _clusters(range(10**6, 10**6 + 80)), {}
    for count, further in ((10, steps // 10), (animals, steps)):
        target = _clusters(range(count))
        weights, bias = tradaboost(like_cattle, (_features(general, target[0]), target[1]))
        frozen = deepcopy(general)
        frozen.head = nn.Linear(len(weights), 1)
        frozen.head.load_state_dict(
            {"weight": torch.tensor(weights)[None], "bias": torch.tensor([bias])}
        )
        networks = {
            "without transfer": _trained(KdNetwork(1), target, further),
            "TrAdaBoost": frozen,
            "TrAdaBoost, then all layers": (shipped := _trained(deepcopy(frozen), target, further)),
        }
        for name, network in networks.items():
            with torch.no_grad():
                said = network(torch.tensor(test[0]))[:, 0].numpy() > 0
            figures[f"{count} animals, {name}"] = float(np.mean(said == test[1]))
    onnx_file.publish(shipped, (POINTS, 4), repository, "kd_network")
    return figures


def tradaboost(theirs: Examples, own: Examples) -> tuple[Floats, float]:
    """The last layer. Source examples that mislead fade, and target ones that are missed grow."""
    (source, source_labels), (target, target_labels) = theirs, own
    features, labels = np.vstack([source, target]), np.r_[source_labels, target_labels]
    ours = np.arange(len(labels)) >= len(source)
    weights = np.where(ours, 1 / len(target), 1 / len(source))
    fading, layers, says = 1 / (1 + np.sqrt(2 * np.log(len(source)) / _ROUNDS)), [], []
    for _ in range(_ROUNDS):
        fitted = LogisticRegression(solver="newton-cholesky")
        fitted.fit(features, labels, weights / weights.mean())
        missed = np.abs(fitted.predict_proba(features)[:, 1] - labels)
        error = np.clip(np.average(missed[ours], weights=weights[ours]), 1e-3, 0.49)
        weights *= np.where(ours, (1 - error) / error, fading) ** missed
        layers.append(np.r_[fitted.coef_[0], fitted.intercept_])
        says.append(np.log((1 - error) / error))
    # The later half vote. Averaging their log-odds keeps the result a single layer.
    layer = np.average(layers[_ROUNDS // 2 :], axis=0, weights=says[_ROUNDS // 2 :])
    return layer[:-1], float(layer[-1])


def _trained(network: KdNetwork, examples: Examples, steps: int) -> KdNetwork:
    trees, classes = (torch.tensor(each) for each in examples)
    device = onnx_file.device()
    network.to(device).train()
    optimiser = torch.optim.AdamW(network.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, _RATE, steps)
    for _ in track(range(steps), "Training"):
        chosen = torch.randint(len(trees), (_BATCH,))
        logits = network(trees[chosen].to(device))
        logits = functional.pad(logits, (1, 0)) if logits.shape[1] == 1 else logits
        loss = functional.cross_entropy(logits, classes[chosen].to(device))
        optimiser.zero_grad()
        torch.autograd.backward(loss)
        optimiser.step()
        schedule.step()
    return network.cpu().eval()


def _features(network: KdNetwork, trees: Floats) -> Floats:
    with torch.no_grad():
        return torch.cat(
            [network.features(each) for each in torch.split(torch.tensor(trees), 256)]
        ).numpy()


def _examples(clouds: Sequence[tuple[Floats, int]]) -> Examples:
    trees = [(leaves(each), label) for points, label in clouds for each in augmented(points)]
    return np.array([tree for tree, _ in trees]), np.array([label for _, label in trees])


def _generated(count: int) -> Examples:
    rng, names = np.random.default_rng(0), list(shapes.GENERIC)
    labels = [at % len(names) for at in range(count)]
    return _examples([(shapes.generic(rng, names[label])[:POINTS], label) for label in labels])


def _shapenet(folder: Path) -> Examples:
    """A folder for each class, with up to 200 of its clouds at any depth."""
    classes = sorted(each for each in folder.iterdir() if each.is_dir())
    files = [sorted(f for f in each.rglob("*") if f.suffix in SUFFIXES)[:200] for each in classes]
    if len(files := [each for each in files if each]) < 2:
        raise BadInputError(f"{folder} needs a folder of clouds for each of several classes")
    return _examples([(read_cloud(file), at) for at, each in enumerate(files) for file in each])


def _clusters(seeds: range) -> Examples:
    clouds = []
    for seed in track(seeds, "Simulating"):
        rng, animal = np.random.default_rng(seed), flank(seed)
        for _ in range(3):
            points, landmarks = other_breed(rng, *animal)
            # The hooves go with the floor, and the head may be out of view.
            reach_m = rng.uniform(0.65, 1.5) * np.ptp(landmarks[:, 0])
            kept = (points[:, 2] > rng.uniform(0, 0.3)) & (np.abs(points[:, 0]) < reach_m)
            for cloud, label in ((points[kept], 1), (shapes.not_cattle(rng), 0)):
                clouds.append((other_scanner(rng, cloud * rng.uniform(0.85, 1.15, 3)), label))
    return _examples(clouds)

"""Fine-tuning a timm backbone with a small head, on a GPU when there is one."""

import math
import threading
from typing import NamedTuple

import numpy as np
import torch
from cachetools import LRUCache, cached
from torch import Tensor, nn
from torch.nn import functional

from app.errors import Unavailable
from app.methods.arrays import Arrays, Floats, Ints, Mask
from app.methods.learn.study import Study
from app.methods.parallel import slices
from app.methods.views import device
from app.methods.views.blueprint import OUTPUT, Blueprint
from app.methods.views.panels import Panels

HIDDEN, DROPOUT, WARM_UP = 512, 0.1, 0.1
# The head starts from nothing, and so learns faster than the backbone.
HEAD_RATE = 1e-3
PREDICTED_AT_ONCE = 16


class Examples(NamedTuple):
    view: Panels
    scales: Arrays
    readings: Floats
    fields: Floats


class Schedule(NamedTuple):
    epochs: int
    patience: int
    learning_rate: float
    batch_size: int


class Network(nn.Module):
    def __init__(self, name: str, examples: Examples, classes: int, pretrained: bool) -> None:
        super().__init__()
        shape, _ = examples.view.geometry(examples.readings.shape[1])
        self.blueprint = Blueprint.of(name, OUTPUT, shape)
        self.body = self.blueprint.pretrained() if pretrained else self.blueprint.untrained()
        self.head = nn.Sequential(
            nn.Linear(self.blueprint.width + examples.fields.shape[1], HIDDEN),
            nn.Tanh(),
            nn.Dropout(DROPOUT),
            nn.Linear(HIDDEN, classes),
        )
        self.to(device.chosen()[0])

    def forward(self, examples: Examples, rows: Ints) -> Tensor:
        images = examples.view.draw(examples.readings[rows], examples.scales)
        fields = device.on_device(np.nan_to_num(examples.fields[rows]))
        pooled = self.body(self.blueprint.fitted(images))
        scores: Tensor = self.head(torch.cat([pooled, fields], dim=1))
        return scores


def fine_tune(
    name: str, examples: Examples, study: Study, held: Mask, schedule: Schedule
) -> tuple[Arrays, Floats]:
    """The weights of the epoch with the least balanced loss on `held`, and their probabilities."""
    random, targets = np.random.default_rng(study.seed), study.targets
    torch.manual_seed(study.seed)
    network = Network(name, examples, study.classes, pretrained=True)
    seen, rarity = np.flatnonzero(~held), 1 / np.bincount(targets)[targets]
    steps = schedule.epochs * math.ceil(len(seen) / schedule.batch_size)
    rates = (network.body, schedule.learning_rate), (network.head, HEAD_RATE)
    optimiser = torch.optim.AdamW([{"params": part.parameters(), "lr": lr} for part, lr in rates])
    pace = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / (WARM_UP * steps + 1), 1 - step / steps)
    )
    best: tuple[float, int, Arrays, Floats] | None = None
    for epoch in range(schedule.epochs):
        network.train()
        for _ in range(steps // schedule.epochs):
            study.checkpoint(pace.last_epoch / steps)
            # Drawn so that every class is equally likely.
            rows = random.choice(seen, schedule.batch_size, p=rarity[seen] / rarity[seen].sum())
            optimiser.zero_grad()
            try:
                scores = network(examples, rows)
                functional.cross_entropy(scores, device.on_device(targets[rows])).backward()
            except torch.OutOfMemoryError:
                raise Unavailable("device_full", "The GPU is full. Lower batch_size.") from None
            optimiser.step()
            pace.step()
        found = probabilities(network, examples, np.flatnonzero(held))
        loss = -rarity[held] @ np.log(found[np.arange(len(found)), targets[held]] + 1e-9)
        if best is None or loss < best[0]:
            weights = {name: t.cpu().numpy().copy() for name, t in network.state_dict().items()}
            best = loss, epoch, weights, found
        elif epoch - best[1] >= schedule.patience:
            break
    assert best
    return best[2:]


@torch.inference_mode()
def probabilities(network: Network, examples: Examples, rows: Ints) -> Floats:
    network.eval()
    scores = [network(examples, rows[part]) for part in slices(len(rows), PREDICTED_AT_ONCE)]
    return torch.cat(scores).softmax(dim=1).cpu().numpy()


@cached(LRUCache(2), lambda _, __, weights: weights["head.3.weight"].tobytes(), threading.Lock())
def restored(name: str, examples: Examples, weights: Arrays) -> Network:
    network = Network(name, examples, len(weights["head.3.bias"]), pretrained=False)
    shapes = network.state_dict()
    network.load_state_dict(
        {k: torch.tensor(w).reshape(shapes[k].shape) for k, w in weights.items()}
    )
    return network

"""Trains the capsule head."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from mirepoix.vectors import Floats
from mirepoix.weights import Tensors
from mirepoix_classification.emotion.capsule import class_capsules, lengths
from mirepoix_classification.emotion.classes import EMOTIONS
from mirepoix_lab.emotion.classifying import Cases, sharpness_for, train_network

UPPER, LOWER, ABSENT_WEIGHT = 0.9, 0.1, 0.5


@dataclass(frozen=True)
class CapsuleSettings:
    capsules: int = 16
    """Primary ones. There is also one for each emotion."""
    width: int = 16
    rate: float = 0.01
    batch: int = 128
    dropout: float = 0.25
    reconstruction: float = 0.005
    """The weight of that loss."""


SPACE: dict[str, tuple[float, ...]] = {
    "capsules": (8, 16, 32),
    "width": (8, 16, 32),
    "rate": (0.001, 0.01, 0.1),
    "batch": (32, 64, 128),
    "dropout": (0.1, 0.25, 0.5),
    "reconstruction": (0.0005, 0.005, 0.05),
}
"""The published search space of `CapsuleSettings`."""


def margin_loss(class_lengths: Tensor, labels: Tensor) -> Tensor:
    present = nn.functional.one_hot(labels, class_lengths.shape[1])
    short, long = (UPPER - class_lengths).relu(), (class_lengths - LOWER).relu()
    return (present * short**2 + ABSENT_WEIGHT * (1 - present) * long**2).sum(1).mean()


class CapsuleNetwork(nn.Module):
    def __init__(self, inputs: int, settings: CapsuleSettings) -> None:
        super().__init__()
        count, width, classes = settings.capsules, settings.width, len(EMOTIONS)
        self._reconstruction = settings.reconstruction
        self.weights = nn.ParameterDict(
            {
                "primary": torch.randn(inputs, count, width) * 0.3 / width**0.5,
                "primary_bias": torch.zeros(count, width),
                "transforms": torch.randn(count, classes, width, width)
                * 3
                / (count * width) ** 0.5,
            }
        )
        self.dropout = nn.Dropout(settings.dropout)
        self.decoder = nn.Sequential(
            nn.Linear(classes * width, 128), nn.ReLU(), nn.Linear(128, inputs)
        )

    def forward(self, inputs: Tensor) -> Tensor:
        """The class capsules, (n, 7, width)."""
        capsules: Tensor = class_capsules(self.dropout(inputs), dict(self.weights.items()), torch)
        return capsules

    def loss(self, inputs: Tensor, labels: Tensor) -> Tensor:
        """The margin loss, plus the error in rebuilding the input from the true class's capsule."""
        capsules = self(inputs)
        own = capsules * nn.functional.one_hot(labels, len(EMOTIONS))[..., None]
        error: Tensor = (self.decoder(own.flatten(1)) - inputs).square().sum(1).mean()
        return margin_loss(lengths(capsules), labels) + self._reconstruction * error


@dataclass(frozen=True)
class TrainedCapsules:
    settings: CapsuleSettings
    weights: Tensors
    sharpness: float
    accuracy: float
    """On the validation cases, from 0 to 1: the fitness, in a search of `SPACE`."""

    def logits(self, inputs: Floats) -> Floats:
        logits: Floats = self.sharpness * lengths(class_capsules(inputs, self.weights))
        return logits


def train_capsules(
    train: Cases, val: Cases, settings: CapsuleSettings, seed: int = 0
) -> TrainedCapsules:
    torch.manual_seed(seed)
    network = CapsuleNetwork(train.inputs.shape[1], settings)
    train_network(network, network.loss, train, val, seed, settings.rate, settings.batch)
    with torch.no_grad():
        scores = lengths(network(torch.from_numpy(val.inputs))).numpy()
    return TrainedCapsules(
        settings,
        {name: each.detach().numpy() for name, each in network.weights.items()},
        sharpness_for(scores, val.labels),
        float((scores.argmax(1) == val.labels).mean()),
    )

"""What the classifiers of fused emotion read, and the loop that trains those that are networks."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
import torch
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax
from sklearn.utils.extmath import randomized_svd
from torch import Tensor, nn

from mirepoix.vectors import Floats
from mirepoix_classification.emotion.capsule import Reduction, joined
from mirepoix_lab.emotion.triples import Indices, Triples
from mirepoix_lab.epochs import Curve, Schedule, run_epochs

COMPONENTS = 32
MOST_EPOCHS, PATIENCE = 30, 3


@dataclass(frozen=True)
class Cases:
    inputs: Floats
    """Each modality's reduced features, and then the eight combined masses."""
    labels: Indices

    @classmethod
    def of(cls, triples: Triples, reductions: Mapping[str, Reduction]) -> "Cases":
        return cls(joined(reduced(triples, reductions), triples.masses()), triples.labels)


def reductions_of(triples: Triples, components: int = COMPONENTS) -> dict[str, Reduction]:
    """Onto the principal components of each modality's standardised features."""
    reductions = {}
    for modality, source in triples.sources.items():
        centre, spread = source.features.mean(0), source.features.std(0)
        spread = spread + spread.mean() + 1e-6
        standard = (source.features - centre) / spread
        found = randomized_svd(standard, min(components, *standard.shape), random_state=0)[2]
        axes = np.pad(found.T / spread[:, None], [(0, 0), (0, components - len(found))])
        reductions[modality] = Reduction(centre.astype(np.float32), axes.astype(np.float32))
    return reductions


def reduced(triples: Triples, reductions: Mapping[str, Reduction]) -> list[Floats]:
    return [
        triples.taken(modality, reduction(triples.sources[modality].features))
        for modality, reduction in reductions.items()
    ]


def train_network(
    network: nn.Module,
    loss: Callable[[Tensor, Tensor], Tensor],
    train: Cases,
    val: Cases,
    seed: int,
    rate: float = 3e-3,
    batch: int = 128,
) -> Curve:
    """`loss` takes inputs and labels. The network is left at its best epoch on `val`."""
    inputs, labels, val_inputs, val_labels = map(
        torch.from_numpy, (train.inputs, train.labels, val.inputs, val.labels)
    )
    return run_epochs(
        network,
        len(labels),
        lambda rows: loss(inputs[rows], labels[rows]),
        lambda: loss(val_inputs, val_labels),
        Schedule(rate, batch, 0.01, MOST_EPOCHS, PATIENCE, decay=0.85, least_steps=10),
        seed,
    )


def sharpness_for(scores: Floats, labels: Indices, most: float = 20) -> float:
    """The factor that makes scores into the logits of the likeliest probabilities."""
    rows = np.arange(len(labels))
    best = minimize_scalar(
        lambda factor: -log_softmax(factor * scores, 1)[rows, labels].mean(), bounds=(0.2, most)
    )
    return float(best.x)

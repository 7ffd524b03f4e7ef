"""Trains a fusion network and its heads on examples, and calibrates the heads."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from scipy.optimize import minimize_scalar
from torch import Tensor, nn

from mirepoix.errors import InvalidInputError
from mirepoix.fused import FusionCard, Sense, SituationCard, SituationHeads
from mirepoix.networks.fusion import WIDTH, Fusion
from mirepoix.vectors import Floats
from mirepoix_lab.epochs import Curve, Schedule, checkpoint_file, run_epochs
from mirepoix_lab.fusing.examples import Column, Examples
from mirepoix_lab.fusing.targets import (
    CLASSES,
    KCAL_UNIT,
    UNKNOWN,
    Targets,
    head_loss,
    labels_of,
)

DEFAULT_METHOD = "attention"

SCHEDULE = Schedule(rate=1.5e-3, weight_decay=0.3, most_epochs=14, patience=3, decay=0.8)

Whitening = tuple[Tensor, Tensor]


@dataclass(frozen=True)
class Recipe:
    method: str = DEFAULT_METHOD
    method_settings: Mapping[str, Any] = field(default_factory=dict)
    modality_dropout: float = 0.15
    noise: Mapping[str, float] = field(
        default_factory=lambda: {"vision": 0.8, "audio": 0.8, "text": 0.8, "sensor": 0.1}
    )
    """Added to the whitened embeddings, against learning the few photos of fires by heart."""
    weights: Mapping[str, float] = field(
        default_factory=lambda: {"hazard": 2, "activity": 1, "dish": 1, "ingredients": 1, "kcal": 3}
    )
    schedule: Schedule = SCHEDULE


@dataclass(frozen=True)
class FusedModel:
    card: FusionCard
    network: Fusion
    heads: SituationHeads
    curve: Curve = field(default_factory=list)

    def z(self, examples: Examples) -> Floats:
        with torch.no_grad():
            z: Floats = self.network.fuse(*inputs_of(self.network, self.card, examples)).numpy()
        return z

    def answers(self, examples: Examples) -> dict[str, Floats]:
        return self.heads.answers(self.z(examples))


def whitening_of(column: Column, power: float = 0.1) -> Whitening:
    """Standardises, and keeps the principal components, each divided by its variance to `power`."""
    vectors = torch.tensor(column.vectors[np.unique(column.rows[column.rows >= 0])])
    centre, spread = vectors.mean(0), vectors.std(0, correction=0)
    spread += 0.1 * spread.mean() + 1e-6
    standard = (vectors - centre) / spread
    torch.manual_seed(0)
    _, values, axes = torch.svd_lowrank(standard, min(WIDTH + 32, *standard.shape), niter=3)
    axes = (axes / (values**2 + 1e-3 * values[0] ** 2 + 1e-12) ** power)[:, :WIDTH]
    axes = nn.functional.pad(axes, (0, WIDTH - axes.shape[1]))
    return centre, axes / spread[:, None] / ((standard @ axes).square().mean().sqrt() + 1e-3)


def can_teach(train: Examples, val: Examples) -> bool:
    checked = Targets.of(val.labels, labels_of(train.labels), []).values.values()
    sensed = any(train.has(sense).any() for sense in train.columns)
    return sensed and any((each != UNKNOWN).any() for each in checked)


def train_fusion(
    train: Examples,
    val: Examples,
    recipe: Recipe,
    seed: int,
    checkpoints: Path | None = None,
    whitenings: Mapping[Sense, Whitening] = {},
    doing: str = "Training the fusion",
) -> FusedModel:
    """`whitenings` saves fitting again those that an earlier run fitted to the same examples."""
    senses = [sense for sense in train.columns if train.has(sense).any()]
    labels = labels_of(train.labels)
    if not can_teach(train, val):
        raise InvalidInputError(
            "there is nothing to learn: the training episodes need readings or media at their "
            "labelled times, and two different hazards, activities or dishes; and the validation "
            "episodes need one of the same labels"
        )
    card = FusionCard(
        method=recipe.method,
        method_settings=dict(recipe.method_settings),
        inputs=[train.columns[sense].made_by for sense in senses],
    )
    fitted = [whitenings.get(sense) or whitening_of(train.columns[sense]) for sense in senses]
    torch.manual_seed(seed)
    network = Fusion(card)
    for module, (centre, axes) in zip(network.whitenings, fitted, strict=True):
        module.load_state_dict({"centre": centre, "axes": axes})
    heads = nn.Linear(WIDTH * len(senses), sum(map(len, labels.values())))
    inputs, present = inputs_of(network, card, train)
    val_inputs = inputs_of(network, card, val)
    targets, val_targets = (Targets.of(each.labels, labels, senses) for each in (train, val))
    _start_at_priors(heads, targets)
    noise = torch.tensor([[recipe.noise[sense]] for sense in senses])
    apart = getattr(network.method, "trained_apart", False)
    # Each sense's logits must then be relative to the prior, or adding them would repeat it.
    heads.bias.requires_grad_(not apart)

    def loss_of(rows: Tensor) -> Tensor:
        kept = _one_of(present[rows]) if apart else _dropped(present[rows], recipe.modality_dropout)
        features = inputs[rows]
        outputs = heads(network.fuse(features + noise * torch.randn_like(features), kept))
        untaught = {"kcal": kept[:, senses.index("vision")] == 0} if "vision" in senses else {}
        if len(senses) > 1 and not apart:
            # Or it would learn to cry fire whenever a sense is missing.
            untaught["hazard"] = (kept * targets.shown[rows]).sum(1) == 0
        return targets.loss(outputs, rows, recipe.weights, untaught)

    curve = run_epochs(
        nn.ModuleList([network, heads]),
        len(train),
        loss_of,
        lambda: val_targets.loss(heads(network.fuse(*val_inputs)), slice(None), recipe.weights),
        recipe.schedule,
        seed,
        checkpoint_file(
            checkpoints, recipe, seed, labels, inputs, val_inputs[0], *targets.values.values()
        ),
        doing,
    )
    with torch.no_grad():
        scale = _calibration(heads(network.fuse(*val_inputs)), val_targets)
        weight, bias = (heads.weight * scale[:, None]).numpy(), (heads.bias * scale).numpy()
    heads_card = SituationCard(encoder=recipe.method, encoder_version="", labels=labels)
    return FusedModel(card, network, SituationHeads(heads_card, weight, bias, ""), curve)


def inputs_of(network: Fusion, card: FusionCard, examples: Examples) -> tuple[Tensor, Tensor]:
    whitened = torch.zeros(len(examples), len(card.inputs), WIDTH)
    present = torch.zeros(len(examples), len(card.inputs))
    for at, wanted in enumerate(card.inputs):
        if column := examples.columns.get(wanted.modality):
            rows = torch.tensor(column.rows)
            present[:, at] = rows >= 0
            whitened[:, at] = network.whitenings[at](torch.tensor(column.vectors))[rows]
    return whitened, present


def _dropped(present: Tensor, share: float) -> Tensor:
    kept = present * (torch.rand_like(present) >= share)
    return torch.where(kept.any(1, keepdim=True), kept, present)


def _one_of(present: Tensor) -> Tensor:
    draws = torch.rand_like(present) * present
    return present * (draws == draws.amax(1, keepdim=True))


def _start_at_priors(heads: nn.Linear, targets: Targets) -> None:
    """At a low rate, a bias would take many epochs to get there."""
    for head, bias in targets.by_head(heads.bias.data[None]).items():
        values = targets.values[head]
        if head in CLASSES:
            bias[0] = (values[values != UNKNOWN].bincount() / len(values)).log()
        else:
            mean = values[values[:, 0] != UNKNOWN].mean(0)
            bias[0] = mean if head == "kcal" else mean.logit(1e-3)


def _calibration(outputs: Tensor, targets: Targets) -> Tensor:
    """For each output, the factor that makes its head's answers likeliest (Guo et al. 2017)."""
    scales = []
    for head, output in targets.by_head(outputs).items():
        scale = KCAL_UNIT if head == "kcal" else _temperature(head, output, targets.values[head])
        scales += [scale] * output.shape[1]
    return torch.tensor(scales).float()


def _temperature(head: str, output: Tensor, target: Tensor) -> float:
    known = (target if head in CLASSES else target[:, 0]) != UNKNOWN

    def loss(scale: float) -> float:
        # The prior keeps a few examples, all of them right, from making it certain.
        return float(head_loss(head, scale * output[known], target[known]) + np.log(scale) ** 2)

    return float(minimize_scalar(loss, bounds=(0.1, 10)).x)

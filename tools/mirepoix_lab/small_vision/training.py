"""The loop that trains a small network on photos, from labels and perhaps a teacher's vectors."""

import math
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from mirepoix.errors import InvalidInputError
from mirepoix.networks.rgbnet import RgbNet, standardised
from mirepoix_lab.epochs import checkpoint_file, keep
from mirepoix_lab.progress import NOTE_EVERY_S, note
from mirepoix_lab.small_vision.photos import Photos
from mirepoix_lab.small_vision.recipes import Recipe

BATCH = 32
TEACHER_WEIGHT = 4
"""Of the cosine distance to the teacher's vector, beside the cross-entropy."""


class Epoch(NamedTuple):
    loss: float
    checked_loss: float = math.nan
    checked_top_1: float = math.nan


class Learner(nn.Module):
    """A network that gives features, with the layers that read them in training."""

    def __init__(self, body: nn.Module, width: int, classes: int, teacher_width: int = 0) -> None:
        super().__init__()
        self.body = body
        self.dropout = nn.Dropout(0.2)
        self.classifier = nn.Linear(width, classes)
        self.imitator = nn.Linear(width, teacher_width) if teacher_width else None
        self.to(memory_format=torch.channels_last)

    def forward(self, pictures: Tensor) -> Tensor:
        logits: Tensor = self.classifier(self.body(pictures))
        return logits

    def loss(self, pictures: Tensor, targets: Tensor, taught: Tensor, smoothing: float) -> Tensor:
        features = self.dropout(self.body(pictures))
        loss = functional.cross_entropy(
            self.classifier(features), targets, label_smoothing=smoothing
        )
        if self.imitator:
            likeness = functional.cosine_similarity(self.imitator(features), taught)
            loss = loss + TEACHER_WEIGHT * (1 - likeness.mean())
        return loss

    @torch.no_grad()
    def logits(self, photos: Photos, side: int) -> Tensor:
        self.eval()
        batches = torch.arange(len(photos)).split(BATCH)
        return torch.cat([self(standardised(photos[rows].squares(side))) for rows in batches])

    def check(self, photos: Photos, side: int) -> tuple[float, float]:
        """The cross-entropy, and top-1 in percent."""
        logits = self.logits(photos, side)
        right = (logits.argmax(1) == photos.targets).float()
        return functional.cross_entropy(logits, photos.targets).item(), 100 * right.mean().item()


@dataclass(frozen=True)
class Run:
    name: str
    recipe: Recipe
    seed: int
    checkpoints: Path | None = None

    def train(self, learner: Learner, photos: Photos, checked: Photos | None = None) -> list[Epoch]:
        """Runs every epoch: `checked` only draws the curve. A resumed run ends as an unbroken one.

        Under one seed, every network sees the same variations in the same order.
        """
        recipe, optimiser = self.recipe, self.recipe.optimiser(learner.parameters())
        shown = photos.fingerprints, photos.targets, checked.fingerprints if checked else None
        checkpoint = checkpoint_file(self.checkpoints, self.name, recipe, self.seed, *shown)
        curve: list[Epoch] = []
        if checkpoint and checkpoint.exists():
            state: dict[str, Any] = torch.load(checkpoint)
            learner.load_state_dict(state["learner"])
            optimiser.load_state_dict(state["optimiser"])
            curve = [Epoch(*each) for each in state["curve"]]
            note(f"{self.name}: resuming after epoch {len(curve)}")
        due = time.monotonic() + NOTE_EVERY_S
        for epoch in range(len(curve), recipe.epochs):
            loss = self._epoch(learner, optimiser, photos, epoch)
            curve.append(Epoch(loss, *(learner.check(checked, recipe.side) if checked else ())))
            if checkpoint:
                state = {"learner": learner.state_dict(), "optimiser": optimiser.state_dict()}
                keep(state | {"curve": [tuple(each) for each in curve]}, checkpoint)
            if time.monotonic() > due:
                note(f"{self.name}: epoch {epoch + 1} of {recipe.epochs}, loss {loss:.3f}")
                due = time.monotonic() + NOTE_EVERY_S
        learner.eval()
        return curve

    def _epoch(
        self, learner: Learner, optimiser: torch.optim.Optimizer, photos: Photos, epoch: int
    ) -> float:
        torch.manual_seed(self.seed * 100_003 + epoch)
        batches = torch.randperm(len(photos)).tensor_split(max(1, round(len(photos) / BATCH)))
        seeds = torch.randint(2**31, (len(batches),)).tolist()
        vary, total = self.recipe.variation(epoch), 0.0
        learner.train()
        if isinstance(learner.body, RgbNet) and self.recipe.rests_early_layers(epoch):
            learner.body.early_layers().requires_grad_(False).eval()
        for step, (rows, seed) in enumerate(zip(batches, seeds, strict=True)):
            torch.manual_seed(seed)  # Networks differ in what they draw for dropout.
            batch = photos[rows]
            pixels = torch.stack([vary(each).permute(1, 2, 0) for each in batch.pictures()])
            optimiser.param_groups[0]["lr"] = self.recipe.rate(epoch + step / len(batches))
            optimiser.zero_grad()
            loss = learner.loss(
                standardised(pixels), batch.targets, batch.taught, self.recipe.smoothing
            )
            if not loss.isfinite():
                raise InvalidInputError(f"{self.name} diverged: its loss is no longer a number")
            loss.backward()
            optimiser.step()
            total += loss.item()
        return total / len(batches)

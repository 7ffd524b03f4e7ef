"""Labels as tensors, and the loss of the heads that predict them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor
from torch.nn import functional

from mirepoix.fused import Sense
from mirepoix_lab.episodes.format import Span

CLASSES = ("hazard", "activity", "dish")
UNKNOWN = -100
KCAL_UNIT = 500
"""The head's output is in these, so that its loss is of a size with the others."""

Labels = Mapping[str, Sequence[str]]


def labels_of(spans: Sequence[Span]) -> dict[str, list[str]]:
    """For each head that these could teach."""
    labels = {head: sorted({getattr(each, head) for each in spans} - {None}) for head in CLASSES}
    labels = {head: names for head, names in labels.items() if len(names) > 1}
    if ingredients := sorted({name for each in spans for name in each.ingredients or ()}):
        labels["ingredients"] = ingredients
    if any(each.kcal is not None for each in spans):
        labels["kcal"] = ["kcal"]
    return labels


@dataclass(frozen=True)
class Targets:
    labels: Labels
    values: Mapping[str, Tensor]
    """A class's number, a row of 0 and 1, or a figure. `UNKNOWN` where there is no label."""
    shown: Tensor
    """(examples, senses): whether the hazard shows in that sense."""

    @classmethod
    def of(cls, spans: Sequence[Span], labels: Labels, senses: Sequence[Sense]) -> Self:
        values = {head: _values(head, names, spans) for head, names in labels.items()}
        shown = [
            [each.shown_by is None or sense in each.shown_by for sense in senses] for each in spans
        ]
        return cls(labels, values, torch.tensor(shown).float())

    def by_head(self, outputs: Tensor) -> dict[str, Tensor]:
        parts = outputs.split([len(names) for names in self.labels.values()], 1)
        return dict(zip(self.labels, parts, strict=True))

    def loss(
        self,
        outputs: Tensor,
        rows: Tensor | slice,
        weights: Mapping[str, float],
        untaught: Mapping[str, Tensor] = {},
    ) -> Tensor:
        """`untaught` marks, for a head, the rows whose inputs no longer hold its answer."""
        total = outputs.sum() * 0
        for head, output in self.by_head(outputs).items():
            target = self.values[head][rows]
            known = (target if head in CLASSES else target[:, 0]) != UNKNOWN
            if head in untaught:
                known = known & ~untaught[head]
            total = total + weights[head] * head_loss(head, output[known], target[known]) / len(
                known
            )
        return total


def head_loss(head: str, output: Tensor, target: Tensor) -> Tensor:
    if head in CLASSES:
        return functional.cross_entropy(output, target, reduction="sum")
    if head == "kcal":
        return functional.mse_loss(output, target, reduction="sum")
    return functional.binary_cross_entropy_with_logits(output, target, reduction="sum")


def _values(head: str, names: Sequence[str], spans: Sequence[Span]) -> Tensor:
    given = [getattr(each, head) for each in spans]
    if head in CLASSES:
        numbers = {name: at for at, name in enumerate(names)}
        return torch.tensor([numbers.get(each, UNKNOWN) for each in given])
    if head == "kcal":
        return torch.tensor(
            [[UNKNOWN if each is None else each / KCAL_UNIT] for each in given]
        ).float()
    rows = [[UNKNOWN if each is None else name in each for name in names] for each in given]
    return torch.tensor(rows).float()

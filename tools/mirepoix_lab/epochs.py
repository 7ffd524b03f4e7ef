"""The loop that trains a network: seeded, with progress, early stopping and resumption."""

import copy
import hashlib
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from mirepoix.errors import InvalidInputError
from mirepoix_lab.fitting import Mask, Table, folds
from mirepoix_lab.progress import NOTE_EVERY_S, note


@dataclass(frozen=True)
class Schedule:
    rate: float = 2e-4
    batch: int = 128
    weight_decay: float = 0
    most_epochs: int = 100
    patience: int = 6
    """Epochs with no better validation loss before it stops."""
    decay: float = 1
    """Of the rate, each epoch."""
    least_steps: int = 40
    """An epoch goes through a small set several times, so that patience means the same."""


Curve = list[tuple[float, float]]
"""Each epoch's training and validation loss."""


def validation_rows(table: Table, seed: int, one_in: int) -> Mask | None:
    """Whole groups, and never all that a class has. None if no class has two groups."""
    for held in folds(table, seed, one_in):
        held &= ~np.isin(table.groups, table.groups[~np.isin(table.labels, table.labels[~held])])
        if held.any():
            return held
    return None


def checkpoint_file(folder: Path | None, *identity: object) -> Path | None:
    """Named by all that shapes the run, so that another run never resumes from it."""
    digest = hashlib.sha256()
    for each in identity:
        digest.update(each.numpy().tobytes() if isinstance(each, Tensor) else repr(each).encode())
    return folder and folder / f"{digest.hexdigest()[:16]}.pt"


def run_epochs(
    network: nn.Module,
    rows: int,
    loss_of: Callable[[Tensor], Tensor],
    validation_loss: Callable[[], Tensor],
    schedule: Schedule,
    seed: int,
    checkpoint: Path | None = None,
    doing: str = "Training",
) -> Curve:
    """Leaves `network` at its best epoch. Seed torch before building it.

    `loss_of` takes a batch's row numbers. If it draws only from torch's generator, a resumed run
    ends exactly as an unbroken one.
    """
    optimiser = torch.optim.AdamW(
        network.parameters(), schedule.rate, weight_decay=schedule.weight_decay, fused=True
    )
    state: dict[str, Any] = {"curve": [], "best": None, "best_epoch": 0}
    if checkpoint and checkpoint.exists():
        state = torch.load(checkpoint)
        network.load_state_dict(state["last"])
        optimiser.load_state_dict(state["optimiser"])
        note(f"{doing}: resuming after epoch {len(state['curve'])}")
    curve: Curve = state["curve"]
    due = time.monotonic() + NOTE_EVERY_S
    while len(curve) < min(schedule.most_epochs, state["best_epoch"] + 1 + schedule.patience):
        torch.manual_seed(seed * 100_003 + len(curve))
        optimiser.param_groups[0]["lr"] = schedule.rate * schedule.decay ** len(curve)
        network.train()
        batches: list[Tensor] = []
        while len(batches) < schedule.least_steps:
            batches += torch.randperm(rows).tensor_split(max(1, round(rows / schedule.batch)))
        total = 0.0
        for batch in batches:
            optimiser.zero_grad()
            loss = loss_of(batch)
            loss.backward()
            optimiser.step()
            total += loss.item()
        network.eval()
        with torch.no_grad():
            curve.append((total / len(batches), validation_loss().item()))
        if not torch.tensor(curve[-1]).isfinite().all():
            raise InvalidInputError("training diverged: its loss is no longer a number")
        if state["best"] is None or curve[-1][1] < curve[state["best_epoch"]][1]:
            state |= {"best": copy.deepcopy(network.state_dict()), "best_epoch": len(curve) - 1}
        if checkpoint:
            keep(
                state | {"last": network.state_dict(), "optimiser": optimiser.state_dict()},
                checkpoint,
            )
        if time.monotonic() > due:
            note(
                "{}: epoch {}, loss {:.3f}, validation {:.3f}".format(doing, len(curve), *curve[-1])
            )
            due = time.monotonic() + NOTE_EVERY_S
    network.load_state_dict(state["best"])
    network.eval()
    return curve


def keep(state: dict[str, Any], checkpoint: Path) -> None:
    checkpoint.parent.mkdir(parents=True, exist_ok=True)
    partial = checkpoint.with_suffix(".partial")
    torch.save(state, partial)
    partial.replace(checkpoint)

"""What every training and evaluation task is given, and the steps that they share."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mirepoix.errors import InvalidInputError
from mirepoix.linear_head import Card, LinearHead, fingerprint
from mirepoix.v1.embedding_pb2 import Model
from mirepoix.weights import About, Tensors, Weights, read_tensors, write
from mirepoix_lab.fitting import Fit, Table
from mirepoix_lab.local import LocalModels, Models
from mirepoix_lab.progress import note
from mirepoix_lab.scores import Scores, share
from mirepoix_lab.tuning.problem import Chooser, untuned


@dataclass(frozen=True)
class Training:
    data: Path
    models: LocalModels
    seed: int = 0
    ordinary: tuple[Path, ...] = ()
    """More material in which nothing is wrong."""
    simulate_alarms: bool = False
    encoder: str | None = None
    """The plugin whose vectors a head reads. Left out, the modality's default."""
    method: str | None = None
    """A fusion plugin, or a recipe of the policy or of RGBNet."""
    checkpoints: Path | None = None
    """A folder in which long training keeps its place, and from which it resumes."""
    epochs: int | None = None
    side: int | None = None
    """Of the pictures that a network sees, in pixels."""
    without: tuple[str, ...] = ()
    """Parts of a network to leave out."""
    more_lines: tuple[Path, ...] = ()
    """More labelled text, which only teaches."""
    out: Path | None = None
    """Where the result will be written. A task of several steps reads its earlier ones there."""
    choose: Chooser = untuned
    """Gives a head its settings. Under `mirepoix tune`, it searches for them."""


@dataclass(frozen=True)
class Trained:
    """Weights that are no `LinearHead`."""

    name: str
    card: About
    tensors: Tensors

    def save(self, folder: Path) -> None:
        write(folder, self.name, self.card, self.tensors)


@dataclass(frozen=True)
class Evaluation:
    data: Path
    models: Models
    model: Path | None = None
    preset: str = "default"
    """Whose emotion heads are scored, where `model` has none."""

    def local_models(self, task: str) -> LocalModels:
        if not isinstance(self.models, LocalModels):
            raise InvalidInputError(f"{task} is scored on this machine, so leave out --server")
        return self.models

    def warn_of_leaks(self, name: str, files: Iterable[bytes]) -> None:
        tensors = read_tensors(Weights(self.model).require(name), name)
        trained_on = set(tensors.get("trained_on", ()))
        if leaked := sum(fingerprint(data) in trained_on for data in files):
            note(f"These scores are too high: {name} was trained on {leaked:,} of the files.")


def head_of(
    name: str,
    kind: str,
    encoder: Model,
    fitted: Fit,
    scores: Scores,
    trained_on: Iterable[int] = (),
) -> LinearHead:
    card = Card(
        encoder=encoder.name,
        encoder_version=encoder.version,
        scores=scores,
        labels=fitted.classes,
        kinds=[kind] * len(fitted.classes),
    )
    return LinearHead(name, card, fitted.weight, fitted.bias, frozenset(trained_on))


def cross_validated(table: Table, fitted: Fit, each_class: bool = False) -> Scores:
    """Slightly high, as the penalty was chosen on the same folds."""
    if fitted.held_out is None:
        return {}
    scored = table[table.scored]
    right = np.array(fitted.classes)[fitted.held_out[table.scored].argmax(1)] == scored.labels
    scores = {"cross-validated top-1": share(right, scored.groups)}
    for label in sorted(set(scored.labels.tolist())) if each_class else ():
        rows = scored.labels == label
        scores[f"cross-validated recall of {label}"] = share(right[rows], scored.groups[rows])
    return scores

"""What the two person heads share: their folders, their calibration and their scores."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, logit

from mirepoix.errors import InvalidInputError, PreconditionError
from mirepoix.v1.context_pb2 import Context, ContextInput
from mirepoix.v1.embedding_pb2 import NOVELTY_QUIET
from mirepoix.v1.encoder_service_pb2 import Encoding
from mirepoix.vectors import Floats
from mirepoix_classification.person_heads import NOBODY, PERSON, means_person
from mirepoix_lab.datasets import Example, class_folders
from mirepoix_lab.fitting import Fit, Mask
from mirepoix_lab.local import Models
from mirepoix_lab.scores import Scores, share

PRESENT = 0.7
"""From here the guard counts someone as there."""
FALSE_PRESENCE = 1 / 500
"""A false presence keeps the guard quiet, whereas a missed one waits only for the next frame."""


def examples(folder: Path, suffixes: Collection[str], split: str) -> list[Example]:
    """A file in a folder of its own within a class is labelled like "nobody/frying"."""
    found = class_folders(folder, suffixes, split)
    classes = {example.label for example in found}
    if not classes <= {PERSON, NOBODY} or (split == "train" and len(classes) < 2):
        raise InvalidInputError(
            f"the subfolders must be {PERSON} and {NOBODY}; {folder} has {sorted(classes)}"
        )
    return [
        replace(each, label="/".join(dict.fromkeys([each.label, each.file.parent.name])))
        for each in found
    ]


def cautious(fitted: Fit, labels: ArrayLike, tested: Mask) -> tuple[Fit, Floats]:
    """Leans a head towards nobody, until its folds keep to `FALSE_PRESENCE` on the tested rows.

    Returns it with each row's out-of-fold probability of a person.
    """
    columns, truth = _means_person(fitted.classes), _means_person(labels)
    if fitted.held_out is None or len(set(truth[tested])) < 2:
        raise InvalidInputError(
            f"{PERSON} and {NOBODY} each need several different recordings or scenes"
        )
    odds = logit(fitted.held_out[:, columns].sum(1, np.float64).clip(1e-6, 1 - 1e-6))
    worst = np.quantile(odds[tested & ~truth], 1 - FALSE_PRESENCE, method="higher")
    lean = max(0.0, float(worst - logit(PRESENT)) + 1e-3)
    bias = (fitted.bias - lean * columns).astype(np.float32)
    return replace(fitted, bias=bias, held_out=None), expit(odds - lean)


def evaluated(
    models: Models, encoded: Sequence[tuple[Example, bytes, Encoding]], groups: Sequence[str]
) -> Scores:
    """Each frame and each window counts, as it does for the guard."""
    rows = [
        (example.label, person, group)
        for (example, _, encoding), group in zip(encoded, groups, strict=True)
        for person in _each_part(models, encoding)
    ]
    labels, persons, group_of_each = zip(*rows, strict=True)
    return scores(labels, persons, group_of_each)


def scores(labels: ArrayLike, person: ArrayLike, groups: ArrayLike, prefix: str = "") -> Scores:
    """How often someone is said to be there: for each class, and then for each kind in it."""
    label, group, truth = np.asarray(labels), np.asarray(groups), _means_person(labels)
    present = np.asarray(person) >= PRESENT
    names = {True: "recall", False: "false presence"}
    parts = {name: truth == value for value, name in names.items()}
    for each in sorted(set(label.tolist()) - {PERSON, NOBODY}):
        parts[f"{names[means_person(each)]}, {each.partition('/')[2]}"] = label == each
    return {
        prefix + name: share(present[rows], group[rows])
        for name, rows in parts.items()
        if rows.any()
    }


def _means_person(labels: ArrayLike) -> Mask:
    return np.array([means_person(label) for label in np.asarray(labels)])


def _each_part(models: Models, encoding: Encoding) -> Iterator[float]:
    for _, part in groupby(encoding.embeddings, lambda each: each.offset_s):
        inputs = [ContextInput(embedding=each) for each in part if each.novelty != NOVELTY_QUIET]
        if not inputs:
            yield 0.0
            continue
        findings = models.classify(Context(inputs=inputs)).findings
        answers = [each.person for each in findings if each.HasField("person")]
        if not answers:
            raise PreconditionError("the person head is not loaded; `mirepoix models` says why")
        yield max(answers)

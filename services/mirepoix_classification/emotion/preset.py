"""A preset's heads, with their encoders. Each loads when it is first needed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from mirepoix import inventory
from mirepoix.errors import PreconditionError
from mirepoix.host import Host
from mirepoix.runner.call import Call
from mirepoix.vectors import Floats
from mirepoix.weights import SHIPPED
from mirepoix_classification.emotion import masses
from mirepoix_classification.emotion.capsule import CapsuleHead
from mirepoix_classification.emotion.classes import (
    CAPSULE,
    DIALOGUE,
    HEAD_FILES,
    PRESETS,
    SENSES,
    WORDS,
)
from mirepoix_classification.emotion.head import EmotionHead
from mirepoix_classification.emotion.masses import Rows
from mirepoix_classification.head_encoder import HeadEncoder

TEXT_BATCH, MEDIA_BATCH = 32, 4


@dataclass(frozen=True)
class Evidence:
    """One modality's, with a row for each case."""

    vectors: Floats
    masses: Rows

    def __getitem__(self, rows: Sequence[int]) -> "Evidence":
        return Evidence(self.vectors[list(rows)], self.masses[list(rows)])


class Preset:
    """The user's model folder comes first, head by head."""

    def __init__(self, name: str, host: Host) -> None:
        self._name, self._host = name, host
        self._loaded: dict[str, tuple[EmotionHead, HeadEncoder[Any]]] = {}

    def load(self, modality: str) -> None:
        """Ahead of need."""
        self._parts(modality)[1].load()

    def head(self, modality: str) -> EmotionHead:
        return self._parts(modality)[0]

    def read(self, modality: str, cases: Sequence[Sequence[Any]], call: Call) -> Evidence:
        """Each case is its passages, windows or faces, and gets the mean of theirs."""
        head, encoder = self._parts(modality)
        inputs = [each for case in cases for each in case]
        order, size = list(range(len(inputs))), MEDIA_BATCH
        if modality == WORDS:  # Texts are padded to their batch's longest.
            order, size = sorted(order, key=lambda at: len(inputs[at])), TEXT_BATCH
        batches = []
        for start in range(0, len(order), size):
            call.check()
            batches.append(encoder.encode([inputs[at] for at in order[start : start + size]]))
        vectors = np.concatenate(batches)[np.argsort(order)]
        counts = np.array([len(case) for case in cases])
        starts, counts = np.cumsum(counts) - counts, counts[:, None].astype(np.float32)
        return Evidence(
            np.add.reduceat(vectors, starts) / counts,
            np.add.reduceat(head.masses(vectors), starts) / counts,
        )

    def beliefs(self, evidence: Mapping[str, Evidence]) -> Rows:
        combined, _ = masses.combine([each.masses for each in evidence.values()])
        if self._capsule is None:
            return masses.beliefs(combined)
        vectors = {modality: each.vectors for modality, each in evidence.items()}
        for modality in vectors:
            if self._capsule.encoders.get(modality) != self.head(modality).linear.encoder:
                raise PreconditionError(
                    f"the {CAPSULE} head was not trained on the encoder that "
                    f"{HEAD_FILES[modality]} reads; train it again"
                )
        return self._capsule.probabilities(vectors, combined).astype(np.float64)

    @cached_property
    def dialogue(self) -> EmotionHead:
        """It lies beside the words' head, as it reads the same vectors."""
        folder = self._folder(HEAD_FILES[WORDS])
        if _holds(folder, DIALOGUE):
            head = EmotionHead.load(self._allowed(folder, DIALOGUE), DIALOGUE)
            if head.linear.encoder == self.head(WORDS).linear.encoder:
                return head
        whose = f"the preset '{self._name}'" if folder == PRESETS[self._name] else folder
        raise PreconditionError(f"{whose} has no {DIALOGUE} head, so it reads only single lines")

    @cached_property
    def _capsule(self) -> CapsuleHead | None:
        """A preset's own fits only its own heads."""
        own, folder = self._host.weights.folder, PRESETS[self._name]
        if own and any(_holds(own, each) for each in (CAPSULE, *HEAD_FILES.values())):
            folder = own
        return CapsuleHead.load(self._allowed(folder, CAPSULE)) if _holds(folder, CAPSULE) else None

    def _parts(self, modality: str) -> tuple[EmotionHead, HeadEncoder[Any]]:
        if modality not in self._loaded:
            file, host = HEAD_FILES[modality], self._host
            folder = self._folder(file)
            head = EmotionHead.load(folder, file)
            # An encoder's own weights lie beside the head that was trained on them.
            weights = replace(host.weights, folder=None if folder == SHIPPED else folder)
            encoder = HeadEncoder[Any](
                SENSES[modality], head.linear.encoder, replace(host, weights=weights), file
            )
            self._loaded.setdefault(modality, (head, encoder))
        return self._loaded[modality]

    def _folder(self, file: str) -> Path:
        weights = self._host.weights
        if folder := inventory.chosen_folder(weights, file, (weights.folder, PRESETS[self._name])):
            return self._allowed(folder, file)
        raise PreconditionError(f"the preset '{self._name}' has no {file} head")

    def _allowed(self, folder: Path, file: str) -> Path:
        if not self._host.weights.allows(folder, file):
            raise PreconditionError(f"the {file} head is left out, as {inventory.NON_COMMERCIAL}")
        return folder


def _holds(folder: Path, file: str) -> bool:
    return (folder / f"{file}.json").exists()

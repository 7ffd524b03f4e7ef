"""Cases of words, a voice and a face: those of real clips, or composed from separate sources."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields, replace

import numpy as np
from numpy.typing import NDArray

from mirepoix.errors import InvalidInputError
from mirepoix.vectors import Floats
from mirepoix_classification.emotion.classes import EMOTIONS, WORDS
from mirepoix_classification.emotion.masses import Rows, combine, discounted

Indices = NDArray[np.intp]
ABSENT = -1


def numbered(labels: Iterable[str]) -> Indices:
    return np.array([EMOTIONS.index(each) for each in labels], np.intp)


@dataclass(frozen=True)
class Source:
    """What one modality's encoder and head made of inputs that the head did not train on.

    A file's row is the mean over its windows or faces.
    """

    features: Floats
    labels: NDArray[np.str_]
    groups: NDArray[np.str_]
    """A dialogue, an actor, or a set of near-duplicates."""
    probabilities: Floats
    reliability: Floats
    """The head's, lowered for input that is unlike its training data."""
    files: NDArray[np.str_]
    """The clip or photo of each row. Empty for a line that has none."""

    def __getitem__(self, rows: NDArray[np.bool_] | Indices) -> "Source":
        return Source(*(getattr(self, each.name)[rows] for each in fields(self)))


@dataclass(frozen=True)
class Triples:
    sources: Mapping[str, Source]
    """By modality."""
    rows: Mapping[str, Indices]
    """Each case's row of each source, or `ABSENT`."""
    labels: Indices
    groups: list[NDArray[np.str_]]
    """Each way in which cases may share a source, which an interval must allow for."""

    def __len__(self) -> int:
        return len(self.labels)

    def has(self, modality: str) -> NDArray[np.bool_]:
        return np.not_equal(self.rows[modality], ABSENT)

    def taken(self, modality: str, values: Floats) -> Floats:
        """From one for each row of its source, to one for each case: zeros where it is absent."""
        return np.concatenate([values, np.zeros((1, *values.shape[1:]), values.dtype)])[
            self.rows[modality]
        ]

    def masses(self) -> Rows:
        """By Dempster's rule."""
        evidence = [
            discounted(self.taken(name, each.probabilities), self.taken(name, each.reliability))
            for name, each in self.sources.items()
        ]
        return combine(evidence)[0]

    def only(self, *modalities: str) -> "Triples":
        absent = np.full(len(self), ABSENT)
        rows = {name: each if name in modalities else absent for name, each in self.rows.items()}
        return replace(self, rows=rows)

    def with_noise(self, modality: str, noise: Source) -> "Triples":
        rows = np.arange(len(self)) % len(noise.features)
        return replace(
            self, sources={**self.sources, modality: noise}, rows={**self.rows, modality: rows}
        )

    def with_gaps(self, seed: int) -> "Triples":
        """Half of the cases lose some of their modalities, though never all."""
        random = np.random.default_rng(seed)
        present = np.stack([self.has(each) for each in self.rows])
        kept = present & ((random.random(present.shape) < 0.5) | (random.random(len(self)) < 0.5))
        kept |= present & ~kept.any(0)
        pairs = zip(self.rows.items(), kept, strict=True)
        return replace(self, rows={name: np.where(k, each, ABSENT) for (name, each), k in pairs})


def composed(sources: Mapping[str, Source], repeats: int, seed: int) -> Triples:
    """Each line, `repeats` times, with a voice and a face of its label drawn at random."""
    shared = set.intersection(*(set(each.labels) for each in sources.values()))
    if len(shared) < 2:
        raise InvalidInputError("the words, voices and faces must have two emotions in common")
    random, words = np.random.default_rng(seed), sources[WORDS]
    lines = np.tile(np.flatnonzero(np.isin(words.labels, list(shared))), repeats)
    labels, rows = words.labels[lines], {}
    for modality, source in sources.items():
        rows[modality] = lines.copy()
        for label in sorted(shared) if modality != WORDS else ():
            # In rounds, so that none is used twice before all have been used once.
            pool = random.permutation(np.flatnonzero(source.labels == label))
            rows[modality][labels == label] = random.permutation(
                np.resize(pool, (labels == label).sum())
            )
    groups = [source.groups[rows[name]] for name, source in sources.items()]
    return Triples(sources, rows, numbered(labels), groups)


def recorded(sources: Mapping[str, Source]) -> Triples:
    """Each line with the voice and the face of its own clip, where it has them."""
    words, rows = sources[WORDS], {}
    for modality, source in sources.items():
        row_of = {file: row for row, file in enumerate(source.files)}
        rows[modality] = np.array([row_of.get(file, ABSENT) for file in words.files], np.intp)
    rows[WORDS] = np.arange(len(words.labels))
    return Triples(sources, rows, numbered(words.labels), [words.groups])

"""A preset's readings of a data set, as triples to train, to stop on and to score."""

import random
import string
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from mirepoix.errors import InvalidInputError
from mirepoix.runner.call import Call
from mirepoix_classification.emotion.capsule import Reduction
from mirepoix_classification.emotion.classes import EMOTIONS, FACE, HEAD_FILES, SENSES, VOICE, WORDS
from mirepoix_classification.emotion.masses import Rows, discounted
from mirepoix_classification.emotion.preset import Evidence, Preset
from mirepoix_lab.emotion import meld, senses
from mirepoix_lab.emotion.classifying import Cases
from mirepoix_lab.emotion.heads import folder_of
from mirepoix_lab.emotion.meld import Line
from mirepoix_lab.emotion.triples import Source, Triples, composed, recorded
from mirepoix_lab.emotion.words import dialogue_print
from mirepoix_lab.local import LocalModels
from mirepoix_lab.progress import note

SUBFOLDERS = {WORDS: ("words", "meld"), VOICE: ("voices",), FACE: ("faces",)}
STOP_ONE_IN = 4
TRAINING_REPEATS, SCORED_REPEATS = 8, 3
"""How many composed triples each line is in."""
NOISE_LINES = 200


@dataclass(frozen=True)
class Corpus:
    preset: Preset
    taught: Mapping[str, Source]
    """The part of the training split that each head held out, if it was trained on that split."""
    val: Triples
    noise: Mapping[str, Source]
    is_composed: bool
    seed: int

    @property
    def can_teach(self) -> bool:
        return len(self.taught) == len(SENSES)

    @cached_property
    def train(self) -> Triples:
        return self._part(stop=False)

    @cached_property
    def stop(self) -> Triples:
        """From the training split too, but of other dialogues, actors and faces than `train`."""
        return self._part(stop=True)

    def answers(self, triples: Triples) -> Rows:
        """The beliefs that Feel gives: by Dempster's rule, and any capsule head after it."""
        beliefs = np.zeros((len(triples), len(EMOTIONS)))
        present = np.stack([triples.has(each) for each in triples.sources], 1)
        beliefs[~present.any(1)] = 1 / len(EMOTIONS)
        for pattern in np.unique(present[present.any(1)], axis=0):
            cases, evidence = (present == pattern).all(1), {}
            for modality in compress(triples.sources, pattern):
                own = triples.sources[modality][triples.rows[modality][cases]]
                evidence[modality] = Evidence(
                    own.features, discounted(own.probabilities, own.reliability)
                )
            beliefs[cases] = self.preset.beliefs(evidence)
        return beliefs

    def cases(self, reductions: Mapping[str, Reduction], seed: int = 0) -> tuple[Cases, Cases]:
        """To train a classifier, with modalities left out as they are in use; and to stop it."""
        train, stop = (
            Cases.of(each.with_gaps(seed), reductions) for each in (self.train, self.stop)
        )
        return train, stop

    def _part(self, stop: bool) -> Triples:
        if missing := [HEAD_FILES[each] for each in SENSES if each not in self.taught]:
            raise InvalidInputError(
                "fusion learns from what the heads held out, so first train "
                f"{' and '.join(missing)} on this data, into the same folder"
            )
        sources = dict(self.taught)
        # A clip's voice and face follow its line.
        for modality in SENSES if self.is_composed else [WORDS]:
            groups = sources[modality].groups
            sources[modality] = sources[modality][
                np.isin(groups, _stopping(groups, self.seed)) == stop
            ]
        if not all(len(each.labels) for each in sources.values()):
            raise InvalidInputError("fusion needs more dialogues, actors and faces to train on")
        return (
            composed(sources, TRAINING_REPEATS, self.seed)
            if self.is_composed
            else recorded(sources)
        )


def folders_of(data: Path) -> dict[str, Path]:
    """Each modality's data."""
    if meld.has_clips(data):
        return dict.fromkeys(SENSES, data)
    found = {
        modality: next((data / name for name in names if (data / name).is_dir()), None)
        for modality, names in SUBFOLDERS.items()
    }
    if missing := [SUBFOLDERS[modality][0] for modality, each in found.items() if not each]:
        raise InvalidInputError(
            f"{data} needs MELD's layout with its clips, or the subfolders words, voices and "
            f"faces. It has no {' or '.join(missing)}"
        )
    return {modality: folder for modality in SENSES if (folder := found[modality])}


def corpus_of(data: Path, models: LocalModels, preset: str, seed: int = 0) -> Corpus:
    """The models' own folder comes before the preset's, head by head."""
    folders, is_composed = folders_of(data), not meld.has_clips(data)
    served = Preset(preset, models.host)
    readings: dict[str, senses.Readings] = {}
    for modality in (VOICE, FACE):
        folder = folder_of(modality, preset, models.host.weights)
        readings[modality] = senses.readings(modality, folder, folders[modality], models)
    readings[WORDS] = _words(folders[WORDS], served, is_composed)
    taught = {name: each.train for name, each in readings.items() if each.train}
    val = {name: each.val for name, each in readings.items()}
    noise = {name: each.noise for name, each in readings.items()}
    scored = composed(val, SCORED_REPEATS, seed) if is_composed else recorded(val)
    return Corpus(served, taught, scored, noise, is_composed, seed)


def _stopping(groups: NDArray[np.str_], seed: int) -> NDArray[np.str_]:
    return np.random.default_rng(seed).permutation(np.unique(groups))[::STOP_ONE_IN]


def _words(data: Path, preset: Preset, is_composed: bool) -> senses.Readings:
    head = preset.head(WORDS)

    def split(lines: Sequence[Line], name: str = "") -> Source:
        clips = meld.clips(data, name) if name and not is_composed else []
        files = {clip.line: str(clip.clip) for clip in clips}
        evidence = preset.read(WORDS, [[line.text] for line in lines], Call())
        return Source(
            evidence.vectors,
            np.array([line.label for line in lines]),
            np.array([line.dialogue for line in lines]),
            head.probabilities(evidence.vectors),
            (1 - evidence.masses[:, -1]).astype(np.float32),
            np.array([files.get(line, "") for line in lines]),
        )

    note("Reading the words")
    dialogues = meld.dialogues(meld.lines(data, "train"))
    unseen = [
        line
        for each in dialogues
        if dialogue_print(each) not in head.linear.trained_on
        for line in each
    ]
    val = meld.lines(data, "val")
    return senses.Readings(
        split(unseen, "train") if unseen else None, split(val, "val"), split(_noise(val))
    )


def _noise(lines: Sequence[Line]) -> list[Line]:
    """Half are random letters, and half are real words drawn at random."""
    draws = random.Random(0)
    real = [word for line in lines for word in line.text.split()]
    made_up = ["".join(draws.choices(string.ascii_lowercase, k=len(word))) for word in real]
    return [
        Line(" ".join(draws.choices(real if at % 2 else made_up, k=draws.randint(3, 12))), "", "")
        for at in range(NOISE_LINES)
    ]

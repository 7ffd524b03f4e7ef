"""Turns cues into feelings, with the Shapley value of each modality and phrase."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from mirepoix.runner.call import Call
from mirepoix.shapley import coalitions, shapley_matrix
from mirepoix.v1.detection_pb2 import Label
from mirepoix.v1.embedding_pb2 import Model
from mirepoix.v1.emotion_pb2 import EmotionCue, Feeling, PhraseShare
from mirepoix_classification.emotion import masses
from mirepoix_classification.emotion.classes import EMOTIONS, FACE, SENSES, SENTIMENTS, VOICE, WORDS
from mirepoix_classification.emotion.cues import Cues
from mirepoix_classification.emotion.masses import Rows
from mirepoix_classification.emotion.preset import Evidence, Preset
from mirepoix_classification.emotion.wording import explanation_of
from mirepoix_classification.emotion.words import Line, pieces, read_lines

MAX_PHRASES = 6
EVEN = 1 / len(EMOTIONS)

_SIGNS = np.array(
    [[each in members for members in SENTIMENTS.values()] for each in EMOTIONS], float
)
_SIGNS[EMOTIONS.index("surprise")] = [0 if name == "neutral" else 0.5 for name in SENTIMENTS]

Case = tuple[Cues, Line]


def judge(preset: Preset, cases: Sequence[Case], by_phrase: bool, call: Call) -> list[Feeling]:
    alike = defaultdict(list)
    for index, (cues, _) in enumerate(cases):
        found = {VOICE: cues.speech, FACE: cues.faces, WORDS: cues.text}
        alike[tuple(each for each in SENSES if found[each])].append(index)
    feelings: dict[int, Feeling] = {}
    for present, indexes in alike.items():
        group = [cases[at] for at in indexes]
        evidence = {each: _read(preset, each, group, call) for each in present}
        made = _feelings(preset, evidence, group) if present else [_nothing() for _ in group]
        for row, (feeling, (cues, line)) in enumerate(zip(made, group, strict=True)):
            if by_phrase and cues.text:
                others = {name: each[[row]] for name, each in evidence.items() if name != WORDS}
                feeling.phrases.extend(_phrases(preset, line, others, feeling.emotion, call))
            feeling.transcript = cues.text if cues.heard else ""
            feeling.face_count = cues.face_count
            feeling.explanation = explanation_of(feeling)
        feelings.update(zip(indexes, made, strict=True))
    return [feelings[index] for index in range(len(cases))]


def _read(preset: Preset, modality: str, group: Sequence[Case], call: Call) -> Evidence:
    if modality == WORDS:
        return read_lines(preset, [line for _, line in group], call)
    inputs = [cues.speech if modality == VOICE else cues.faces for cues, _ in group]
    return preset.read(modality, inputs, call)


def _feelings(
    preset: Preset, evidence: Mapping[str, Evidence], group: Sequence[Case]
) -> list[Feeling]:
    subsets = (dict(compress(evidence.items(), each)) for each in coalitions(len(evidence)))
    unknown = masses.beliefs(masses.vacuous(len(group)))
    values = np.stack([preset.beliefs(each) if each else unknown for each in subsets])
    beliefs, rows = values[-1], np.arange(len(group))
    shares = shapley_matrix(len(evidence)) @ values[:, rows, beliefs.argmax(1)]
    combined, conflict = masses.combine([each.masses for each in evidence.values()])
    feelings = [
        _feeling(beliefs[row], conflict=conflict[row], uncertainty=combined[row, -1])
        for row in rows
    ]
    in_dialogue = group[0][1].earlier is not None
    for (modality, own), own_shares in zip(evidence.items(), shares, strict=True):
        head = preset.dialogue if in_dialogue and modality == WORDS else preset.head(modality)
        model = Model(name=head.linear.name, version=head.linear.version)
        for feeling, row, share in zip(feelings, own.masses, own_shares, strict=True):
            feeling.cues.append(_cue(modality, row, share, model))
    for feeling in feelings:
        feeling.emotion, feeling.sentiment = feeling.beliefs[0].name, feeling.sentiments[0].name
        feeling.cues.sort(key=lambda each: -each.share)
    return feelings


def _cue(modality: str, own: Rows, share: float, head: Model) -> EmotionCue:
    best = int(own[:-1].argmax())
    return EmotionCue(
        modality=modality,
        emotion=EMOTIONS[best],
        belief=masses.beliefs(own)[best],
        trust=own[:-1].sum(),
        share=share,
        head=head,
    )


def _phrases(
    preset: Preset, line: Line, others: Mapping[str, Evidence], emotion: str, call: Call
) -> list[PhraseShare]:
    """A phrase that is left out is deleted. With all left out, the words are absent."""
    phrases, column = pieces(line.text, MAX_PHRASES), EMOTIONS.index(emotion)
    kept = (" ".join(compress(phrases, each)) for each in coalitions(len(phrases))[1:])
    lines = [replace(line, text=text) for text in kept]
    evidence = {name: each[[0] * len(lines)] for name, each in others.items()}
    values = preset.beliefs({**evidence, WORDS: read_lines(preset, lines, call)})[:, column]
    without = preset.beliefs(others)[0, column] if others else EVEN
    shares = shapley_matrix(len(phrases)) @ np.append(without, values)
    return [PhraseShare(text=text, share=each) for text, each in zip(phrases, shares, strict=True)]


def _nothing() -> Feeling:
    return _feeling(np.full(len(EMOTIONS), EVEN), conflict=0, uncertainty=1)


def _feeling(beliefs: Rows, *, conflict: float, uncertainty: float) -> Feeling:
    return Feeling(
        beliefs=_ranked(EMOTIONS, beliefs, "emotion"),
        sentiments=_ranked(list(SENTIMENTS), _sentiments(beliefs), "sentiment"),
        conflict=conflict,
        uncertainty=uncertainty,
    )


def _sentiments(beliefs: Rows) -> Rows:
    """What all seven share counts equally, or ignorance would be negative, as four of them are."""
    floor = beliefs.min()
    shares: Rows = (beliefs - floor) @ _SIGNS + floor * len(EMOTIONS) / len(SENTIMENTS)
    return shares


def _ranked(names: Sequence[str], scores: Rows, kind: str) -> list[Label]:
    pairs = sorted(zip(names, scores.tolist(), strict=True), key=lambda pair: -pair[1])
    return [Label(name=name, score=score, kind=kind) for name, score in pairs]

"""Emotion from words, in MELD's layout."""

import numpy as np

from mirepoix.runner.call import Call
from mirepoix_classification.emotion.classes import WORDS
from mirepoix_classification.emotion.head import in_context
from mirepoix_classification.emotion.preset import Preset
from mirepoix_lab.emotion import meld
from mirepoix_lab.emotion.metrics import Judge
from mirepoix_lab.emotion.triples import numbered
from mirepoix_lab.emotion.words import dialogue_print, train
from mirepoix_lab.job import Evaluation
from mirepoix_lab.progress import note
from mirepoix_lab.scores import Scores

__all__ = ["evaluate", "train"]


def evaluate(job: Evaluation) -> Scores:
    """Of single lines, and then with the earlier lines of each dialogue."""
    preset = Preset(job.preset, job.local_models("emotion-words").host)
    lines = meld.lines(job.data, "val")
    head, dialogues = preset.head(WORDS), meld.dialogues(lines)
    if leaked := sum(dialogue_print(each) in head.linear.trained_on for each in dialogues):
        note(f"These scores are too high: the head was trained on {leaked:,} of the dialogues.")
    vectors = preset.read(WORDS, [[line.text] for line in lines], Call()).vectors
    judge = Judge(numbered(line.label for line in lines), [[line.dialogue for line in lines]])
    scores = judge.scores(head.probabilities(vectors))
    if len(dialogues) < len(lines):
        by_dialogue = np.split(vectors, np.cumsum([len(each) for each in dialogues])[:-1])
        contexts = np.concatenate([in_context(each) for each in by_dialogue])
        scores |= judge.scores(preset.dialogue.probabilities(contexts), "with context, ")
    return scores

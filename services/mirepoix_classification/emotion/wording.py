"""A feeling's reasons, in plain words."""

from mirepoix.v1.emotion_pb2 import EmotionCue, Feeling
from mirepoix_classification.emotion.classes import WORDS

NOTHING = "There is nothing to judge: no words, no speech and no face."
LOW_TRUST = 0.15
HIGH_CONFLICT = 0.4


def explanation_of(feeling: Feeling) -> str:
    if not feeling.cues:
        return NOTHING
    alone = len(feeling.cues) == 1
    sentences = [_of_cue(each, feeling.emotion, alone) for each in feeling.cues]
    if feeling.conflict >= HIGH_CONFLICT:
        sentences.append("They contradict each other.")
    if (best := max(feeling.phrases, key=lambda each: each.share, default=None)) and best.share > 0:
        sentences.append(f'Of the words, "{best.text}" counts most.')
    if feeling.face_count > 1:
        sentences.append(f"Of {feeling.face_count} faces, only the largest is judged.")
    return " ".join(sentences)


def _of_cue(cue: EmotionCue, answer: str, alone: bool) -> str:
    ending = "" if cue.modality == WORDS else "s"
    sentence = f"The {cue.modality} suggest{ending} {cue.emotion} ({cue.belief:.0%})"
    if not alone:
        sentence += f": {100 * cue.share:+.0f} points for {answer}"
    if cue.trust < LOW_TRUST:
        sentence += ", with little trust, as the model learnt from nothing like this"
    return f"{sentence}."

"""Emotion heads as the results of training."""

from mirepoix_classification.emotion.head import EmotionCard, EmotionHead
from mirepoix_lab.job import Trained


def trained(head: EmotionHead) -> Trained:
    card = EmotionCard(**head.linear.card.model_dump() | {"reliability": head.reliability})
    return Trained(head.linear.name, card, {**head.linear.tensors(), **head.strangeness.tensors()})

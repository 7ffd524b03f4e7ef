"""Emotion heads as files: those that training writes, and those that scoring reads."""

from pathlib import Path

from mirepoix import inventory
from mirepoix.weights import Weights
from mirepoix_classification.emotion.classes import HEAD_FILES, PRESETS
from mirepoix_classification.emotion.head import EmotionCard, EmotionHead
from mirepoix_lab.job import Trained

RELIABILITY = 0.9
"""Of every head. Its calibrated probabilities already allow for its errors, so discounting it by
its accuracy would count them twice."""


def trained(head: EmotionHead) -> Trained:
    card = EmotionCard(**head.linear.card.model_dump() | {"reliability": head.reliability})
    return Trained(head.linear.name, card, {**head.linear.tensors(), **head.strangeness.tensors()})


def folder_of(modality: str, preset: str, weights: Weights) -> Path:
    """Where its head is: in the user's folder, or else in the preset's."""
    folders = (weights.folder, PRESETS[preset])
    return inventory.chosen_folder(weights, HEAD_FILES[modality], folders) or PRESETS[preset]

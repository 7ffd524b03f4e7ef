"""The seven emotions, the three modalities, and the names of their weights."""

from mirepoix.weights import SHIPPED

EMOTIONS = ("anger", "disgust", "fear", "joy", "neutral", "sadness", "surprise")

SENTIMENTS = {
    "negative": ("anger", "disgust", "fear", "sadness"),
    "neutral": ("neutral",),
    "positive": ("joy",),
}
"""Surprise may be either, so it counts half as negative and half as positive."""

WORDS, VOICE, FACE = "words", "voice", "face"
SENSES = {VOICE: "audio", FACE: "vision", WORDS: "text"}
"""The kind of encoder that each modality reads, in the order that they are combined."""

HEAD_FILES = {modality: f"emotion-{modality}" for modality in SENSES}
DIALOGUE, CAPSULE = "emotion-dialogue", "emotion-capsule"

PRESETS = {"default": SHIPPED, "published": SHIPPED / "published"}
"""A preset is a folder of heads. Their cards name their encoders."""

"""Spoken and typed requests, as intents."""

from mirepoix_policy.words.intent import Intent
from mirepoix_policy.words.understanding import MAX_CHARACTERS, understand

__all__ = ["MAX_CHARACTERS", "Intent", "understand"]

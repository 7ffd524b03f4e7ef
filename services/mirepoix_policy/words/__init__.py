"""Spoken and typed requests, as intents."""

from mirepoix_policy.words.intent import Intent

__all__ = ["Intent"]

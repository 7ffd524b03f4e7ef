"""Emotion from words, voice and face."""

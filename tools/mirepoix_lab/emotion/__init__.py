"""Training and scoring of emotion from words, voice and face."""

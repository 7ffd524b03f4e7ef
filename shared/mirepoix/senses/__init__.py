"""Turns pictures, sound and readings into what networks take, for encoders and explanations."""

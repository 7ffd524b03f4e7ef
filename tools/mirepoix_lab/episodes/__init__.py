"""Recorded and composed episodes of a kitchen, with their labels."""

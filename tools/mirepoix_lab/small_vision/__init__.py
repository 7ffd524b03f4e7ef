"""Trains RGBNet, and compares it with other small networks."""

"""Breaks a real cluster while kitchens cook, and compares what it did with an undisturbed run."""

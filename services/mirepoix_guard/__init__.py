"""Readings and detections become alerts. Start at `step.py`."""

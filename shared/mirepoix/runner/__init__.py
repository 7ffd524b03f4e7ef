"""The runner: all that a service needs apart from its own logic. Start at `service.py`."""

LOADER_THREAD = "mirepoix-load"
"""The name of a thread that loads models. It cannot be interrupted, so nothing waits for it."""

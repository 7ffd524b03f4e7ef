"""The runner: all that a service needs apart from its own logic. Start at `service.py`."""

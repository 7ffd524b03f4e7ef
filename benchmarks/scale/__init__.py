"""Times every command and call at two sizes. Start at `__main__.py`."""

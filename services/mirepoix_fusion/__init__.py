"""The latest embedding of each source becomes a context."""

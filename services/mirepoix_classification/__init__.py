"""A context becomes a detection."""

"""Composes episodes from separate photos, sounds and logs, as no paired recordings exist."""

"""Searches for the settings of a head."""

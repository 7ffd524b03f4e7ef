"""A decision becomes its reasons."""

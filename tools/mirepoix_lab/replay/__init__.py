"""Plays recorded kitchens through the services, in lockstep."""

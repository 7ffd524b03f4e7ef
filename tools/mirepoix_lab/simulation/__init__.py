"""Simulated kitchens and sounds. Whatever shows their results must call them simulated."""

"""Simulated households, in which the policy is trained and measured."""

"""A kitchen's recent readings become an embedding."""

"""Training, evaluation and simulation."""

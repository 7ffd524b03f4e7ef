"""Breaks each modality's Shapley value down among the parts of its input. It loads torch."""

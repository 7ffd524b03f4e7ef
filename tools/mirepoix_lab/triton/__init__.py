"""Writing the model repository that Triton serves."""

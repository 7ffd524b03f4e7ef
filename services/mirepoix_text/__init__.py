"""Words become embeddings."""

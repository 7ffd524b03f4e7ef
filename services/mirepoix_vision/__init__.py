"""Photos and video become embeddings."""

"""Sound becomes embeddings, and speech a transcript."""

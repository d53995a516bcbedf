"""Text features: tokenising, n-gram counts, term weights and embeddings."""

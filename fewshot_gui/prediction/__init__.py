"""From answers and embeddings to scores. Importing this package does not load torch."""

"""Episodes, meta-training, adaptation and evaluation. Importing this package does not load torch."""

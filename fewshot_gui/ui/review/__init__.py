"""The review pages: suggestions, unknown images, repeats and the audit."""

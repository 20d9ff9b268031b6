"""Suggestions, groups, repeats, suspect labels, audits and plots. It takes and returns arrays."""

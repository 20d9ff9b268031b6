"""The pages that take a user to a finished folder: what to label, what is new, and when to stop."""

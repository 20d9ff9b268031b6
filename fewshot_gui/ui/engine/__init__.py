"""The child process that owns the project, and the window's line to it."""

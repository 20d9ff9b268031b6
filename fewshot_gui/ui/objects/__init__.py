"""The views and actions of a project that finds objects."""

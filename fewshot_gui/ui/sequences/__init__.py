"""The views and dialogs of a camera-trap project."""

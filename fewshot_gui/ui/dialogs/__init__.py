"""Dialogs. None runs an event loop of its own: each is opened, and calls back when accepted."""

"""Runs a project in a child process, for the window.

The window sends a `Call` from the table in `edits` or `queries`, which it names through `remote`. It gets the
reply, and an `Update` of the snapshot.
"""

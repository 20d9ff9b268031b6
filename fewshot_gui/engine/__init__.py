"""Runs a project in a child process. The window imports this package and nothing beneath it.

The window sends a `Request` from `edits` or `queries`, and gets its reply and an `Update` of the snapshot.
`records` has the plain values that it draws.
"""

"""The base of every error that this package raises on purpose."""


class FewshotError(Exception):
    """A problem that the user can act on. The message is one line: the file, the cause and the remedy."""

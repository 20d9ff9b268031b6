"""The base of every error that this package raises on purpose."""


class FewshotError(Exception):
    """A problem that the user can act on. The message is one line: the file, the cause and the remedy."""

    def __str__(self) -> str:
        return "\\n".join(super().__str__().splitlines())  # a file name may hold a line break


def explained(error: OSError) -> FewshotError:
    """Return the operating system's refusal as one line that names the file."""
    if error.filename is None:
        return FewshotError(f"{error.strerror or error}.")
    return FewshotError(f"{error.filename}: {error.strerror}. Check the path and its permissions.")

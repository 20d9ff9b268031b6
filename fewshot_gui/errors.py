"""The base of every error that this package raises on purpose."""

import sqlite3

from fewshot_gui.filesystem import is_open_elsewhere, unextended

OLDEST_SQLITE = (3, 37)  # the first with STRICT tables


class FewshotError(Exception):
    """A problem that the user can act on. The message is one line: the file, the cause and the remedy."""

    def __str__(self) -> str:
        return "\\n".join(super().__str__().splitlines())  # a file name may hold a line break


def explained(error: OSError) -> FewshotError:
    """Return the operating system's refusal as one line that names the file."""
    if error.filename is None:
        return FewshotError(f"{error.strerror or error}.")
    file = unextended(str(error.filename))
    if is_open_elsewhere(error):
        return FewshotError(
            f"{file} is open in another program, such as Excel. Close it there and try again."
        )
    return FewshotError(f"{file}: {error.strerror}. Check the path and its permissions.")


def require_sqlite() -> None:
    """Raise if Python's SQLite is too old for a project file, which it would report as damaged."""
    if sqlite3.sqlite_version_info < OLDEST_SQLITE:
        versions = sqlite3.sqlite_version_info, OLDEST_SQLITE
        found, needed = (".".join(map(str, version)) for version in versions)
        raise FewshotError(
            f"This Python has SQLite {found}, and fewshot needs {needed} or newer. "
            "Use a Python from python.org, uv or conda-forge."
        )

"""The name that a person's answers carry. It is kept with the user, since a project file gets passed on."""

import os
from contextlib import suppress

from fewshot_gui.errors import FewshotError
from fewshot_gui.items.classes import one_line
from fewshot_gui.locations import data_folder

VARIABLE = "FEWSHOT_AUTHOR"
MAX_LENGTH = 100

_FILE = "author.txt"


def author_name() -> str | None:
    """Return `FEWSHOT_AUTHOR`, or else the name that the user has set, if any."""
    name = os.environ.get(VARIABLE, "").strip()
    with suppress(OSError):
        name = name or (data_folder() / _FILE).read_text("utf-8", "replace").strip()
    return one_line(name)[:MAX_LENGTH] or None


def set_author_name(name: str) -> str | None:
    """Set the name for this user's later answers in every project, and return it. "" means no name."""
    if os.environ.get(VARIABLE, "").strip():
        raise FewshotError(f"Your name comes from the environment variable {VARIABLE}. Change it there.")
    name = one_line(name)
    if len(name) > MAX_LENGTH:
        raise FewshotError(f"The name {name[:20]!r}... is longer than {MAX_LENGTH} characters.")
    folder = data_folder()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / _FILE).write_text(name, "utf-8")
    except OSError as error:
        raise FewshotError(f"Cannot save your name in {error.filename}: {error.strerror}.") from error
    return author_name()

"""The stored copies of examples. People pass a project file on, so private pictures are kept apart from it.

A copy that is kept apart has an empty row in the file, and its bytes are in the user's data folder.
"""

import os
from collections.abc import Iterable
from pathlib import Path
from sqlite3 import Connection

from fewshot_gui.errors import FewshotError
from fewshot_gui.images import digest as digest_of
from fewshot_gui.images import read_file
from fewshot_gui.locations import data_folder
from fewshot_gui.storage.state import State


def list_copies(connection: Connection, state: State) -> None:
    """Tell the state which copies can be read on this computer."""
    for image, digest, is_apart in connection.execute("SELECT image, digest, length(data) = 0 FROM copies"):
        if is_apart and not _private_file(digest).is_file():
            continue
        state.copies[image] = digest
        if is_apart:
            state.copies_apart.add(image)


def write_copy(connection: Connection, image: int, data: bytes) -> bytes:
    """Store an image's copy in the file, and return the copy's digest."""
    digest = digest_of(data)
    connection.execute("REPLACE INTO copies VALUES (?, ?, ?)", (image, digest, data))
    return digest


def read_private_copy(digest: bytes) -> bytes:
    return read_file(_private_file(digest))


def misplaced_copies(state: State, images: Iterable[int]) -> set[int]:
    """Return the images whose copy is in the file though they are private, or apart though they are not.

    A copy stays apart while its image has no class, since nobody has said that it is not private.
    """
    private = state.private_classes()
    misplaced: set[int] = set()
    if not (private or state.copies_apart):
        return misplaced
    for image in state.copies.keys() & images:
        given = state.given_classes(image)
        if given and bool(given & private) != (image in state.copies_apart):
            misplaced.add(image)
    return misplaced


def move_copy(connection: Connection, image: int) -> None:
    """Move a copy from the file to the data folder, or back."""
    digest, data = connection.execute("SELECT digest, data FROM copies WHERE image = ?", (image,)).fetchone()
    if not data:
        write_copy(connection, image, read_private_copy(digest))
        return
    file = _private_file(digest)
    unfinished = file.with_suffix(f".{os.getpid()}")
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with unfinished.open("wb") as output:
            output.write(data)
            output.flush()
            os.fsync(output.fileno())
        unfinished.replace(file)
    except OSError as error:
        raise FewshotError(f"Cannot keep a private picture in {file.parent}: {error.strerror}.") from error
    connection.execute("UPDATE copies SET data = x'' WHERE image = ?", (image,))


def _private_file(digest: bytes) -> Path:
    return data_folder() / "private" / digest.hex()

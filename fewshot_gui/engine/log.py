"""The log file, which the window and the engine both append to."""

import contextlib
import logging
from pathlib import Path

from fewshot_gui.locations import data_folder

_MAX_BYTES = 2_000_000


def log_file() -> Path:
    return data_folder() / "fewshot.log"


def start_log() -> None:
    """Send this package's warnings and errors to the log file, or to stderr if it cannot be written."""
    file = log_file()
    with contextlib.suppress(OSError):
        file.parent.mkdir(parents=True, exist_ok=True)
        with contextlib.suppress(OSError):  # absent, or on Windows open in another process
            if file.stat().st_size > _MAX_BYTES:
                file.replace(file.with_suffix(".old.log"))
        handler = logging.FileHandler(file, encoding="utf-8", errors="backslashreplace", delay=True)
        handler.setFormatter(logging.Formatter("%(asctime)s %(process)d %(levelname)s %(message)s"))
        logging.getLogger("fewshot_gui").addHandler(handler)


def describe_bug(error: BaseException) -> str:
    """One line for the user about an error that was not raised on purpose."""
    cause = str(error).partition("\n")[0][:200]
    return f"Something went wrong ({type(error).__name__}: {cause}). The details are in {log_file()}."

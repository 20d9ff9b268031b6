"""Finding a trunk's weights: on this machine if they are here, else on the Hugging Face Hub."""

import hashlib
import io
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fewshot_gui.errors import FewshotError
from fewshot_gui.locations import data_folder, shipped
from fewshot_gui.progress import Progress, Report

WEIGHTS_FILE = "model.safetensors"

# The Hub client reads both on import. Xet, its other transport, downloads on threads that we cannot stop.
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_XET", "1")


@dataclass(frozen=True)
class Release:
    """A file of a Hub repository, or of a folder in the program's own `models`."""

    repository: str
    revision: str = "main"
    sha256: str | None = None
    file: str = WEIGHTS_FILE
    is_shipped: bool = False


def fetch(release: Release, report: Report) -> Path:
    """Return the file's path, downloading it only if it is not on this machine."""
    path = find(release) or _from_hub(release, report)
    if release.is_shipped and not (path.is_file() and sha256(path) == release.sha256):
        raise FewshotError(f"{path} is missing or damaged. Install Fewshot again.")
    if not release.is_shipped and release.sha256 and sha256(path) != release.sha256:
        raise FewshotError(
            f"{path.resolve()}: not the published weights of {release.repository}. Delete it and try again."
        )
    return path


def find(release: Release) -> Path | None:
    """Return the file, if the program ships it, the user has supplied it, or it has been downloaded."""
    if release.is_shipped:
        return shipped("models") / release.repository / release.file
    supplied = _supply_folder(release) / release.file
    if supplied.is_file():
        return supplied
    from huggingface_hub import try_to_load_from_cache

    cached = try_to_load_from_cache(release.repository, release.file, revision=release.revision)
    return Path(cached) if isinstance(cached, str) else None


def sha256(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise FewshotError(f"{path}: {error.strerror}. Make it readable.") from error


def _supply_folder(release: Release) -> Path:
    return data_folder() / "trunks" / release.repository


def _from_hub(release: Release, report: Report) -> Path:
    from huggingface_hub import hf_hub_download
    from tqdm import tqdm

    cancelled: list[Exception] = []

    class Reporter(tqdm):  # type: ignore[type-arg]
        """Passes progress to `report`. The Hub client takes only a tqdm class."""

        monitor_interval = 0

        def __init__(self, total: int | None = None, initial: int = 0, **_: Any) -> None:
            super().__init__(total=total, initial=initial, file=io.StringIO(), disable=False)

        def update(self, n: float | None = 1) -> None:
            super().update(n or 0)
            try:
                report(Progress(f"Downloading {release.repository}", int(self.n), int(self.total or 0), "B"))
            except Exception as error:
                cancelled.append(error)
                raise

    try:
        return Path(
            hf_hub_download(release.repository, release.file, revision=release.revision, tqdm_class=Reporter)
        )
    except Exception as error:  # the client's errors and its HTTP library's share no base class
        if cancelled:
            raise cancelled[0] from None
        address = f"https://huggingface.co/{release.repository}/resolve/{release.revision}/{release.file}"
        raise FewshotError(
            f"{release.repository} could not be downloaded ({type(error).__name__}). Check the network and "
            f"free disk space, or fetch {address} on another machine and put it in the folder "
            f"{_supply_folder(release)}"
        ) from error

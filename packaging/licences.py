"""The bundle's third-party notices, made from what is in it. A part that is GPL stops the build."""

import json
import platform
import re
import subprocess
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from contents import Entry

from fewshot_gui.notices import BUNDLED_NOTICES, WEIGHTS, Notice, as_text, dependencies, notice_of

_GPL = re.compile(r"\bA?GPL|GNU (Affero )?General Public")
_OTHER_TERMS = re.compile(r"LGPL|exception", re.IGNORECASE)  # offered instead, or as for GCC's runtime
_GPL_CODECS = re.compile(r"libx26[45]")  # in the wheels of OpenCV for macOS, whose metadata does not say so
_STANDARD_TEXTS = Path(__file__).with_name("texts")


def write_notices(libraries: list[Entry], work: Path) -> Path:
    sources = {Path(source).resolve() for _, source, kind in libraries if kind != "SYMLINK"}
    packages = [notice_of(package) for package in dependencies()]
    notices = [WEIGHTS, _python(), *packages, *_from_conda(sources), *_from_debian(sources)]
    mention_gpl = [notice for notice in notices if _GPL.search(notice.licence)]
    refused = [notice.name for notice in mention_gpl if not _OTHER_TERMS.search(notice.licence)]
    refused += sorted(source.name for source in sources if _GPL_CODECS.match(source.name))
    if refused:
        sys.exit(f"These are GPL, and cannot be bundled: {', '.join(refused)}")
    file = work / BUNDLED_NOTICES
    file.write_text(as_text([*notices, _lesser_gpl()]), encoding="utf-8")
    return file


def _python() -> Notice:
    places = Path(sys.base_prefix), Path(platform.__file__).parent
    texts = _read(file for place in places for file in place.glob("LICENSE*.txt"))
    return Notice(f"Python {platform.python_version()}", "PSF-2.0", texts)


def _lesser_gpl() -> Notice:
    """Return the LGPL, which the wheels of Qt leave out, and the GPL, to which its text refers."""
    name = "Qt, PySide6 and the other LGPL libraries, unchanged, as files in the bundle that you may replace"
    return Notice(name, "LGPL-3.0", _read(sorted(_STANDARD_TEXTS.iterdir())))


def _from_conda(sources: set[Path]) -> Iterator[Notice]:
    """Yield the conda packages that gave native libraries."""
    prefix = Path(sys.base_prefix).resolve()
    for record in sorted(prefix.glob("conda-meta/*.json")):
        package = json.loads(record.read_bytes())
        if not sources.isdisjoint(prefix / file for file in package["files"]):
            texts = _read(Path(package["extracted_package_dir"], "info/licenses").rglob("*"))
            yield Notice(f"{package['name']} {package['version']} (conda-forge)", package["license"], texts)


def _from_debian(sources: set[Path]) -> Iterator[Notice]:
    """Yield the packages of the build machine's system that gave libraries."""
    names = [source.name for source in sources if source.is_relative_to("/usr/lib")]
    if names:
        owners = subprocess.check_output(["dpkg-query", "--search", *names], text=True)
        for name in sorted({line.partition(":")[0] for line in owners.splitlines()}):
            yield Notice(name, "see its text below", _read([Path("/usr/share/doc", name, "copyright")]))


def _read(files: Iterable[Path]) -> tuple[str, ...]:
    return tuple(file.read_text(encoding="utf-8", errors="replace") for file in files if file.is_file())

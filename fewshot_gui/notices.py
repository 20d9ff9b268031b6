"""The licences of other people's work that Fewshot uses, read from the installed packages."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from importlib.metadata import Distribution, PackageNotFoundError, distribution
from pathlib import Path

from fewshot_gui.locations import shipped

BUNDLED_NOTICES = "NOTICES.txt"

_LICENCE_FILE = re.compile(r"(licen[cs]e|copying|notice|third.?party.?notices)", re.IGNORECASE)
_LONGEST_LICENCE_NAME = 80  # some packages put the whole text in that field


@dataclass(frozen=True)
class Notice:
    name: str  # with its version
    licence: str
    texts: tuple[str, ...] = ()


WEIGHTS = Notice(
    "DINOv2 (Meta AI) and SigLIP 2 (Google), from whose weights those of the trunk were distilled, "
    "and SAM 2.1 (Meta AI), which outlines objects",
    "Apache-2.0",
)


def notices_text() -> str:
    """Return the notices that were written into the bundle, or else those of this installation."""
    bundled = shipped(BUNDLED_NOTICES)
    if bundled.is_file():
        return bundled.read_text(encoding="utf-8")
    return as_text([WEIGHTS, *map(notice_of, dependencies())])


def dependencies() -> list[Distribution]:
    """Return the installed packages that Fewshot requires, directly or not, in order of name."""
    from packaging.requirements import Requirement

    found: dict[str, Distribution] = {}
    waiting, seen = [("fewshot-gui", "")], set()
    while waiting:
        name, extra = waiting.pop()
        seen.add((name, extra))
        try:
            package = distribution(name)
        except PackageNotFoundError:
            continue
        found[package.name.lower()] = package
        for requirement in map(Requirement, package.requires or ()):
            if not requirement.marker or requirement.marker.evaluate({"extra": extra}):
                waiting += {(requirement.name, wanted) for wanted in ("", *requirement.extras)} - seen
    return [found[name] for name in sorted(found) if name != "fewshot-gui"]


def notice_of(package: Distribution) -> Notice:
    fields = package.metadata
    classified = [
        line.rpartition(":: ")[2] for line in fields.get_all("Classifier", []) if "License ::" in line
    ]
    names = [*fields.get_all("License-Expression", []), *fields.get_all("License", []), ", ".join(classified)]
    name = next((text for text in names if 0 < len(text) <= _LONGEST_LICENCE_NAME), "see its text below")
    files = [
        file for file in package.files or () if "licenses" in file.parts or _LICENCE_FILE.match(file.name)
    ]
    texts = (
        file.read_text(encoding="utf-8", errors="replace")
        for file in map(Path, (str(listed.locate()) for listed in files))
        if file.is_file() and file.suffix not in (".py", ".pyc")  # conda lists some that it leaves out
    )
    return Notice(f"{package.name} {package.version}", " ".join(name.split()), tuple(dict.fromkeys(texts)))


def as_text(notices: Iterable[Notice]) -> str:
    """Return a list of the names and licences, and then every licence's text."""
    notices = list(notices)
    summary = "\n".join(f"{notice.name}: {notice.licence}" for notice in notices)
    full = (
        f"===== {notice.name} =====\n\n" + "\n\n".join(notice.texts) for notice in notices if notice.texts
    )
    return "\n\n\n".join([summary, *full]).replace("\r\n", "\n")

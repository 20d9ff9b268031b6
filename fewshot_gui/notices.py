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
    if (bundled := shipped(BUNDLED_NOTICES)).is_file():
        return bundled.read_text(encoding="utf-8")
    return as_text([WEIGHTS, *map(notice_of, dependencies())])


def dependencies() -> list[Distribution]:
    """Return the installed packages that Fewshot requires, directly or not, in order of name."""
    from packaging.requirements import Requirement

    found: dict[str, Distribution] = {}
    waiting, seen = [("fewshot-gui", "")], set()
    while waiting:
        seen.add(wanted := waiting.pop())
        name, extra = wanted
        try:
            package = distribution(name)
        except PackageNotFoundError:
            continue
        found[package.name.lower()] = package
        for each in map(Requirement, package.requires or ()):
            if not each.marker or each.marker.evaluate({"extra": extra}):
                waiting += {(each.name, one) for one in ("", *each.extras)} - seen
    return [found[name] for name in sorted(found) if name != "fewshot-gui"]


def notice_of(package: Distribution) -> Notice:
    fields = package.metadata
    classified = [
        each.rpartition(":: ")[2] for each in fields.get_all("Classifier", []) if "License ::" in each
    ]
    names = [*fields.get_all("License-Expression", []), *fields.get_all("License", []), ", ".join(classified)]
    name = next((each for each in names if 0 < len(each) <= _LONGEST_LICENCE_NAME), "see its text below")
    files = [
        each for each in package.files or () if "licenses" in each.parts or _LICENCE_FILE.match(each.name)
    ]
    texts = (
        each.read_text(encoding="utf-8", errors="replace")
        for each in map(Path, (str(one.locate()) for one in files))
        if each.is_file() and each.suffix not in (".py", ".pyc")  # conda lists some that it leaves out
    )
    return Notice(f"{package.name} {package.version}", " ".join(name.split()), tuple(dict.fromkeys(texts)))


def as_text(notices: Iterable[Notice]) -> str:
    """Return a list of the names and licences, and then every licence's text."""
    notices = list(notices)
    summary = "\n".join(f"{each.name}: {each.licence}" for each in notices)
    full = (f"===== {each.name} =====\n\n" + "\n\n".join(each.texts) for each in notices if each.texts)
    return "\n\n\n".join([summary, *full]).replace("\r\n", "\n")

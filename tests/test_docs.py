import re
import tomllib
from pathlib import Path

import pytest

from fewshot_gui.ui.dialogs.manual import TASK_PAGES, anchor_of

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)


def words(pages):
    return sum(len(page.read_text(encoding="utf-8").split()) for page in pages)


@pytest.mark.parametrize(
    "page", sorted([*ROOT.glob("*.md"), *DOCS.rglob("*.md")]), ids=lambda page: str(page.relative_to(ROOT))
)
def test_every_link_and_picture_resolves(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
        path, _, anchor = link.partition("#")
        target = (page.parent / path).resolve() if path else page
        assert target.exists(), link
        if page.is_relative_to(DOCS):
            assert target.is_relative_to(DOCS.resolve()), f"{link} does not come with the program"
        if anchor:
            headings = re.findall(r"^#+ (.*)", prose(target), re.MULTILINE)
            assert anchor in map(anchor_of, headings), link


def test_the_manual_stays_short():
    assert sorted(page.name for page in DOCS.glob("*.md")) == sorted(TASK_PAGES)
    assert len(TASK_PAGES) <= 9
    assert words(DOCS.glob("*.md")) <= 9_000
    assert words(DOCS.rglob("*.md")) < 25_000


def test_the_wheel_holds_the_manual_where_the_program_looks():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    included = settings["tool"]["hatch"]["build"]["targets"]["wheel"]["force-include"]
    assert included["docs"] == "fewshot_gui/_shipped/docs"

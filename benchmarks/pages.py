"""Verifying a folder by the page, with a simulated person who answers from the set's own labels.

python benchmarks/pages.py [actions noes] [--sets plankton121 ...] [--policies strict ...]

The person starts with 100 answers to `suggest`. A page costs 1, plus the lesser of its wrong and its right
images. Naming an image costs 3, also the first 100. It ends when every image is confirmed.
"""

import argparse
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from baseline import DATA, table

from fewshot_gui import Project
from fewshot_gui.items.replies import Question
from fewshot_gui.project.queries.verifying import next_question

SIZE, NAMING, START, NAMES_AT_ONCE = 48, 3, 100, 20


def true_class(path: str) -> str:
    return path.partition("/")[0]


class Person:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.left = {each.path for each in project.predictions()}
        self.images = len(self.left)
        self.tally: Counter[str] = Counter()
        self.waits: list[float] = []
        self._offered: set[tuple[str, str]] = set()

    @property
    def actions(self) -> int:
        return self.tally["pages"] + self.tally["clicks"] + NAMING * self.tally["names"]

    def name(self, paths: list[str]) -> None:
        self.project.label_many({c: [p for p in paths if true_class(p) == c] for c in map(true_class, paths)})
        self.tally["names"] += len(paths)
        self.left -= set(paths)

    def answer(self, name: str, paths: list[str]) -> None:
        assert len(paths) <= SIZE
        offered = {(name, path) for path in paths}
        assert self._offered.isdisjoint(offered)
        self._offered |= offered
        right = [path for path in paths if true_class(path) == name]
        wrong = [path for path in paths if true_class(path) != name]
        if right:
            self.project.label(right, name)
        if wrong:
            self.project.reject(wrong, name)
        self.tally.update(pages=1, shown=len(paths), clicks=min(len(right), len(wrong)))
        self.left -= set(right)

    @contextmanager
    def waiting(self) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.waits.append(1000 * (time.perf_counter() - start))

    def answer_pages(self) -> None:
        while True:
            with self.waiting():
                page = self.project.next_page(SIZE)
            if page is None:
                return
            self.answer(*page)


def strict(person: Person) -> None:
    """`next_page` until it returns None, then names for all the rest."""
    person.answer_pages()
    person.name(sorted(person.left))


def resuming(person: Person) -> None:
    """The same, but it tries `next_page` again after every few names."""
    while person.left:
        person.answer_pages()
        person.name(person.project.suggest(NAMES_AT_ONCE // 2) or sorted(person.left)[:1])


def window(person: Person) -> None:
    """What the Verify tab asks. It fetches the next page while one is on screen, which is no wait."""
    pipeline, ahead = person.project.pipeline, None

    def ask(after: Question | None = None) -> Question | None:
        return next_question(pipeline, SIZE, 6, np.empty(0, np.int64), after)

    while True:
        with person.waiting():
            question = ahead or ask()
        if question is None:
            return
        ahead = ask(after=question) if question.name else None
        paths = [pipeline.images.items.paths[row] for row in question.rows]
        person.answer(question.name, paths) if question.name else person.name(paths)


def naive(person: Person) -> None:
    """In rounds, every predicted image in pages of its class, the surest first. Then names for the rest.

    The rounds end when one has cost more than naming would.
    """
    while True:
        actions, left = person.actions, len(person.left)
        predicted = [each for each in person.project.predictions() if each.status == "predicted"]
        predicted.sort(key=lambda each: -each.confidence)
        for name in person.project.classes:
            paths = [each.path for each in predicted if each.label == name]
            for start in range(0, len(paths), SIZE):
                person.answer(name, paths[start : start + SIZE])
        if person.actions - actions >= NAMING * (left - len(person.left)):
            break
    person.name(sorted(person.left))


POLICIES: dict[str, Callable[[Person], None]] = {
    each.__name__: each for each in (naive, strict, resuming, window)
}


@contextmanager
def started(folder: Path) -> Iterator[Person]:
    with TemporaryDirectory() as scratch, Project.create(Path(scratch, "p.fewshot"), folder) as project:
        project.embed()
        person = Person(project)
        for _ in range(START // NAMES_AT_ONCE):
            person.name(project.suggest(NAMES_AT_ONCE))
        yield person


def actions(folder: Path, policies: list[str]) -> None:
    rows = []
    for policy in policies:
        with started(folder) as person:
            unmet = sum(true_class(path) not in person.project.classes for path in person.left)
            POLICIES[policy](person)
            assert all(
                (each.status, each.label) == ("confirmed", true_class(each.path))
                for each in person.project.predictions()
            )
        waits = np.quantile(person.waits, [0.5, 0.95, 1]).tolist() if person.waits else [""] * 3
        slow = 100 * float(np.mean(np.greater(person.waits, 200))) if person.waits else ""
        counts = (person.tally[each] for each in ("pages", "shown", "clicks", "names"))
        rows.append([policy, f"{person.actions / person.images:.3f}", *counts, unmet, *waits, slow])
    headings = (
        "Actions an image",
        "Pages",
        "Shown",
        "Clicks",
        "Names",
        "Of unmet classes",
        "Median ms",
        "95%",
        "Longest",
        "Over 200 ms, %",
    )
    table([folder.name, *headings], rows)


def noes(folder: Path, policies: list[str]) -> None:
    """Noes alone, to the wrong predictions among some random images. Judged on images that got no answer."""
    with started(folder) as person:
        project, rows, given = person.project, [], 0
        order = np.random.default_rng(0).permutation(sorted(person.left)).tolist()
        judged, spare, first = set(order[len(order) // 2 :]), order[0], project.classes[0]
        for start, end in ((1, 1), (1, 200), (200, 600), (600, len(order) // 2)):
            asked = set(order[start:end])
            wrong = [p for p in project.predictions() if p.path in asked and p.nearest != true_class(p.path)]
            for name in {each.nearest for each in wrong}:
                project.reject([each.path for each in wrong if each.nearest == name], name)
            given += len(wrong)
            now = [each for each in project.predictions() if each.path in judged]
            known = set(project.classes)
            right, unknown, met = np.array(
                [
                    (p.nearest == true_class(p.path), p.status == "unknown", true_class(p.path) in known)
                    for p in now
                ]
            ).T
            shares = (100 * each.mean() if len(each) else "" for each in (right, unknown[~met], unknown[met]))
            rows.append([given, *shares, _correction_ms(project, spare, first)])
    headings = "Right", "Unmet classes called unknown", "Others called unknown", "A correction, ms of CPU"
    table([f"{folder.name}, noes", *headings], rows)


def _correction_ms(project: Project, path: str, name: str) -> float:
    """The least of a few times to store a label, fit and score the folder."""
    times = []
    for _ in range(3):
        start = time.process_time()
        project.label(path, name)
        project.prediction(path)
        times.append(1000 * (time.process_time() - start))
        project.undo()
        project.prediction(path)
    return min(times)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["actions", "noes"])
    parser.add_argument("--sets", nargs="+", default=["grocery81", "eurosat10", "plankton121"])
    parser.add_argument("--policies", nargs="+", choices=POLICIES, default=list(POLICIES))
    arguments = parser.parse_args()
    for part in arguments.parts:
        for each in arguments.sets:
            {"actions": actions, "noes": noes}[part](DATA / "large" / each, arguments.policies)

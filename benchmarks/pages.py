"""Labelling every image of a folder, with a simulated person who answers from the set's own labels.

python benchmarks/pages.py [actions noes] [--sets plankton121 ...] [--policies window ...] [--images 800]

A key or a click costs 1, and a typed name 3. With the policy `window` the person starts from nothing, and
clicks each wrong image of a page. With the others they start with 100 typed answers to `suggest`, and click
the wrong or the right images, whichever are fewer. It ends when every image is confirmed.
"""

import argparse
import shutil
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from baseline import DATA, table

from fewshot_gui import Project
from fewshot_gui.items.questions import Question, is_running_low
from fewshot_gui.project.queries.verifying import next_questions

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
        return self.tally["pages"] + self.tally["clicks"] + self.tally["keys"] + NAMING * self.tally["names"]

    def name(self, paths: list[str], action: str = "names") -> None:
        self.project.label_many({c: [p for p in paths if true_class(p) == c] for c in map(true_class, paths)})
        self.tally[action] += len(paths)
        self.left -= set(paths)

    def name_suggestions(self) -> None:
        for _ in range(START // NAMES_AT_ONCE):
            self.name(self.project.suggest(NAMES_AT_ONCE))

    def answer(self, name: str, paths: list[str], *, can_flip: bool = True) -> None:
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
        clicks = min(len(right), len(wrong)) if can_flip else len(wrong)
        self.tally.update(pages=1, small=int(len(paths) <= 3), clicks=clicks)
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
    """What Check asks for "Every image seen". As there, questions are fetched ahead of the answers."""
    pipeline, queue = person.project.pipeline, []

    def fetch(unanswered: list[Question]) -> list[Question]:
        with person.waiting():
            person.project.drain()
            return next_questions(pipeline, SIZE, np.empty(0, np.int64), unanswered)

    while queue := queue or fetch([]):
        question = queue.pop(0)
        if is_running_low(queue):
            queue += fetch([question, *queue])
        paths = [pipeline.images.items.paths[row] for row in question.rows]
        if question.name:
            person.answer(question.name, paths, can_flip=False)
        else:
            person.name(paths, "keys" if true_class(paths[0]) in question.likeliest else "names")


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
        yield Person(project)


def copy_at_random(folder: Path, images: int, seed: int, target: Path) -> Path:
    files = sorted(folder.glob("*/*"))
    for index in np.random.default_rng(seed).permutation(len(files))[:images]:
        copy = target / folder.name / files[index].relative_to(folder)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(files[index], copy)
    return target / folder.name


def actions(folder: Path, policies: list[str]) -> None:
    rows = []
    for policy in policies:
        with started(folder) as person:
            if policy != "window":
                person.name_suggestions()
            POLICIES[policy](person)
            classes = len(person.project.classes)
            assert all(
                (each.status, each.label) == ("confirmed", true_class(each.path))
                for each in person.project.predictions()
            )
        counts = (person.tally[name] for name in ("pages", "small", "clicks", "keys", "names"))
        wait = float(np.median(person.waits)) if person.waits else ""
        rows.append([policy, f"{person.actions / person.images:.3f}", classes, *counts, wait])
    headings = (
        "Actions an image",
        "Classes",
        "Pages",
        "Of 3 or fewer",
        "Clicks",
        "Keys",
        "Names",
        "Median fetch, ms",
    )
    table([folder.name, *headings], rows)


def noes(folder: Path, policies: list[str]) -> None:
    """Noes alone, to the wrong predictions among some random images. Judged on images that got no answer."""
    with started(folder) as person:
        person.name_suggestions()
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
    parser.add_argument("--images", type=int, help="use so many of each set, drawn at random")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    for part in arguments.parts:
        for name in arguments.sets:
            with TemporaryDirectory() as scratch:
                folder = DATA / "large" / name
                if arguments.images:
                    folder = copy_at_random(folder, arguments.images, arguments.seed, Path(scratch))
                {"actions": actions, "noes": noes}[part](folder, arguments.policies)

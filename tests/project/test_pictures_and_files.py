"""Any mix of edits and of changes to the folder matches a plain model of who labelled which picture.

It uses public names only. Every file has one size and one modification time, as an instrument leaves them.
"""

import csv
import os
import shutil
import tempfile
from collections import Counter
from itertools import count
from pathlib import Path

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from fewshot_gui import FewshotError, Project, export, import_labels
from tests.project.plain import drawn, write

YES, NO = "confirmed", "rejected"
PATHS = [f"{folder}{number}.bmp" for folder in ("", "sub/") for number in range(5)]

names = st.sampled_from("abc")
choices = st.integers(0, len(PATHS) - 1)
few = st.lists(choices, min_size=1, max_size=3)


class OneLabel(RuleBasedStateMachine):
    several = False

    def __init__(self):
        super().__init__()
        self.scratch = tempfile.TemporaryDirectory()
        self.root = Path(self.scratch.name)
        self.folder = self.root / "photos"
        (self.folder / "sub").mkdir(parents=True)
        self.seeds = count()
        self.content = []  # the bytes of each picture
        self.files = {}  # the picture at each path
        self.classes = []
        self.answers = {}  # by picture and class: the status, and the bytes that the person saw
        self.past, self.future = [], []
        self.ever_read = False
        for path in PATHS[:4]:
            self.write(path, self.new_picture())
        self.write(PATHS[5], 0)
        self.project = Project.create(
            self.root / "p.fewshot", self.folder, model="pixels", multi_label=self.several
        )

    def teardown(self):
        try:
            self.read()
        finally:
            self.project.close()
            self.scratch.cleanup()

    @initialize(read=st.booleans())
    def start(self, read):
        if read:
            self.read()

    # The model.

    def become(self, classes, answers):
        if (classes, answers) != (self.classes, self.answers):
            self.past.append((self.classes, self.answers))
            self.future.clear()
            self.classes, self.answers = classes, answers

    def answer(self, paths, name, status):
        pictures = {self.files[path] for path in paths}
        replaced = () if self.several or status == NO else pictures
        kept = {key: each for key, each in self.answers.items() if each[0] == NO or key[0] not in replaced}
        self.become(
            list(dict.fromkeys([*self.classes, name])),
            kept | {(each, name): (status, self.content[each]) for each in pictures},
        )

    def answers_of(self, picture):
        """Return the answers that a `Prediction` shows, which with one label leaves out the noes."""
        own = {name: status for (each, name), (status, _) in self.answers.items() if each == picture}
        return {name: status for name, status in own.items() if self.several or status == YES}

    def at_hand(self):
        return {(each, *answer) for each in self.files.values() for answer in self.answers_of(each).items()}

    def without(self, name):
        answers = {key: each for key, each in self.answers.items() if key[1] != name}
        return [each for each in self.classes if each != name], answers

    # What a person does to the folder.

    def new_picture(self):
        self.content.append(drawn(next(self.seeds)))
        return len(self.content) - 1

    def write(self, path, picture):
        write(self.folder / path, self.content[picture])
        self.files[path] = picture

    def move(self, old, new):
        (self.folder / old).replace(self.folder / new)
        self.files[new] = self.files.pop(old)

    def path(self, choice):
        return sorted(self.files)[choice % len(self.files)]

    def before_a_loss(self):
        """In a folder that was never read, a picture in the place of a lost one looks like an edit of it."""
        if not self.ever_read:
            self.read()

    @rule(choice=choices, to=st.sampled_from(PATHS), keep=st.booleans())
    def rename_or_copy(self, choice, to, keep):
        if to in self.files:
            self.before_a_loss()
        if keep:
            self.write(to, self.files[self.path(choice)])
        else:
            self.move(self.path(choice), to)

    @rule(one=choices, other=choices)
    def swap(self, one, other):
        if (one := self.path(one)) != (other := self.path(other)):
            for old, new in ((one, "spare"), (other, one), ("spare", other)):
                self.move(old, new)

    @rule(first=st.integers(0, 2), backwards=st.booleans())
    def renumber(self, first, backwards):
        old = sorted(self.files, reverse=backwards)
        for number, path in enumerate(old):
            self.move(path, f"spare {number}")
        for number in range(len(old)):
            self.move(f"spare {number}", PATHS[(first + number) % len(PATHS)])

    @precondition(lambda self: len(self.files) > 1)
    @rule(choice=choices)
    def delete(self, choice):
        self.before_a_loss()
        (self.folder / self.path(choice)).unlink()
        del self.files[self.path(choice)]

    @rule(choice=choices)
    def edit_in_place(self, choice):
        """A picture's only file stays that picture. One of several copies becomes another."""
        self.read()
        picture = self.files[path := self.path(choice)]
        if Counter(self.files.values())[picture] > 1:
            picture = self.new_picture()
        data = self.content[picture]  # bytes 6 to 9 of a BMP file are free for any use
        self.content[picture] = data[:6] + next(self.seeds).to_bytes(4) + data[10:]
        self.write(path, picture)
        self.read()

    @precondition(lambda self: len(self.files) < len(PATHS))
    @rule(choice=choices, new=st.booleans())
    def add_or_restore(self, choice, new):
        self.read()
        free = [path for path in PATHS if path not in self.files]
        gone = [each for each in range(len(self.content)) if each not in self.files.values()]
        self.write(
            free[choice % len(free)], self.new_picture() if new or not gone else gone[choice % len(gone)]
        )
        self.read()

    # What a person does to the project.

    @rule(chosen=few, name=names, no=st.booleans())
    def label(self, chosen, name, no):
        paths = [*map(self.path, chosen)]
        (self.project.reject if no else self.project.label)(paths, name)
        self.answer(paths, name, NO if no else YES)

    @rule(chosen=few, name=names)
    def import_table(self, chosen, name):
        paths = [*map(self.path, chosen)]
        (table := self.root / "in.csv").write_text(
            "path,label\n" + "".join(f"{each},{name}\n" for each in paths)
        )
        import_labels(self.project, table, on_conflict="replace")
        self.answer(paths, name, YES)

    @rule(chosen=few)
    def unlabel(self, chosen):
        self.project.unlabel(paths := [*map(self.path, chosen)])
        pictures = {self.files[path] for path in paths}
        self.become(self.classes, {key: each for key, each in self.answers.items() if key[0] not in pictures})

    @precondition(lambda self: self.classes)
    @rule(choice=choices)
    def delete_class(self, choice):
        self.project.delete_class(name := self.classes[choice % len(self.classes)])
        self.become(*self.without(name))

    @precondition(lambda self: len(self.classes) > 1)
    @rule(choice=choices)
    def merge(self, choice):
        source, target = (self.classes[(choice + step) % len(self.classes)] for step in (0, 1))
        self.project.merge_classes(source, target)
        classes, answers = self.without(source)
        for picture in range(len(self.content)):
            both = [answers.pop((picture, target), None), self.answers.get((picture, source))]
            if merged := [each for each in both if each and each[0] == YES] or (all(both) and both):
                answers[picture, target] = merged[0]
        self.become(classes, answers)

    @rule(back=st.booleans(), steps=st.integers(1, 3))
    def undo_or_redo(self, back, steps):
        source, target = (self.past, self.future) if back else (self.future, self.past)
        for _ in range(steps):
            assert (self.project.undo() if back else self.project.redo()) == bool(source)
            if source:
                target.append((self.classes, self.answers))
                self.classes, self.answers = source.pop()

    # What the project says.

    def said(self, prediction):
        if self.several:
            return {name: status for name, status in prediction.statuses.items() if status in (YES, NO)}
        return {prediction.label: YES} if prediction.status in (YES, "missing") and prediction.label else {}

    @invariant()
    def has_the_classes(self):
        assert self.project.classes == self.classes

    @rule()
    def read(self):
        self.project.embed()
        self.ever_read = True
        predictions = list(self.project.predictions())
        present = {each.path: self.said(each) for each in predictions if each.status != "missing"}
        assert present == {path: self.answers_of(picture) for path, picture in self.files.items()}
        missing = (self.said(each) for each in predictions if each.status == "missing")
        gone = (self.answers_of(each) for each in range(len(self.content)) if each not in self.files.values())
        assert sorted(sorted(each.items()) for each in missing if each) == sorted(
            sorted(each.items()) for each in gone if each
        )

    @rule()
    def reopen(self):
        """Before it reads, a project may not know of a new copy. It knows one file of each picture."""
        self.project.close()
        self.project = Project.open(self.root / "p.fewshot")
        found = {
            (self.files[each.path], *answer)
            for each in self.project.predictions()
            if each.status != "missing"
            for answer in self.said(each).items()
        }
        assert found == self.at_hand()

    @rule()
    def export_labels(self):
        yes = {(picture, name) for picture, name, status in self.at_hand() if status == YES}
        (self.root / "out.csv").unlink(missing_ok=True)  # none is replaced once half of the images are gone
        export(self.project, self.root / "out.csv", include="confirmed")
        with (self.root / "out.csv").open(encoding="utf-8-sig") as file:
            rows = [row for row in csv.DictReader(file) if row["status"] != "missing"]
        assert yes == {(self.files[row["path"]], name) for row in rows for name in self.exported(row)}
        if self.several:
            return
        shutil.rmtree(out := self.root / "out", ignore_errors=True)
        if yes:
            export(self.project, out, "folders")
            assert yes == {
                (self.content.index(each.read_bytes()), each.parent.name) for each in out.glob("*/*")
            }
        else:
            with pytest.raises(FewshotError):
                export(self.project, out, "folders")

    def exported(self, row):
        return [row["label"]] if row["label"] else []  # an image with only noes has a row too


class SeveralLabels(OneLabel):
    several = True

    def exported(self, row):
        return [name for name in self.classes if row[f"status:{name}"] == YES]


TestOneLabel, TestSeveralLabels = OneLabel.TestCase, SeveralLabels.TestCase
TestOneLabel.settings = TestSeveralLabels.settings = settings(
    max_examples=int(os.environ.get("FEWSHOT_TEST_EXAMPLES", "10")),
    stateful_step_count=30,
    phases=[Phase.generate],
)

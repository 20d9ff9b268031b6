"""Any sequence of edits, undos, redos and reopenings matches a plain model of it."""

import tempfile
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule

from fewshot_gui import FewshotError, Project

PATHS = [f"{number}.png" for number in range(5)]
names = st.sampled_from(["a", "A", "b", "猫"])
paths = st.lists(st.sampled_from(PATHS), max_size=3)


class Editing(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.scratch = tempfile.TemporaryDirectory()
        self.file = Path(self.scratch.name, "p.fewshot")
        for path in PATHS:
            self.file.with_name(path).write_text(path)
        self.project = Project.create(self.file, self.file.parent)
        self.other = Project.open(self.file)
        self.past, self.future = [], []
        self.classes, self.labels = [], {}

    def teardown(self):
        self.project.close()
        self.other.close()
        self.scratch.cleanup()

    def become(self, classes, labels):
        if (classes, labels) != (self.classes, self.labels):
            self.past.append((self.classes, self.labels))
            self.future.clear()
            self.classes, self.labels = classes, labels

    def attempt(self, edit, arguments, allowed):
        if allowed:
            edit(*arguments)
        else:
            with pytest.raises(FewshotError):
                edit(*arguments)
        return allowed

    def without(self, name):
        return [each for each in self.classes if each != name]

    def relabelled(self, old, new):
        labels = {path: new if name == old else name for path, name in self.labels.items()}
        return {path: name for path, name in labels.items() if name}

    @rule(paths=paths, name=names)
    def label(self, paths, name):
        self.project.label(paths, name)
        self.become(list(dict.fromkeys([*self.classes, name])), self.labels | dict.fromkeys(paths, name))

    @rule(paths=paths)
    def unlabel(self, paths):
        self.project.unlabel(paths)
        self.become(self.classes, {path: name for path, name in self.labels.items() if path not in paths})

    @rule(old=names, new=names)
    def rename(self, old, new):
        if self.attempt(
            self.project.rename_class, (old, new), old in self.classes and new not in self.without(old)
        ):
            self.become([new if each == old else each for each in self.classes], self.relabelled(old, new))

    @rule(old=names, new=names)
    def merge(self, old, new):
        if self.attempt(
            self.project.merge_classes, (old, new), old in self.classes and new in self.without(old)
        ):
            self.become(self.without(old), self.relabelled(old, new))

    @rule(name=names)
    def delete(self, name):
        if self.attempt(self.project.delete_class, (name,), name in self.classes):
            self.become(self.without(name), self.relabelled(name, None))

    @rule(back=st.booleans())
    def travel(self, back):
        source, target = (self.past, self.future) if back else (self.future, self.past)
        assert (self.project.undo() if back else self.project.redo()) == bool(source)
        if source:
            target.append((self.classes, self.labels))
            self.classes, self.labels = source.pop()

    @rule()
    def reopen(self):
        self.project.close()
        self.project = Project.open(self.file)

    @rule()
    def go_on_in_the_other_window(self):
        self.project, self.other = self.other, self.project

    @invariant()
    def matches(self):
        assert self.project.classes == self.classes
        assert {each.path: each.label for each in self.project.predictions() if each.label} == self.labels


TestEditing = Editing.TestCase
TestEditing.settings = settings(max_examples=40, stateful_step_count=30)

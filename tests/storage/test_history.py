"""Any sequence of edits, undos, redos and reopenings matches a plain model of it."""

import tempfile
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from fewshot_gui import FewshotError, Project

PATHS = [f"{number}.png" for number in range(5)]
CONTENT = dict(zip(PATHS, "abcdd", strict=True))
names = st.sampled_from(["a", "A", "b", "猫"])
paths = st.lists(st.sampled_from(PATHS), max_size=3)


def identical(paths):
    return {each for each in PATHS for path in paths if CONTENT[each] == CONTENT[path]}


class Editing(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.scratch = tempfile.TemporaryDirectory()
        self.file = Path(self.scratch.name, "p.fewshot")
        for path in PATHS:
            self.file.with_name(path).write_text(CONTENT[path])
        self.project = Project.create(self.file, self.file.parent, model="pixels")
        self.other = Project.open(self.file)
        self.past, self.future = [], []
        self.classes, self.answers, self.several = [], {}, False  # answers by path and class

    def teardown(self):
        self.project.close()
        self.other.close()
        self.scratch.cleanup()

    @property
    def now(self):
        return self.classes, self.answers, self.several

    def become(self, classes, answers, several=False):
        if (then := (classes, answers, several or self.several)) != self.now:
            self.past.append(self.now)
            self.future.clear()
            self.classes, self.answers, self.several = then

    def attempt(self, edit, arguments, allowed):
        if allowed:
            edit(*arguments)
        else:
            with pytest.raises(FewshotError):
                edit(*arguments)
        return allowed

    def without(self, name):
        return [each for each in self.classes if each != name]

    def dropping(self, *names):
        return {key: yes for key, yes in self.answers.items() if key[1] not in names}

    def merged(self, old, new):
        said = {path: (self.answers.get((path, old)), self.answers.get((path, new))) for path in PATHS}
        both = {(path, new): any(two) for path, two in said.items() if any(two) or None not in two}
        return self.dropping(old, new) | both

    @rule(paths=paths, name=names, yes=st.booleans())
    def answer(self, paths, name, yes):
        (self.project.label if yes else self.project.reject)(paths, name)
        replaced = identical(paths) if yes and not self.several else ()
        kept = {key: said for key, said in self.answers.items() if not (said and key[0] in replaced)}
        given = {(path, name): yes for path in identical(paths)}
        self.become(list(dict.fromkeys([*self.classes, name])), kept | given)

    @rule(paths=paths, name=st.none() | names)
    def unlabel(self, paths, name):
        if self.attempt(self.project.unlabel, (paths, name), name in (None, *self.classes)):
            gone = {(path, each) for path in identical(paths) for each in ([name] if name else self.classes)}
            self.become(self.classes, {key: yes for key, yes in self.answers.items() if key not in gone})

    @precondition(lambda self: len(self.past) > 3)
    @rule()
    def allow_several_labels(self):
        self.project.allow_several_labels()
        self.become(self.classes, self.answers, several=True)

    @rule(old=names, new=names)
    def rename(self, old, new):
        if self.attempt(
            self.project.rename_class, (old, new), old in self.classes and new not in self.without(old)
        ):
            renamed = {
                (path, new if name == old else name): yes for (path, name), yes in self.answers.items()
            }
            self.become([new if each == old else each for each in self.classes], renamed)

    @rule(old=names, new=names)
    def merge(self, old, new):
        if self.attempt(
            self.project.merge_classes, (old, new), old in self.classes and new in self.without(old)
        ):
            self.become(self.without(old), self.merged(old, new))

    @rule(name=names)
    def delete(self, name):
        if self.attempt(self.project.delete_class, (name,), name in self.classes):
            self.become(self.without(name), self.dropping(name))

    @rule(back=st.booleans())
    def travel(self, back):
        source, target = (self.past, self.future) if back else (self.future, self.past)
        assert (self.project.undo() if back else self.project.redo()) == bool(source)
        if source:
            target.append(self.now)
            self.classes, self.answers, self.several = source.pop()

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
        assert self.project.multi_label == self.several
        self.project.embed()  # which finds the identical files
        results = self.project.predictions()
        noes = zip(*results.predictions.rejections()[:2], strict=True)
        assert {(each.path, name): True for each in results for name in each.labels} | {
            (PATHS[row], self.classes[index]): False for row, index in noes
        } == self.answers


TestEditing = Editing.TestCase
TestEditing.settings = settings(max_examples=40, stateful_step_count=30)

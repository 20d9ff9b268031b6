"""The actions that put classes in order and in groups."""

from collections.abc import Sequence

from fewshot_gui.engine.calls import Call
from fewshot_gui.engine.remote import edits
from fewshot_gui.items import counted
from fewshot_gui.items.classes import groups_by_prefix, word_starts
from fewshot_gui.items.snapshot import Snapshot
from fewshot_gui.ui.dialogs.common import Dialog, ask_text
from fewshot_gui.ui.formatting import with_native_keys
from fewshot_gui.ui.state.bins import Bin, moved_by_one, sorted_by_name, sorted_by_size
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.tables import ShortTable
from fewshot_gui.ui.widgets import TextLabel, fill


def send(project: ProjectState, edit: Call[None]) -> None:
    """Send an edit, and say so if it has moved a digit to another class."""
    keys, title = project.snapshot.keyed, edit.args[0]

    def report(_: None) -> None:
        moved = any(project.snapshot.keyed.get(key) != name for key, name in keys.items())
        project.say(f"{title}. The digits follow the order; Class > Set Key fixes one." if moved else title)

    project.send(edit, report)


def move(project: ProjectState, moved: Bin, step: int) -> None:
    edit = moved_by_one(project.snapshot.classes, moved, step)
    if edit:
        send(project, edit)


def sort_by_name(project: ProjectState) -> None:
    send(project, sorted_by_name(project.snapshot.classes))


def sort_by_size(project: ProjectState) -> None:
    send(project, sorted_by_size(project.snapshot.classes, project.counts.by_class))


def group(project: ProjectState, indices: Sequence[int]) -> None:
    """Ask for the name of a group, new or old, and put these classes in it."""
    classes = [project.snapshot.classes[index] for index in indices]
    names = [class_.name for class_ in classes]

    def apply(parent: str) -> None:
        send(project, edits.arrange_classes(f"Group as {parent}", parents=dict.fromkeys(names, parent)))

    proposal = next((class_.parent for class_ in classes if class_.parent), None) or _shared_start(names)
    prompt = f"A group, new or old, for {counted(len(names), 'class', 'classes')}"
    ask_text(project.window, "Group classes", prompt, proposal, apply)


def ungroup(project: ProjectState, indices: Sequence[int]) -> None:
    names = [project.snapshot.classes[index].name for index in indices]
    send(project, edits.arrange_classes("Ungroup classes", parents=dict.fromkeys(names)))


def proposed_groups(snapshot: Snapshot) -> dict[str, list[str]]:
    """Return the groups that the names suggest, with those of their classes that are in no group yet."""
    loose = {class_.name for class_ in snapshot.classes if class_.parent is None}
    groups = groups_by_prefix([class_.name for class_ in snapshot.classes])
    found = {parent: [name for name in names if name in loose] for parent, names in groups.items()}
    parents = {class_.parent for class_ in snapshot.classes}
    return {parent: names for parent, names in found.items() if len(names) > (parent not in parents)}


def group_by_name(project: ProjectState) -> None:
    if proposed_groups(project.snapshot):
        GroupByName(project).open()
    else:
        project.say(
            with_native_keys(
                "No more names start alike. Select some classes with Ctrl+click, and press Ctrl+G."
            )
        )


class GroupByName(Dialog):
    """Lists the groups that the names suggest, each with a tick."""

    def __init__(self, project: ProjectState) -> None:
        super().__init__(project.window, "Group by name", width=620)
        self._project, self._groups = project, proposed_groups(project.snapshot)
        self.list = ShortTable("Group", "Classes", "")
        for parent, names in self._groups.items():
            self.list.add(parent, str(len(names)), ", ".join(names), tooltip=names, is_ticked=True)
        self.list.fit_columns()
        advice = (
            "A group folds, and counts and exports can be by group. Labels and predictions stay as they are."
        )
        fill(self.column, TextLabel(advice, "muted", wrap=True), self.list)
        self.add_buttons("Group", self._apply)
        self.resize(620, min(190 + 26 * len(self._groups), 560))

    def _apply(self) -> None:
        ticked = self.list.ticked(list(self._groups))
        parents = {name: parent for parent in ticked for name in self._groups[parent]}
        send(self._project, edits.arrange_classes("Group classes by name", parents=parents))


def _shared_start(names: Sequence[str]) -> str:
    """Return the whole words that all of these names start with."""
    ends = [len(names[0]), *(start - 1 for start in word_starts(names[0])[:0:-1])]
    starts = (names[0][:end] for end in ends)
    shared = (
        start
        for start in starts
        if all(name.startswith(start) and not name[len(start) :][:1].isalnum() for name in names)
    )
    return next(shared, "group")

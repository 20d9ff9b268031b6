"""Everything that can be done by a menu, a key or Preferences. The list of keys comes from here too."""

import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from PySide6.QtGui import QKeySequence

from fewshot_gui.items.classes import DIGIT_KEYS, KEYS
from fewshot_gui.ui import arranging, classes, commands, describing, finding, labelling
from fewshot_gui.ui.dialogs.about import show_about, show_keys
from fewshot_gui.ui.dialogs.class_key import KeyDialog
from fewshot_gui.ui.dialogs.common import show_problems
from fewshot_gui.ui.dialogs.export import ask_to_export, export_table
from fewshot_gui.ui.dialogs.import_ import ImportDialog
from fewshot_gui.ui.dialogs.manual import show_manual
from fewshot_gui.ui.dialogs.metadata import ask_for_metadata
from fewshot_gui.ui.dialogs.unattended import sort_unattended
from fewshot_gui.ui.formatting import shortcuts
from fewshot_gui.ui.menus import RECENT, Action, Context, Entry, Scope
from fewshot_gui.ui.objects.outlining import toggle_outlines
from fewshot_gui.ui.panels.examples import ExamplesDialog
from fewshot_gui.ui.panels.groups import GroupsPage
from fewshot_gui.ui.panels.status import toggle_pause
from fewshot_gui.ui.panels.welcome import open_folder, open_project
from fewshot_gui.ui.preferences import SETTINGS, PreferencesDialog
from fewshot_gui.ui.requirements import FINDER, SINGLE_IMAGES, without
from fewshot_gui.ui.results.shares import SharesPage
from fewshot_gui.ui.review.needs import BetterModel, EveryImage
from fewshot_gui.ui.sequences.page import SequencesPage
from fewshot_gui.ui.state.bins import Kind

_DELETE = "Delete", "Backspace"


def _selection(c: Context) -> int:
    return c.project.selection.count


def _chosen_class(c: Context) -> bool:
    return c.project.chosen_class is not None


def _chosen_bin(*kinds: Kind) -> Callable[[Context], object]:
    """Return the condition that a row of one of these kinds is chosen."""
    return lambda c: c.panels.bins.list.chosen and c.bin.kind in kinds


_class_or_tag, _class_or_group = _chosen_bin(Kind.CLASS, Kind.TAG), _chosen_bin(Kind.CLASS, Kind.GROUP)


def _rename_title(c: Context) -> str:
    return f"Rename {c.bin.kind.value if c.panels.bins.list.chosen else 'Class'}…"


def _several_classes(c: Context) -> bool:
    return len(c.project.snapshot.classes) > 1


def _class_key(key: str, *, yes: bool) -> Action:
    """Return the action of one key, for whichever class or tag has it."""

    def run(c: Context) -> None:
        name = c.project.snapshot.keyed[key]
        if c.project.snapshot.tag_named(name):
            classes.tag_selection(c.project, name)
        elif yes:
            labelling.label_selection_by_key(c.project, name)
        else:
            labelling.answer_selection(c.project, name, yes=False)

    def retitle(c: Context) -> str | None:
        snapshot = c.project.snapshot
        name = snapshot.keyed.get(key)
        if name is None:
            return None
        if snapshot.tag_named(name):
            return f"Tag as {name}" if yes else None
        if not yes:
            return f"No to {name}"
        return f"Yes or No to {name}" if snapshot.multi_label else f"As {name}"

    title = f"{'As' if yes else 'No to'} Class {key}" if key in DIGIT_KEYS else ""
    keys = (key.upper() if yes else f"Alt+{key}",)
    return Action(title, run, keys, lambda c: _selection(c) and retitle(c), retitle=retitle)


def _outside_menu_bar(*actions: Action) -> list[Action]:
    return [replace(action, in_menu_bar=False) for action in actions]


def _keys() -> Iterator[tuple[str, str]]:
    """Yield the title and the key of each action that has one, but for the keys of classes."""
    for entry in itertools.chain(*MENUS.values()):
        if (
            isinstance(entry, Action)
            and entry.keys
            and not re.fullmatch(r"(Alt\+)?[1-9]|[A-Z]", entry.keys[0])
        ):
            keys = shortcuts(entry.keys)[0].toString(QKeySequence.SequenceFormat.NativeText)
            yield entry.title.replace("&", "").rstrip("…"), keys


def _unlabel(c: Context) -> None:
    labelling.unlabel_selection(c.project)


def _show_preferences(c: Context) -> None:
    PreferencesDialog(c, SETTINGS).open()


MENUS: dict[str, Sequence[Entry]] = {
    "&File": (
        Action("&Open Folder…", lambda c: open_folder(c.app, c.window), ("Ctrl+O",), when=None),
        Action("Open &Project…", lambda c: open_project(c.app, c.window), ("Ctrl+Shift+O",), when=None),
        RECENT,
        Action("&Close Project", lambda c: c.app.close(), ("Ctrl+W",)),
        None,
        Action("&Import Labels…", lambda c: ImportDialog(c.project).open(), ("Ctrl+Shift+I",)),
        Action("Import &Metadata…", lambda c: ask_for_metadata(c.project)),
        Action("&Export…", lambda c: ask_to_export(c.project), ("Ctrl+Shift+E",)),
        Action("&Sort Unattended…", lambda c: sort_unattended(c.project), requires=SINGLE_IMAGES),
        None,
        Action("Pre&ferences…", _show_preferences, when=None),
        Action("&Quit", lambda c: c.window.close(), ("Ctrl+Q",), when=None),
        *_outside_menu_bar(
            Action("Export CSV…", lambda c: export_table(c.project, "csv"), ("Ctrl+E",)),
            Action("Record Table…", lambda c: ask_to_export(c.project, "records")),
            Action("Pause Reading", lambda c: toggle_pause(c.project), ("Ctrl+P",)),
            *(setting.action for settings in SETTINGS.values() for setting in settings),
        ),
    ),
    "&Edit": (
        Action(
            "&Undo",
            lambda c: labelling.undo(c.project),
            ("Ctrl+Z",),
            retitle=lambda c: f"Undo {c.project.snapshot.undo or ''}",
            repeats=True,
        ),
        Action(
            "&Redo",
            lambda c: labelling.undo(c.project, redo=True),
            ("Ctrl+Shift+Z", "Ctrl+Y"),
            retitle=lambda c: f"Redo {c.project.snapshot.redo or ''}",
            repeats=True,
        ),
        None,
        Action("&Paste as Example…", commands.paste, ("Ctrl+V",)),
    ),
    "&Label": (
        Action(
            "&Confirm Prediction",
            lambda c: labelling.confirm_selection(c.project),
            ("Return", "Enter"),
            _selection,
            Scope.IMAGES,
        ),
        Action("Not &This Class", lambda c: labelling.reject_selection(c.project), ("Alt+0",), _selection),
        Action(
            "Label by &Name…", lambda c: labelling.label_selection_by_name(c.project), ("Ctrl+L",), _selection
        ),
        Action("&Remove Label", _unlabel, _DELETE, _selection, Scope.IMAGES, requires=without(FINDER)),
        Action("Delete Box", commands.delete_boxes, _DELETE, _selection, Scope.IMAGES, requires=FINDER),
        Action("Unlabel Object", _unlabel, ("Shift+Delete",), _selection, Scope.IMAGES, requires=FINDER),
        Action("Mark Image as Done", commands.mark_done, ("Ctrl+D",), requires=FINDER),
        Action(
            "Outline Objects",
            lambda c: toggle_outlines(c.project),
            checked=lambda c: c.project.snapshot.is_outlining,
            requires=FINDER,
        ),
        Action("Ta&g…", lambda c: classes.tag_selection(c.project), ("Ctrl+T",), _selection),
        Action("Draw a &Box", commands.draw_box, ("Ctrl+B",), _selection),
        None,
        Action("Find &Similar", lambda c: finding.find_similar(c.project), ("Ctrl+J",), _selection),
        Action("Show in &Folder", lambda c: finding.show_in_folder(c.project), ("Ctrl+Shift+R",), _selection),
        None,
        *_outside_menu_bar(
            *(_class_key(key, yes=True) for key in KEYS),
            *(_class_key(key, yes=False) for key in DIGIT_KEYS),  # Alt with a letter opens a menu
        ),
    ),
    "&Class": (
        Action("&New Class…", lambda c: classes.new_class(c.project), ("Ctrl+N",)),
        Action(
            "&Add Examples from Files…",
            lambda c: labelling.add_from_files(c.project, c.project.chosen_class),
            ("Ctrl+Shift+A",),
        ),
        Action("&Start from a Project's Classes…", lambda c: classes.start_from_project(c.project)),
        None,
        Action(
            "&Rename Class…",
            lambda c: classes.rename(c.project, c.bin),
            ("F2",),
            _chosen_bin(*Kind),
            retitle=_rename_title,
        ),
        Action("Set &Key…", lambda c: KeyDialog(c.project, c.bin.name).open(), when=_class_or_tag),
        Action(
            "&Private",
            lambda c: classes.toggle_private(c.project, c.class_or_tag),
            when=_class_or_tag,
            checked=lambda c: c.class_or_tag.is_private,
        ),
        *_outside_menu_bar(
            Action(
                "&Examples…", lambda c: ExamplesDialog(c.project, c.chosen.name).open(), when=_chosen_class
            ),
            Action("Descri&be…", lambda c: describing.describe(c.project, c.chosen), when=_chosen_class),
            Action(
                "Change C&olour…", lambda c: classes.recolour(c.project, c.class_or_tag), when=_class_or_tag
            ),
        ),
        Action("&Merge Into…", lambda c: classes.merge(c.project, c.class_or_tag), when=_class_or_tag),
        Action(
            "&Delete Class",
            lambda c: classes.delete(c.project, c.class_or_tag),
            ("Delete",),
            _class_or_tag,
            Scope.CLASSES,
            lambda c: "Delete Tag" if _chosen_bin(Kind.TAG)(c) else "Delete Class",
        ),
        None,
        Action(
            "&Group Classes…",
            lambda c: arranging.group(c.project, c.panels.bins.list.selected_classes),
            ("Ctrl+G",),
            _class_or_group,
        ),
        *_outside_menu_bar(
            Action("Group b&y Name…", lambda c: arranging.group_by_name(c.project), when=_several_classes),
            Action(
                "&Ungroup",
                lambda c: arranging.ungroup(c.project, c.panels.bins.list.selected_classes),
                ("Ctrl+Shift+G",),
                lambda c: _class_or_group(c) and c.project.snapshot.classes[c.bin.classes[0]].parent,
            ),
            Action("Mo&ve Up", partial(commands.move_bin, -1), ("Ctrl+Up",), _class_or_group, Scope.CLASSES),
            Action(
                "Move Do&wn", partial(commands.move_bin, 1), ("Ctrl+Down",), _class_or_group, Scope.CLASSES
            ),
            Action("Sor&t by Name", lambda c: arranging.sort_by_name(c.project), when=_several_classes),
            Action("Sort by Si&ze", lambda c: arranging.sort_by_size(c.project), when=_several_classes),
        ),
    ),
    "&View": (
        Action(
            "&Full Size", lambda c: c.project.full_size_wanted.emit(), ("Space",), _selection, Scope.IMAGES
        ),
        Action("&Heat Map", lambda c: c.panels.inspector.heat.switch.toggle(), ("Ctrl+K",)),
        Action(
            "&Enhance Contrast",
            commands.toggle_contrast,
            ("Ctrl+Shift+C",),
            checked=lambda c: c.app.settings.now.enhanced,
        ),
        Action(
            "True Si&ze",
            lambda c: c.project.true_size.toggle(),
            ("Ctrl+U",),
            checked=lambda c: c.project.true_size.wanted,
        ),
        Action("&Larger Tiles", lambda c: c.app.settings.resize_tiles(1), ("Ctrl++", "Ctrl+=")),
        Action("&Smaller Tiles", lambda c: c.app.settings.resize_tiles(-1), ("Ctrl+-",)),
        None,
        Action("Filter by &Metadata…", lambda c: c.panels.choose_column(), ("Ctrl+Shift+M",)),
        Action(
            "Search by &Words…",
            lambda c: describing.with_words(c.project, partial(c.panels.focus_filter, search=True)),
            ("Ctrl+Shift+F",),
        ),
        *_outside_menu_bar(
            Action("Search by File Name", lambda c: c.panels.focus_filter(), ("Ctrl+F",)),
            Action("Re-sort", lambda c: c.project.order.refresh(), ("F5",)),
            Action("Show All Images", lambda c: c.project.order.show_all(), ("Ctrl+0",)),
            Action("Files That Were Not Read…", lambda c: show_problems(c.project)),
            Action("Go to the Classes", lambda c: c.panels.bins.setFocus(), ("Ctrl+1",)),
            Action("Go to the Images", lambda c: c.panels.focus_images(), ("Ctrl+2",)),
            Action("Next Place", lambda c: c.panels.places.next_place(), ("Ctrl+Tab",)),
            Action("Next Section", lambda c: c.panels.places.next_section(), ("Ctrl+PgDown",)),
            Action("Show Groups", lambda c: c.panels.show_view(GroupsPage)),
            Action("Show Results", lambda c: c.panels.show_place("Results")),
            Action("Estimate Shares", lambda c: c.panels.show_view(SharesPage)),
            Action("Review Sequences", lambda c: c.panels.show_view(SequencesPage)),
            Action("Go to Check", lambda c: c.panels.show_place("Check")),
            Action("Improve the Model", lambda c: c.project.check_wanted.emit(BetterModel), ("Ctrl+R",)),
            Action("See Every Image", lambda c: c.project.check_wanted.emit(EveryImage), ("Ctrl+Shift+V",)),
            Action("Confirm Page", commands.confirm_page, ("Shift+Return", "Shift+Enter")),
        ),
    ),
    "&Help": (
        Action("&Manual", lambda c: show_manual(c.window), when=None),
        Action("&Keys", lambda c: show_keys(c.window, _keys()), ("F1",), when=None),
        Action("Copy &Diagnostics", commands.copy_diagnostics, when=None),
        Action("&About Fewshot", lambda c: show_about(c.window), when=None),
    ),
}

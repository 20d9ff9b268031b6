"""Everything that the menus offer. Menus, shortcuts and the list of keys all come from this table."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from PySide6.QtGui import QKeySequence

from fewshot_gui.items.classes import DIGIT_KEYS, KEYS
from fewshot_gui.ui import arranging, classes, commands, describing, finding, labelling, tagging
from fewshot_gui.ui.dialogs.about import show_about
from fewshot_gui.ui.dialogs.cache import CacheDialog
from fewshot_gui.ui.dialogs.class_key import KeyDialog
from fewshot_gui.ui.dialogs.colleagues import ask_for_name
from fewshot_gui.ui.dialogs.compare import CompareDialog
from fewshot_gui.ui.dialogs.display import DisplayDialog
from fewshot_gui.ui.dialogs.export import ExportDialog
from fewshot_gui.ui.dialogs.features import ask_pixel_size, choose_features
from fewshot_gui.ui.dialogs.file_list import show_problems
from fewshot_gui.ui.dialogs.framing import FramingDialog
from fewshot_gui.ui.dialogs.import_ import ImportDialog
from fewshot_gui.ui.dialogs.keys import show_keys
from fewshot_gui.ui.dialogs.metadata import MetadataDialog
from fewshot_gui.ui.dialogs.model import ModelDialog
from fewshot_gui.ui.dialogs.study import ask_for_study
from fewshot_gui.ui.menus import RECENT, Action, Context, Entry, Scope
from fewshot_gui.ui.object_actions import OBJECT_ACTIONS, has_objects
from fewshot_gui.ui.panels.examples import ExamplesDialog
from fewshot_gui.ui.panels.problem_banner import relink
from fewshot_gui.ui.panels.status import toggle_pause
from fewshot_gui.ui.panels.welcome import open_folder, open_project
from fewshot_gui.ui.plots.shares import SharesPage
from fewshot_gui.ui.review.audit import audit
from fewshot_gui.ui.review.to_review import ToReview
from fewshot_gui.ui.review.verify import Verify
from fewshot_gui.ui.sequences.page import SequencesPage
from fewshot_gui.ui.sequences.settings import open_settings
from fewshot_gui.ui.shortcuts import shortcuts
from fewshot_gui.ui.state.bins import Kind
from fewshot_gui.ui.state.settings import THEMES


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
        if c.project.snapshot.tag_named(name := c.project.snapshot.keyed[key]):
            tagging.tag_selection(c.project, name)
        elif yes:
            labelling.label_selection_by_key(c.project, name)
        else:
            labelling.answer_selection(c.project, name, yes=False)

    def retitle(c: Context) -> str | None:
        snapshot = c.project.snapshot
        if (name := snapshot.keyed.get(key)) and snapshot.tag_named(name):
            return f"Tag as {name}" if yes else None
        verb = "No to" if not yes else "Yes or No to" if snapshot.multi_label else "As"
        return name and f"{verb} {name}"

    title = f"{'As' if yes else 'No to'} Class {key}" if key in DIGIT_KEYS else ""
    keys = (key.upper() if yes else f"Alt+{key}",)
    return Action(title, run, keys, lambda c: _selection(c) and retitle(c), retitle=retitle)


def _theme(name: str) -> Action:
    return Action(
        f"{name.capitalize()} Theme",
        lambda c: c.app.settings.update(theme=name),
        when=None,
        checked=lambda c: c.app.settings.now.theme == name,
    )


def _keys() -> Iterator[tuple[str, str]]:
    for entries in MENUS.values():
        for each in entries:
            if (
                isinstance(each, Action)
                and each.keys
                and not re.fullmatch(r"(Alt\+)?[1-9]|[A-Z]", each.keys[0])
            ):
                keys = shortcuts(each.keys)[0].toString(QKeySequence.SequenceFormat.NativeText)
                yield each.title.replace("&", "").rstrip("…"), keys


MENUS: dict[str, Sequence[Entry]] = {
    "&File": (
        Action("&Open Folder…", lambda c: open_folder(c.app, c.window), ("Ctrl+O",), when=None),
        Action("Open &Project…", lambda c: open_project(c.app, c.window), ("Ctrl+Shift+O",), when=None),
        RECENT,
        Action("&Close Project", lambda c: c.app.close(), ("Ctrl+W",)),
        None,
        Action("&Import Labels…", lambda c: ImportDialog(c.project).open(), ("Ctrl+Shift+I",)),
        Action("Import &Metadata…", lambda c: MetadataDialog(c.project).open()),
        Action("Export CS&V…", commands.export_csv, ("Ctrl+E",)),
        Action("&Export…", lambda c: ExportDialog(c.project).open(), ("Ctrl+Shift+E",)),
        Action(
            "Record &Table…",
            lambda c: ExportDialog(c.project, "records").open(),
            retitle=lambda c: "Record Table…" if c.project.snapshot.sequences else None,
        ),
        Action(
            "&Study Details…",
            lambda c: ask_for_study(c.project),
            retitle=lambda c: "Study Details…" if c.project.snapshot.sequences else None,
        ),
        None,
        Action(
            "Show in &Folder",
            lambda c: finding.show_in_folder(c.project),
            ("Ctrl+Shift+R",),
            _selection,
            on_images=True,
        ),
        Action("Re&link Folder…", lambda c: relink(c.project)),
        Action("Your &Name…", lambda c: ask_for_name(c.project)),
        Action("C&ache…", lambda c: CacheDialog(c.window).open(), when=None),
        None,
        Action("&Quit", lambda c: c.window.close(), ("Ctrl+Q",), when=None),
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
        Action("Confirm &Page", commands.confirm_page, ("Shift+Return", "Shift+Enter")),
        Action(
            "Label by &Name…", lambda c: labelling.label_selection_by_name(c.project), ("Ctrl+L",), _selection
        ),
        Action(
            "&Remove Label",
            lambda c: labelling.unlabel_selection(c.project),
            ("Delete", "Backspace"),
            lambda c: _selection(c) and not has_objects(c),
            Scope.IMAGES,
            retitle=lambda c: None if has_objects(c) else "Remove Label",
        ),
        Action("Ta&g…", lambda c: tagging.tag_selection(c.project), ("Ctrl+T",), _selection),
        Action("Draw a &Box", commands.draw_box, ("Ctrl+B",), _selection),
        *OBJECT_ACTIONS,
        None,
        *(_class_key(key, yes=True) for key in KEYS),
        *(_class_key(key, yes=False) for key in DIGIT_KEYS),  # Alt with a letter opens a menu
        None,
        Action(
            "Allow &Several Labels…",
            lambda c: classes.allow_several_labels(c.project),
            when=lambda c: not c.project.snapshot.multi_label,
        ),
        Action("Re&view Suggestions", lambda c: c.panels.show_view(ToReview), ("Ctrl+R",)),
        Action("Verif&y by the Page", lambda c: c.panels.show_view(Verify), ("Ctrl+Shift+V",)),
        Action("&Flip Page", commands.flip_page, ("Ctrl+I",)),
        Action(
            "Review Se&quences",
            lambda c: c.panels.show_view(SequencesPage),
            retitle=lambda c: "Review Sequences" if c.project.snapshot.sequences else None,
        ),
        Action("A&udit…", lambda c: audit(c.project)),
        Action("&Estimate Shares", lambda c: c.panels.show_view(SharesPage)),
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
        Action("&Examples…", lambda c: ExamplesDialog(c.project, c.chosen.name).open(), when=_chosen_class),
        Action(
            "&Rename Class…",
            lambda c: classes.rename(c.project, c.bin),
            ("F2",),
            _chosen_bin(*Kind),
            retitle=_rename_title,
        ),
        Action("Descri&be…", lambda c: describing.describe(c.project, c.chosen), when=_chosen_class),
        Action("Change C&olour…", lambda c: classes.recolour(c.project, c.class_or_tag), when=_class_or_tag),
        Action("Set &Key…", lambda c: KeyDialog(c.project, c.bin.name).open(), when=_class_or_tag),
        Action(
            "&Private",
            lambda c: classes.toggle_private(c.project, c.class_or_tag),
            when=_class_or_tag,
            checked=lambda c: c.class_or_tag.is_private,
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
        Action("Group b&y Name…", lambda c: arranging.group_by_name(c.project), when=_several_classes),
        Action(
            "&Ungroup",
            lambda c: arranging.ungroup(c.project, c.panels.bins.list.selected_classes),
            ("Ctrl+Shift+G",),
            lambda c: _class_or_group(c) and c.project.snapshot.classes[c.bin.classes[0]].parent,
        ),
        *(
            Action(title, partial(commands.move_bin, step), (keys,), _class_or_group, Scope.CLASSES)
            for title, keys, step in (("Mo&ve Up", "Ctrl+Up", -1), ("Move Do&wn", "Ctrl+Down", 1))
        ),
        Action("Sor&t by Name", lambda c: arranging.sort_by_name(c.project), when=_several_classes),
        Action("Sort by Si&ze", lambda c: arranging.sort_by_size(c.project), when=_several_classes),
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
        Action("Size of a Pi&xel…", lambda c: ask_pixel_size(c.project)),
        Action("&Larger Tiles", lambda c: c.app.settings.resize_tiles(1), ("Ctrl++", "Ctrl+=")),
        Action("&Smaller Tiles", lambda c: c.app.settings.resize_tiles(-1), ("Ctrl+-",)),
        None,
        Action("&Re-sort", lambda c: c.project.order.refresh(), ("F5",)),
        Action("Show &All Images", lambda c: c.project.order.show_all(), ("Ctrl+0",)),
        Action("Files That Were &Not Read…", lambda c: show_problems(c.project)),
        None,
        Action("Go to the &Classes", lambda c: c.panels.bins.setFocus(), ("Ctrl+1",)),
        Action("Go to the &Images", lambda c: c.panels.focus_images(), ("Ctrl+2",)),
        Action("Search by File Name", lambda c: c.panels.focus_filter(), ("Ctrl+F",)),
        Action("Filter by &Metadata…", lambda c: c.panels.choose_column(), ("Ctrl+Shift+M",)),
        Action(
            "Find Similar", lambda c: finding.find_similar(c.project), ("Ctrl+J",), _selection, on_images=True
        ),
        Action(
            "Search by &Words…",
            lambda c: describing.with_words(c.project, partial(c.panels.focus_filter, search=True)),
            ("Ctrl+Shift+F",),
        ),
        Action("Next Ta&b", lambda c: c.panels.next_tab(), ("Ctrl+Tab",)),
        None,
        *map(_theme, THEMES),
    ),
    "&Model": (
        Action("&Choose Model…", lambda c: ModelDialog(c.project).open()),
        Action("&Region and Tiles…", partial(commands.open_on_sample, FramingDialog)),
        Action("Channels and &Intensity…", partial(commands.open_on_sample, DisplayDialog)),
        Action(
            "Camera &Traps…",
            lambda c: open_settings(c.project),
            when=lambda c: not c.project.snapshot.kind.has_boxes,
        ),
        Action("Size and Other &Features…", lambda c: choose_features(c.project)),
        Action("&Adapt to This Folder…", lambda c: c.panels.adapting.offer()),
        Action("Remo&ve Adaptation", commands.remove_adaptation, when=lambda c: c.project.snapshot.adapted),
        Action("Compare &Methods…", lambda c: CompareDialog(c.project).open()),
        Action(
            "&Pause Reading",
            lambda c: toggle_pause(c.project),
            ("Ctrl+P",),
            retitle=lambda c: "Resume Reading" if c.project.snapshot.reading.paused else "Pause Reading",
        ),
    ),
    "&Help": (
        Action("&Keys", lambda c: show_keys(c.window, _keys()), ("F1",), when=None),
        Action("Copy &Diagnostics", commands.copy_diagnostics, when=None),
        Action("&About Fewshot", lambda c: show_about(c.window), when=None),
    ),
}

"""Everything that the menus offer. Menus, shortcuts and the list of keys all come from this table."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from PySide6.QtGui import QGuiApplication, QKeySequence

from fewshot_gui.engine import edits
from fewshot_gui.ui import classes, describing, labelling
from fewshot_gui.ui.dialogs.cache import manage_cache
from fewshot_gui.ui.dialogs.common import choose_destination
from fewshot_gui.ui.dialogs.compare import compare_methods
from fewshot_gui.ui.dialogs.display import choose_display
from fewshot_gui.ui.dialogs.examples import show_examples
from fewshot_gui.ui.dialogs.export import choose_export
from fewshot_gui.ui.dialogs.framing import choose_framing
from fewshot_gui.ui.dialogs.import_ import choose_import
from fewshot_gui.ui.dialogs.job import run_job
from fewshot_gui.ui.dialogs.keys import show_keys
from fewshot_gui.ui.dialogs.model import choose_model
from fewshot_gui.ui.dialogs.problems import show_problems
from fewshot_gui.ui.loop.audit import audit
from fewshot_gui.ui.loop.to_review import ToReview
from fewshot_gui.ui.menus import RECENT, Action, Context, Entry, Scope
from fewshot_gui.ui.painting import KEYED_CLASSES
from fewshot_gui.ui.panels.obstacle import relink
from fewshot_gui.ui.panels.status import toggle_pause
from fewshot_gui.ui.panels.welcome import open_folder, open_project
from fewshot_gui.ui.state.settings import THEMES


def _selection(c: Context) -> int:
    return c.live.selection.count


def _chosen_class(c: Context) -> bool:
    return c.live.chosen_class is not None


def _export_csv(c: Context) -> None:
    live = c.live

    def export(file: Path) -> None:
        request = edits.export(file, "csv", overwrite=True)  # the file dialog has asked
        run_job(live, c.window, "Exporting", request, lambda _: live.say(f"Exported {file}"))

    folder = live.snapshot.folder
    choose_destination(c.window, "Export CSV", folder.parent / f"{folder.name}.csv", export)


def _paste(c: Context) -> None:
    if haul := labelling.take(c.live, QGuiApplication.clipboard().mimeData()):
        labelling.add_to_some_class(c.live, c.window, haul)


def _class_key(index: int) -> Action:
    return Action(
        f"As Class {index + 1}",
        lambda c: labelling.label_selection_by_key(c.live, index),
        (str(index + 1),),
        when=lambda c: _selection(c) and index < len(c.live.snapshot.bins),
        retitle=lambda c: _titled(c, "Yes or No to" if c.live.snapshot.multi_label else "As", index),
    )


def _no_key(index: int) -> Action:
    return Action(
        f"No to Class {index + 1}",
        lambda c: labelling.answer_selection(c.live, c.live.snapshot.bins[index].name, yes=False),
        (f"Alt+{index + 1}",),
        when=lambda c: _selection(c) and c.live.snapshot.multi_label and index < len(c.live.snapshot.bins),
        retitle=lambda c: _titled(c, "No to", index) if c.live.snapshot.multi_label else None,
    )


def _titled(c: Context, verb: str, index: int) -> str | None:
    return f"{verb} {bins[index].name}" if index < len(bins := c.live.snapshot.bins) else None


def _box_in_sight(c: Context) -> None:
    if c.bench.viewer.isVisible():
        c.bench.viewer.box_what_is_in_sight()
    else:
        c.bench.viewer.toggle()
        c.live.say("Drag a box around the subject, or zoom in on it and press Ctrl+B.")


def _confirm_page(c: Context) -> None:
    if (page := c.bench.view(ToReview)).isVisible() and not c.bench.viewer.isVisible():
        page.confirm_page()
    else:
        c.live.say("A whole page is confirmed in To review, while all of it is in sight.")


def _remove_adaptation(c: Context) -> None:
    c.live.send(edits.remove_adaptation(), lambda _: c.live.say("Removed the adaptation (Undo restores it)"))


def _theme(name: str) -> Action:
    return Action(
        f"{name.capitalize()} Theme",
        lambda c: c.desk.settings.update(theme=name),
        when=None,
        checked=lambda c: c.desk.settings.now.theme == name,
    )


def _keys() -> Iterator[tuple[str, str]]:
    for entries in MENUS.values():
        for each in entries:
            if isinstance(each, Action) and each.keys and not each.keys[0].removeprefix("Alt+").isdigit():
                keys = QKeySequence(each.keys[0]).toString(QKeySequence.SequenceFormat.NativeText)
                yield each.title.replace("&", "").rstrip("…"), keys


MENUS: dict[str, Sequence[Entry]] = {
    "&File": (
        Action("&Open Folder…", lambda c: open_folder(c.desk, c.window), ("Ctrl+O",), when=None),
        Action("Open &Project…", lambda c: open_project(c.desk, c.window), ("Ctrl+Shift+O",), when=None),
        RECENT,
        Action("&Close Project", lambda c: c.desk.close(), ("Ctrl+W",)),
        None,
        Action("&Import Labels…", lambda c: choose_import(c.live, c.window), ("Ctrl+Shift+I",)),
        Action("Export CS&V…", _export_csv, ("Ctrl+E",)),
        Action("&Export…", lambda c: choose_export(c.live, c.window), ("Ctrl+Shift+E",)),
        None,
        Action("Re&link Folder…", lambda c: relink(c.live, c.window)),
        Action("C&ache…", lambda c: manage_cache(c.window), when=None),
        None,
        Action("&Quit", lambda c: c.window.close(), ("Ctrl+Q",), when=None),
    ),
    "&Edit": (
        Action(
            "&Undo",
            lambda c: labelling.undo(c.live),
            ("Ctrl+Z",),
            retitle=lambda c: f"Undo {c.live.snapshot.undo or ''}",
            repeats=True,
        ),
        Action(
            "&Redo",
            lambda c: labelling.redo(c.live),
            ("Ctrl+Shift+Z", "Ctrl+Y"),
            retitle=lambda c: f"Redo {c.live.snapshot.redo or ''}",
            repeats=True,
        ),
        None,
        Action("&Paste as Example…", _paste, ("Ctrl+V",)),
    ),
    "&Label": (
        Action(
            "&Confirm Prediction",
            lambda c: labelling.confirm_selection(c.live),
            ("Return", "Enter"),
            _selection,
            Scope.IMAGES,
        ),
        Action("Confirm &Page", _confirm_page, ("Shift+Return", "Shift+Enter")),
        Action(
            "Label by &Name…",
            lambda c: labelling.label_selection_by_name(c.live, c.window),
            ("Ctrl+L",),
            _selection,
        ),
        Action(
            "&Remove Label",
            lambda c: labelling.unlabel_selection(c.live, c.window),
            ("Delete", "Backspace"),
            _selection,
            Scope.IMAGES,
        ),
        Action("Draw a &Box", _box_in_sight, ("Ctrl+B",), _selection),
        None,
        *map(_class_key, range(KEYED_CLASSES)),
        *map(_no_key, range(KEYED_CLASSES)),
        None,
        Action(
            "Allow &Several Labels…",
            lambda c: classes.allow_several_labels(c.live, c.window),
            when=lambda c: not c.live.snapshot.multi_label,
        ),
        Action("Re&view Suggestions", lambda c: c.bench.show_view(ToReview), ("Ctrl+R",)),
        Action("A&udit…", lambda c: audit(c.live, c.window)),
    ),
    "&Class": (
        Action("&New Class…", lambda c: classes.new_class(c.live, c.window), ("Ctrl+N",)),
        Action(
            "&Add Examples from Files…",
            lambda c: labelling.add_from_files(c.live, c.window, c.live.chosen_class),
            ("Ctrl+Shift+A",),
        ),
        Action("&Start from a Project's Classes…", lambda c: classes.start_from_project(c.live, c.window)),
        None,
        Action("&Examples…", lambda c: show_examples(c.live, c.window, c.chosen), when=_chosen_class),
        Action(
            "&Rename Class…", lambda c: classes.rename(c.live, c.window, c.chosen), ("F2",), _chosen_class
        ),
        Action("Descri&be…", lambda c: describing.describe(c.live, c.window, c.chosen), when=_chosen_class),
        Action("Change C&olour…", lambda c: classes.recolour(c.live, c.window, c.chosen), when=_chosen_class),
        Action("&Merge Into…", lambda c: classes.merge(c.live, c.window, c.chosen), when=_chosen_class),
        Action(
            "&Delete Class",
            lambda c: classes.delete(c.live, c.window, c.chosen),
            ("Delete",),
            _chosen_class,
            Scope.CLASSES,
        ),
    ),
    "&View": (
        Action("&Full Size", lambda c: c.live.full_size_wanted.emit(), ("Space",), _selection, Scope.IMAGES),
        Action("&Heat Map", lambda c: c.bench.inspector.heat.switch.toggle(), ("Ctrl+K",)),
        Action("&Larger Tiles", lambda c: c.desk.settings.resize_tiles(1), ("Ctrl++", "Ctrl+=")),
        Action("&Smaller Tiles", lambda c: c.desk.settings.resize_tiles(-1), ("Ctrl+-",)),
        None,
        Action("&Re-sort", lambda c: c.live.order.refresh(), ("F5",)),
        Action("Show &All Images", lambda c: c.live.order.show_all(), ("Ctrl+0",)),
        Action("Files That Were &Not Read…", lambda c: show_problems(c.live, c.window)),
        None,
        Action("Go to the &Classes", lambda c: c.bench.bins.setFocus(), ("Ctrl+1",)),
        Action("Go to the &Images", lambda c: c.bench.focus_images(), ("Ctrl+2",)),
        Action("Go to the Fil&ters", lambda c: c.bench.focus_filters(), ("Ctrl+F",)),
        Action(
            "Search by &Words…",
            lambda c: describing.with_words(c.live, c.window, c.bench.focus_search),
            ("Ctrl+Shift+F",),
        ),
        Action("Next Ta&b", lambda c: c.bench.turn_page(), ("Ctrl+Tab",)),
        None,
        *map(_theme, THEMES),
    ),
    "&Model": (
        Action("&Choose Model…", lambda c: choose_model(c.live, c.window)),
        Action("&Region and Tiles…", lambda c: choose_framing(c.live, c.window)),
        Action("Channels and &Intensity…", lambda c: choose_display(c.live, c.window)),
        Action("&Adapt to This Folder…", lambda c: c.bench.adapting.offer()),
        Action("Remo&ve Adaptation", _remove_adaptation, when=lambda c: c.live.snapshot.adapted),
        Action("Compare &Methods…", lambda c: compare_methods(c.live, c.window)),
        Action(
            "&Pause Reading",
            lambda c: toggle_pause(c.live),
            ("Ctrl+P",),
            retitle=lambda c: "Resume Reading" if c.live.snapshot.reading.paused else "Pause Reading",
        ),
    ),
    "&Help": (Action("&Keys", lambda c: show_keys(c.window, _keys()), ("F1",), when=None),),
}

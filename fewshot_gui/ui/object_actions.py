"""The menu entries for objects."""

from fewshot_gui.engine import edits
from fewshot_gui.ui import labelling
from fewshot_gui.ui.dialogs.common import ask_to
from fewshot_gui.ui.formatting import count
from fewshot_gui.ui.menus import Action, Context, Scope
from fewshot_gui.ui.objects.images import ImagesPage


def has_objects(c: Context) -> bool:
    return c.project.snapshot.kind.has_boxes


def _start(c: Context) -> None:
    project, row = c.project, c.project.selection.current
    path = "" if row is None else project.snapshot.listing.file(row)

    def start() -> None:
        project.send(edits.start_finding_objects(), lambda _: project.image_wanted.emit(path))

    if any(class_.examples for class_ in project.snapshot.classes):
        consequence = (
            "You will box a few objects, and the rest are found, sorted and counted. "
            "The labels of whole images are set aside, and Undo brings them back."
        )
        ask_to(project.window, "Find objects?", consequence, "Find objects", start)
    else:
        start()


def _delete(c: Context) -> None:
    if labelling.screen_is_steady(c.project):
        paths = labelling.paths_at(c.project, c.project.selection.rows)
        said = f"Deleted {count(len(paths), 'box', 'boxes')}, as background"
        c.project.step_wanted.emit(1)
        c.project.send(edits.delete_objects(paths), lambda _: c.project.say(said))


def _mark_done(c: Context) -> None:
    page = c.panels.view(ImagesPage)
    if page.isVisible() and not c.panels.viewer.isVisible():
        page.toggle_done()
    else:
        c.project.say("An image is marked as done in the Images tab, while all of it is in sight.")


def _for_objects(action: Action, *, selected: bool = True) -> Action:
    """Return an action that only a project of objects shows."""
    return Action(
        action.title,
        action.run,
        action.keys,
        lambda c: has_objects(c) and (c.project.selection.count or not selected),
        action.scope,
        retitle=lambda c: action.title.replace("&", "") if has_objects(c) else None,
    )


OBJECT_ACTIONS = (
    Action(
        "&Find Objects…",
        _start,
        when=lambda c: not has_objects(c) and c.project.snapshot.sequences is None,
    ),
    _for_objects(Action("Delete Box", _delete, ("Delete", "Backspace"), scope=Scope.IMAGES)),
    _for_objects(
        Action(
            "Unlabel Object",
            lambda c: labelling.unlabel_selection(c.project),
            ("Shift+Delete",),
            scope=Scope.IMAGES,
        )
    ),
    _for_objects(Action("Mark Image as Done", _mark_done, ("Ctrl+D",)), selected=False),
)

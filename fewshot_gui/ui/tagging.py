"""The actions that put tags on images, and take them off."""

from collections.abc import Collection
from functools import partial

from fewshot_gui.engine.remote import edits
from fewshot_gui.ui.dialogs.class_picker import TagPicker
from fewshot_gui.ui.drops import DropContents
from fewshot_gui.ui.formatting import count_items
from fewshot_gui.ui.labelling import paths_at, screen_is_steady
from fewshot_gui.ui.state.project import ProjectState


def tag_selection(project: ProjectState, name: str | None = None) -> None:
    """Tag the selected images, or take the tag off if all have it. Without a name, ask for one."""
    if screen_is_steady(project):
        toggle = partial(_toggle, project, paths_at(project, project.selection.rows))
        if name is None:
            TagPicker(
                project, f"Tag {count_items(project.snapshot, project.selection.count)} as", toggle
            ).open()
        else:
            toggle(name)


def tag_dropped(project: ProjectState, dropped: DropContents, name: str) -> None:
    if dropped.folders:
        project.warn("A folder cannot be tagged. Filter by it, select its images, and drag those.")
    elif dropped.images:
        said = f"Tagged {count_items(project.snapshot, len(dropped.images))} as {name}"
        project.send(edits.tag(dropped.images, name), lambda _: project.say(said))


def _toggle(project: ProjectState, paths: Collection[str], name: str) -> None:
    images = count_items(project.snapshot, len(paths))
    project.send(
        edits.toggle_tag(paths, name),
        lambda has: project.say(f"Tagged {images} as {name}" if has else f"Took {name} off {images}"),
    )

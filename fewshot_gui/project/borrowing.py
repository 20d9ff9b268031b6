"""Starting from another project's classes and examples."""

from contextlib import suppress

from fewshot_gui.errors import FewshotError
from fewshot_gui.project.catalog import Catalog
from fewshot_gui.project.choice import check_size
from fewshot_gui.project.copies import reduced
from fewshot_gui.project.draft import Draft
from fewshot_gui.project.snapshot import Picture
from fewshot_gui.project.targets import Targets
from fewshot_gui.project.workspace import Workspace


def borrow(draft: Draft, catalog: Catalog, other: Workspace) -> None:
    """The labels that this project has already stay."""
    other.refresh()
    theirs, file = other.store.state, other.store.database.file
    if not draft.state.classes:
        check_size(theirs.framing, len(catalog))
        for key in ("model", "method"):
            draft.set(key, theirs.setting(key))
        alike = theirs.multi_label or (
            not draft.multi_label and theirs.framing.tiled >= draft.state.framing.tiled
        )
        draft.set("unknown_above", theirs.setting("unknown_above") if alike else None)  # the scales differ
        if theirs.multi_label or theirs.framing.setting():
            draft.set("framing", theirs.framing.setting())
        adapters = theirs.setting("adapters")
        draft.set_adapters(adapters and other.store.adapters(adapters))
    if theirs.multi_label:
        if draft.state.classes and not draft.multi_label:
            raise FewshotError(f"{file} gives an image several labels. Allow that in this project first.")
        draft.allow_several_labels()
    classes = {each.id: draft.ensure_class(*each[1:]) for each in theirs.ordered_classes()}

    targets, copied = Targets(draft.state, catalog), 0
    for image, (labels, example) in sorted(
        other.intake.marks.examples.items(), key=lambda each: each[1][0][0].serial
    ):
        if data := _small_copy(other, image, example.path):
            copied += 1
            (target,) = targets.resolve(Picture(example.path, data))
            ours = draft.image(*target)
            for label in labels:
                if not draft.replaced_by(ours, classes[label.class_id]):
                    draft.label(ours, classes[label.class_id], label.status, label.boxes())
    if not copied and not (classes and other.model.reads_words):
        raise FewshotError(f"{file} has no examples. Label a few of its images first.")


def _small_copy(workspace: Workspace, image: int, path: str) -> bytes | None:
    """The stored copy may be from before there were tiles, and too small for them."""
    state = workspace.store.state
    if image in state.copies and not state.framing.setting():
        return workspace.store.copy(image)
    with suppress(FewshotError):
        return reduced(workspace.content(path), workspace.model)
    return None

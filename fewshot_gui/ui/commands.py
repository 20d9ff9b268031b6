"""What those menu entries do that take more than one call. `actions.py` has the table of entries."""

import numpy as np
from PySide6.QtGui import QGuiApplication

from fewshot_gui.engine.remote import edits
from fewshot_gui.items import Status, counted
from fewshot_gui.ui import arranging, labelling
from fewshot_gui.ui.dialogs import about
from fewshot_gui.ui.dialogs.display import DisplayDialog
from fewshot_gui.ui.dialogs.framing import FramingDialog
from fewshot_gui.ui.drops import unpack
from fewshot_gui.ui.formatting import with_native_keys
from fewshot_gui.ui.menus import Context
from fewshot_gui.ui.objects.images import ImagesPage
from fewshot_gui.ui.review.check import Check


def move_bin(step: int, c: Context) -> None:
    arranging.move(c.project, c.bin, step)


def copy_diagnostics(c: Context) -> None:
    about.copy_diagnostics(c.window, c.app.project.snapshot if c.app.project else None)


def paste(c: Context) -> None:
    labelling.add_examples(c.project, unpack(QGuiApplication.clipboard().mimeData(), c.project))


def draw_box(c: Context) -> None:
    if c.panels.viewer.isVisible():
        c.panels.viewer.box_visible_part()
    else:
        c.panels.viewer.toggle()
        c.project.say(with_native_keys("Drag a box around the subject, or zoom in on it and press Ctrl+B."))


def open_on_sample(dialog: type[FramingDialog | DisplayDialog], c: Context) -> None:
    """Open a dialog on the selected image, or else on the first readable one."""
    snapshot, row = c.project.snapshot, c.project.selection.current
    if not len(snapshot.listing.files):
        c.project.warn("This folder has no image to show the choice on.")
        return
    readable = np.flatnonzero(snapshot.predictions.status <= Status.PENDING)
    if row not in readable:
        row = int(readable[0]) if len(readable) else None
    path = snapshot.listing.files.paths[0] if row is None else snapshot.listing.file(row)
    dialog(c.project, snapshot.folder / path).open()


def confirm_page(c: Context) -> None:
    page = c.panels.places.current
    if c.panels.viewer.isVisible():
        c.project.say("The page is behind this image. Press Esc to see it, then confirm it.")
    elif isinstance(page, Check) and page.class_page.isVisible():
        page.class_page.confirm()
    else:
        c.project.say("This is no page of questions. Check has those.")


def remove_adaptation(c: Context) -> None:
    c.project.edit(edits.remove_adaptation(), "Removed the adaptation (Undo restores it)")


def toggle_contrast(c: Context) -> None:
    enhanced = not c.app.settings.now.enhanced
    c.app.settings.update(enhanced=enhanced)
    c.window.update()  # whatever shows a thumbnail then asks for it anew
    c.project.say("Contrast is enhanced on screen only" if enhanced else "Images are shown as they are")


def delete_boxes(c: Context) -> None:
    if c.project.check_steady():
        paths = c.project.paths_at(c.project.selection.rows)
        said = f"Deleted {counted(len(paths), 'box', 'boxes')}, as background"
        c.project.step_wanted.emit(1)
        c.project.send_and_say(edits.delete_objects(paths), said)


def mark_done(c: Context) -> None:
    page = c.panels.view(ImagesPage)
    if page.isVisible() and not c.panels.viewer.isVisible():
        page.toggle_done()
    else:
        c.project.say("An image is marked as done in Sort > Images, while all of it is in sight.")

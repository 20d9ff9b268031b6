"""The files that could not be read or were left out, each with its reason."""

from itertools import chain, islice

from PySide6.QtWidgets import QTreeWidgetItem, QWidget

from fewshot_gui.ui.dialogs.common import Dialog, present
from fewshot_gui.ui.state.live import LiveProject
from fewshot_gui.ui.widgets import plain_label, table
from fewshot_gui.ui.words import count, for_tooltip, readable

_MAX_LINES = 2000


def show_problems(live: LiveProject, parent: QWidget) -> None:
    snapshot = live.snapshot
    unreadable = (
        (snapshot.listing.paths[row], reason) for row, reason in sorted(snapshot.unreadable.items())
    )
    left_out = ((each.path, each.reason) for each in snapshot.listing.left_out)
    total = len(snapshot.unreadable) + len(snapshot.listing.left_out)
    lines = table("File", "Reason")
    lines.setColumnWidth(0, 260)
    for path, reason in islice(chain(unreadable, left_out), _MAX_LINES):
        QTreeWidgetItem(lines, [readable(path), readable(reason)]).setToolTip(1, for_tooltip(path, reason))
    listed = f" The first {_MAX_LINES:,} are listed." if total > _MAX_LINES else ""
    dialog = Dialog(parent, "Files that were not read")
    dialog.column.addWidget(plain_label(f"{count(total, 'file')} could not be used.{listed}"))
    dialog.column.addWidget(lines)
    dialog.add_buttons(None, "Close")
    dialog.resize(820, 400)
    present(dialog)

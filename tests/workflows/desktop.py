"""The application and a stand-in for a file manager, as programs on a real X display.

Each writes where its widgets are to a file, a few times a second, and does nothing else for the test.
"""

import json
import sys
from pathlib import Path


def report(file, describe):
    from PySide6.QtCore import QTimer
    from PySide6.QtWidgets import QApplication

    def write():
        file.with_suffix(".part").write_text(json.dumps(describe()))
        file.with_suffix(".part").replace(file)

    QTimer(QApplication.instance(), interval=50, timeout=write).start()


def on_screen(widget, point=None):
    return widget.mapToGlobal(point or widget.rect().center()).toTuple()


def describe_window(window):
    from PySide6.QtWidgets import QApplication

    from fewshot_gui.items import Status

    project, panels = window.app.project, window.panels
    if not (project and panels):
        return {"ready": False}
    snapshot, grid, bins, pages = (
        project.snapshot,
        panels.browser.grid,
        panels.bins.list,
        panels.places.buttons,
    )
    names, front = [each.name for each in snapshot.classes], QApplication.activeWindow()
    predictions = zip(
        snapshot.listing.paths, snapshot.predictions.status, snapshot.predictions.label, strict=True
    )
    return {
        "ready": not (project.engine.busy or snapshot.reading.progress),
        "front": front.windowTitle() if front else None,
        "browser_tab": on_screen(pages[panels.browser]),
        "tiles": {
            snapshot.listing.paths[row]: on_screen(grid.viewport(), grid.tile_area(position).center())
            for position, row in enumerate(grid.rows)
            if grid.isVisible() and grid.viewport().rect().contains(grid.tile_area(position).center())
        },
        "bins": {
            name: on_screen(bins.viewport(), bins.visualItemRect(bins.item(n)).center())
            for n, name in enumerate(names)
        },
        "empty_bin": on_screen(panels.bins.empty_bin),
        "examples": {each.name: [example.path for example in each.examples] for each in snapshot.classes},
        "predictions": {
            path: [Status(status).name.lower(), [*names, None][label]] for path, status, label in predictions
        },
        "said": panels.status.message.text(),
    }


def application(file, folder):
    from fewshot_gui.engine.process import EngineProcess
    from fewshot_gui.ui.application import open_window

    program, window = open_window(EngineProcess(), folder)
    window.setGeometry(0, 30, 1366, 738)
    report(file, lambda: describe_window(window))
    program.exec()
    window.app.engine.stop()


def file_manager(file, image):
    from PySide6.QtCore import QMimeData, Qt, QUrl
    from PySide6.QtGui import QDrag
    from PySide6.QtWidgets import QApplication, QLabel

    class Icon(QLabel):
        def mouseMoveEvent(self, event):
            data, drag = QMimeData(), QDrag(self)
            data.setUrls([QUrl.fromLocalFile(str(image))])
            drag.setMimeData(data)
            drag.exec(Qt.DropAction.CopyAction)

    program, icon = QApplication([]), Icon(image.name)
    icon.setGeometry(1400, 100, 150, 100)
    icon.show()
    report(file, lambda: {"ready": icon.isActiveWindow(), "icon": on_screen(icon)})
    program.exec()


if __name__ == "__main__":
    {"application": application, "file_manager": file_manager}[sys.argv[1]](*map(Path, sys.argv[2:]))

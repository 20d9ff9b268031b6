"""Choosing labels to import, answering what the source leaves open, and seeing what did not match."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QComboBox, QWidget

from fewshot_gui.engine.remote import edits, queries
from fewshot_gui.items.imported import Conflicts, Imported, Layout, OnConflict, Preview
from fewshot_gui.locations import SUFFIX
from fewshot_gui.ui.dialogs.colleagues import merge_project
from fewshot_gui.ui.dialogs.common import Dialog, ask_to_replace, choose_file, choose_folder, list_files
from fewshot_gui.ui.dialogs.job import JobDialog
from fewshot_gui.ui.formatting import readable
from fewshot_gui.ui.state.project import ProjectState
from fewshot_gui.ui.tables import ShortTable
from fewshot_gui.ui.widgets import TextLabel, fill

_TITLE = "Import Labels"
_KINDS = (
    "Labels (*.csv *.tsv *.txt *.xlsx *.json *.jsonl *.ndjson *.xml *.yaml *.zip *.xmp *.fewshot)"
    ";;All files (*)"
)
_SOURCES = {
    "From a file": "A CSV, Excel or JSON table of images and classes, or an export of Label Studio, "
    "CVAT, Timelapse, EcoTaxa, Camtrap DP, COCO, MegaDetector or SpeciesNet.",
    "From a colleague": "Their project file, for this folder or a part of it. You settle disagreements.",
    "From a folder": "A subfolder of images per class, images with XMP keywords, or a YOLO, Pascal VOC, "
    "labelme, FiftyOne or Hugging Face dataset. Copies are matched to this project's images.",
}
_UNDECIDED = Layout()


def start_import(
    project: ProjectState, source: Path, layout: Layout = _UNDECIDED, on_conflict: OnConflict | None = None
) -> None:
    """Import labels. Each question that comes back is asked, and the import starts again with the answer."""
    if source.suffix.lower() == SUFFIX:
        merge_project(project, source)
        return

    def follow(result: Imported | Preview | Conflicts) -> None:
        again = partial(start_import, project, source)
        if isinstance(result, Preview):
            PreviewDialog(project.window, source.name, result, again).open()
        elif isinstance(result, Conflicts):
            ask_to_replace(project.window, source.name, result.if_kept.kept, partial(again, layout))
        else:
            summary = f"Imported {source.name}: {result}"
            project.say(summary)
            if result.unmatched:
                list_files(project.window, "Labels that did not match", f"{summary}.", result.unmatched)

    JobDialog(project, "Importing", edits.import_labels(source, layout, on_conflict), follow)


def find_class_folders(
    project: ProjectState,
    folders: Sequence[Path],
    then: Callable[[list[tuple[str, Path]]], None],
    layout: Layout = _UNDECIDED,
) -> None:
    """Call `then` with each class and its folder among dropped folders, asking first if that is in doubt."""

    def follow(result: list[tuple[str, Path]] | Preview) -> None:
        if isinstance(result, Preview):
            again = partial(find_class_folders, project, folders, then)
            PreviewDialog(project.window, folders[0].name, result, again).open()
        else:
            then(result)

    JobDialog(project, "Looking for classes", queries.find_classes(list(folders), layout), follow)


class ImportDialog(Dialog):
    def __init__(self, project: ProjectState) -> None:
        super().__init__(project.window, _TITLE, width=480)
        self._project = project
        for heading, words in _SOURCES.items():
            fill(self.column, TextLabel(heading, "strong"), TextLabel(words, "muted", wrap=True))
        promise = "You are asked before any of your answers is replaced. One Undo takes it all back."
        fill(self.column, 6, TextLabel(promise, wrap=True))
        self.add_buttons()
        self.file = self.add_button(
            "Choose &File…", lambda: choose_file(self, _TITLE, _KINDS, self.import_from)
        )
        self.folder = self.add_button(
            "Choose F&older…", lambda: choose_folder(self, _TITLE, self.import_from)
        )

    def import_from(self, source: Path) -> None:
        self.accept()
        start_import(self._project, source)


class PreviewDialog(Dialog):
    """Shows the first rows of an ambiguous source, and asks how to read it."""

    def __init__(self, parent: QWidget, name: str, preview: Preview, then: Callable[[Layout], None]) -> None:
        super().__init__(parent, f"Import {name}")
        self.rows = ShortTable(*preview.header)
        for row in preview.rows:
            self.rows.add(*row)
        self.rows.fit_columns(280)
        self.choice = QComboBox()
        self.choice.addItems(list(map(readable, preview.choices)))
        reason = TextLabel(f"Check how {name} is to be read.", wrap=True)
        fill(self.column, reason, self.rows, TextLabel(preview.question, "strong"), self.choice)
        self.add_buttons("Import", lambda: then(layouts[self.choice.currentIndex()]))
        layouts = list(preview.choices.values())
        self.resize(680, 420)

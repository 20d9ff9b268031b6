"""The tables that undo can take back. To add one, add a line here, a field of `State` and a migration."""

from typing import Any, NamedTuple

from fewshot_gui.items import Answer, Class
from fewshot_gui.items.answers import DeclinedAnswer, VisitField
from fewshot_gui.items.objects import DeletedBox, DetectedBox, DetectedImage, Done, DrawnBox
from fewshot_gui.items.outline import DrawnOutline
from fewshot_gui.storage.settings import SettingRow

Record = (
    SettingRow
    | Class
    | Answer
    | DeclinedAnswer
    | Done
    | DrawnBox
    | DeletedBox
    | DetectedImage
    | DetectedBox
    | DrawnOutline
    | VisitField
)
"""A row. If it is about an image or an item, its first field is named `image` or `item`."""

Key = tuple[Any, ...]


class UndoableTable(NamedTuple):
    name: str  # in the file
    field: str  # of `State`
    key_length: int  # how many of a record's first fields identify it


TABLES: dict[type[Record], UndoableTable] = {
    SettingRow: UndoableTable("settings", "setting_rows", 1),
    Class: UndoableTable("classes", "classes", 1),
    Answer: UndoableTable("answers", "answers", 2),
    DeclinedAnswer: UndoableTable("declined_answers", "declined_answers", 4),
    Done: UndoableTable("done_images", "done", 1),
    DrawnBox: UndoableTable("drawn_boxes", "drawn_boxes", 1),
    DeletedBox: UndoableTable("deleted_boxes", "deleted_boxes", 5),
    DetectedImage: UndoableTable("detected_images", "detected_images", 1),
    DetectedBox: UndoableTable("detected_boxes", "detected_boxes", 5),
    VisitField: UndoableTable("visit_fields", "visit_fields", 2),
    DrawnOutline: UndoableTable("outlines", "outlines", 1),
}


def key_of(record: Record) -> Key:
    return record[: TABLES[type(record)].key_length]

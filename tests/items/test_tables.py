import pickle
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fewshot_gui.items import WHOLE, Box, FileTable, Image, ItemKind, ItemTable, Paths, Scan
from fewshot_gui.items.item_table import Parts
from fewshot_gui.items.paths import split_fragment

NAMES = st.sets(st.text("a/é日😀", min_size=1, max_size=3)).map(sorted)
KIND = ItemKind("thing", "things")
LEFT, RIGHT = Box(0, 0, 0.5, 1), Box(0.5, 0, 1, 1)


def files_named(names, expected=()):
    zeros = np.zeros(len(names), np.int64)
    return FileTable.of_scan(
        Path("folder"),
        Scan(names, zeros, zeros, ()),
        expected,
        digests=np.zeros(len(names), "V16"),
        captured=np.full(len(names), np.nan),
        slots=zeros - 1,
        hash_file=lambda key: None,
    )


def with_boxes(items, by_file):
    parts = {}
    for file, boxes in by_file.items():
        count = len(boxes)
        columns = np.ones(count, np.float32), np.zeros(count, "V16"), np.full(count, -1)
        parts[file] = (200, 100), Parts(np.full(count, file, np.int32), np.reshape(boxes, (-1, 4)), *columns)
    return items.replaced(parts)


def in_the_window(value):
    return pickle.loads(pickle.dumps(value))


@given(NAMES)
def test_paths_are_what_they_were_made_of(names):
    for paths in (Paths(iter(names)), in_the_window(Paths(names))):
        assert list(paths) == paths[:] == names
        assert [paths.find(name) for name in [*names, "z"]] == [*range(len(names)), None]


@given(NAMES, NAMES)
def test_each_row_moves_to_the_same_path(old, new):
    expected = [new.index(name) if name in new else -1 for name in old]
    shown = in_the_window(ItemTable(KIND, files_named(old)))
    assert shown.rows_in(ItemTable(KIND, files_named(new))).tolist() == expected


def test_a_whole_file_is_an_item_and_a_missing_one_keeps_its_row():
    items = ItemTable(KIND, files_named(["a.jpg", "s/c.jpg"], [Image(1, b"1" * 16, ("b.jpg",))]))
    assert items.present.tolist() == [True, False, True]
    shown = in_the_window(items)
    assert list(shown.paths) == ["a.jpg", "b.jpg", "s/c.jpg"]
    assert (shown.box(2), tuple(shown.boxes[2]), shown.subfolders[shown.subfolder[2]]) == (None, WHOLE, "s")


def test_parts_are_found_by_path_and_by_box_as_others_are_replaced():
    empty = ItemTable.without_rows(KIND, files_named(["a#1.jpg", "b.jpg", "c.jpg"]))
    before, _ = with_boxes(empty, {0: [LEFT, RIGHT], 2: [LEFT]})
    after, moved = with_boxes(before, {0: [RIGHT], 1: [LEFT, RIGHT]})
    assert moved.tolist() == [-1, -1, 3]
    assert in_the_window(before).rows_in(after).tolist() == [-1, 0, 3]
    for items in (after, in_the_window(after)):
        assert items.paths[0] == "a#1.jpg#xywh=100,0,100,100"
        assert [items.row(path) for path in items.paths] == [0, 1, 2, 3]
        assert (items.row("b.jpg", RIGHT), items.row("b.jpg"), items.row("bb.jpg", LEFT)) == (2, None, None)


@pytest.mark.parametrize(
    ("path", "file", "place"),
    [
        ("a.jpg#xywh=1,2,3,4", "a.jpg", "1,2,3,4"),
        ("a.jpg#xywh=percent:0,1e-05,2.5,4", "a.jpg", "percent:0,1e-05,2.5,4"),
        ("a#xywh=1,2,3,4.jpg", "a#xywh=1,2,3,4.jpg", ""),
        ("a#xywh=1,2,3,4.jpg#xywh=5,6,7,8", "a#xywh=1,2,3,4.jpg", "5,6,7,8"),
    ],
)
def test_only_the_end_of_a_path_is_a_fragment(path, file, place):
    assert split_fragment(path) == (file, place)

import errno
import os
import shutil
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fewshot_gui.backbones import table as module
from fewshot_gui.backbones.table import KEY, DiskTable
from fewshot_gui.images import digest

WRITER = """
import numpy, pathlib, sys
from fewshot_gui.backbones.table import DiskTable
from fewshot_gui.images import digest
table = DiskTable(pathlib.Path(sys.argv[1]), 4800)
for number in range(int(sys.argv[2]), int(sys.argv[3])):
    key = digest(b"%d" % number)
    table.add(numpy.frombuffer(key, "V16"), numpy.frombuffer(key * 300, "u1"))
    print(number, flush=True)
"""


def key(number):
    return digest(b"%d" % number)


def add(table, numbers):
    keys = np.array([key(number) for number in numbers], KEY)
    return table.add(keys, np.tile(keys.view(np.uint8).reshape(-1, 16), 300)).tolist()


def present(table, numbers):
    """Those that are found, having checked that each has its own row."""
    slots = table.find(np.array([key(number) for number in numbers], KEY))
    found = [number for number, slot in zip(numbers, slots, strict=True) if slot >= 0]
    assert [row.tobytes() for row in table.load(slots[slots >= 0])] == [key(number) * 300 for number in found]
    return found


def opened(folder):
    return closing(DiskTable(folder, 4800))


@given(st.lists(st.lists(st.integers(0, 60))), st.lists(st.integers(0, 60)))
def test_a_table_is_a_dictionary(tmp_path_factory, batches, asked):
    with pytest.MonkeyPatch.context() as patch, opened(tmp_path_factory.mktemp("table")) as table:
        patch.setattr(module, "_RECENT", 3)
        patch.setattr(module, "_SPAN_BYTES", 50_000)
        for batch in batches:
            add(table, batch)
        added = set().union(*batches)
        assert present(table, asked) == [number for number in asked if number in added]


def test_keys_that_differ_only_at_the_end_are_not_confused(tmp_path):
    with opened(tmp_path) as table:
        table.add(np.array([bytes(15) + b"a"], KEY), np.zeros(4800, np.uint8))
        assert table.find(np.array([bytes(15) + b"b"], KEY)) == [-1]


def test_two_processes_write_at_once_and_a_killed_one_loses_nothing_that_it_finished(tmp_path):
    def writer(start, stop):
        return subprocess.Popen(
            [sys.executable, "-c", WRITER, tmp_path, str(start), str(stop)], stdout=subprocess.PIPE
        )

    with opened(tmp_path) as table, writer(0, 600) as steady, writer(300, 10**9) as killed:
        finished = [int(killed.stdout.readline()) for _ in range(500)]
        killed.kill()
        assert steady.wait() == 0
        add(table, [-1])
        everything = range(-1, finished[-1] + 1)
        assert present(table, everything) == list(everything)


@pytest.mark.parametrize("name", ["keys", "values"])
@pytest.mark.parametrize(
    "damage",
    [
        lambda b: b"",
        lambda b: b[: len(b) // 2 + 3],
        lambda b: bytes(len(b)),
        lambda b: b[:40] + b"??" + b[42:],
    ],
    ids=["emptied", "cut", "zeroed", "scratched"],
)
def test_damaged_rows_count_as_absent_and_are_added_again(tmp_path, name, damage):
    with opened(tmp_path) as table:
        add(table, range(10))
    (tmp_path / name).write_bytes(damage((tmp_path / name).read_bytes()))
    with opened(tmp_path) as table:
        assert len(present(table, range(10))) < 10
        add(table, range(10))
        assert present(table, range(10)) == list(range(10))


@pytest.mark.parametrize("room", [100, 4808 + 5], ids=["in the row", "in the key"])
def test_a_full_disk_loses_only_the_row_being_written(tmp_path, monkeypatch, room):
    write = module._write

    def filling(file, offset, data):
        nonlocal room
        write(file, offset, data[:room])
        if (room := room - len(data)) < 0:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with opened(tmp_path) as table:
        add(table, [0])
        with monkeypatch.context() as patch:
            patch.setattr(module, "_write", filling)
            with pytest.raises(OSError, match="No space"):
                add(table, [1])
        add(table, [2])
        assert present(table, range(3)) == [0, 2]


@pytest.mark.skipif(sys.platform == "win32", reason="open files cannot be deleted")
def test_an_open_table_outlives_its_folder(tmp_path):
    with opened(tmp_path) as table:
        add(table, [0])
        shutil.rmtree(tmp_path)
        add(table, [1])
        assert present(table, [0, 1]) == [0, 1]


def test_a_large_table_is_not_checked_again_until_it_changes(tmp_path, monkeypatch):
    monkeypatch.setattr(module, "_WORTH_NOTING", 2)
    keys, read = np.array([key(number) for number in range(5)], KEY), []
    with closing(DiskTable(tmp_path, 4800)) as table:
        add(table, range(5))
        table.find(keys)
    checksums = module._checksums
    monkeypatch.setattr(module, "_checksums", lambda *given: read.append(given) or checksums(*given))
    with closing(DiskTable(tmp_path, 4800)) as table:
        assert (table.find(keys).tolist(), read) == ([0, 1, 2, 3, 4], [])
    os.truncate(tmp_path / "values", 4 * 4808)
    with closing(DiskTable(tmp_path, 4800)) as table:
        assert present(table, range(5)) == [0, 1, 2, 3]


def test_a_row_that_decays_unnoticed_is_refused_and_then_absent(tmp_path, monkeypatch):
    monkeypatch.setattr(module, "_WORTH_NOTING", 2)
    monkeypatch.setattr(module, "file_version", lambda status: 0)
    with closing(DiskTable(tmp_path, 4800)) as table:
        add(table, range(5))
        present(table, range(5))
    with (tmp_path / "values").open("r+b") as file:
        for slot in (0, 3):
            file.seek(slot * 4808)
            file.write(b"decay")
    with closing(DiskTable(tmp_path, 4800)) as table, pytest.raises(OSError, match="damaged"):
        present(table, [0])
    with closing(DiskTable(tmp_path, 4800)) as table:
        assert present(table, range(5)) == [1, 2, 4]

import io
import os
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from fewshot_gui.backbones import Cache, Reader
from fewshot_gui.backbones.cache import DEFAULT_LIMIT
from fewshot_gui.errors import FewshotError
from fewshot_gui.images import UnreadableImage, digest, scan


@pytest.fixture(autouse=True)
def _own_limit(tmp_path, monkeypatch):
    monkeypatch.setenv("FEWSHOT_HOME", str(tmp_path / "home"))


def fill(cache, model, count=100):
    """About 150 kB."""
    with cache.embeddings(model) as embeddings:
        for number in range(count):
            embeddings.add(digest(b"%d" % number), np.ones(768))
        return embeddings.folder


def test_files_are_recalled_until_they_change(cache, model, folder):
    paths = scan(folder).paths[:3]
    with Reader(model, cache) as reader:
        reads = {read.key: read for read in reader.read((path, folder / path) for path in paths)}
    os.utime(folder / paths[1], (1, 1))

    known = Cache(cache.folder).recall(folder, scan(folder))
    assert known.digests[:4].tolist() == [
        reads[paths[0]].digest,
        bytes(16),
        reads[paths[2]].digest,
        bytes(16),
    ]
    np.testing.assert_equal(known.captured[:2], [reads[paths[0]].captured, np.nan])


def test_a_thumbnail_is_stored_once_for_each_content(cache, files):
    jpeg = cache.thumbnail(files[0])
    size = cache.size()
    assert max(Image.open(io.BytesIO(jpeg)).size) <= 256
    assert cache.thumbnail(files[0].read_bytes()) == jpeg
    assert len(jpeg) <= cache.size() == size
    with pytest.raises(UnreadableImage):
        cache.thumbnail(b"not an image")


@pytest.mark.parametrize("damage", [lambda b: b"", lambda b: b[::-1]], ids=["emptied", "garbled"])
def test_a_cache_with_every_file_damaged_is_rebuilt(tmp_path, model, files, damage):
    def read():
        cache = Cache(tmp_path)
        with Reader(model, cache) as reader, cache.embeddings(model) as embeddings:
            [read] = reader.read([(0, files[0])])
            return embeddings.load([read.slot]).tolist(), cache.thumbnail(files[0])

    before = read()
    for path in tmp_path.rglob("*"):
        if path.is_file():
            path.write_bytes(damage(path.read_bytes()))
    assert read() == before


def test_the_limit_evicts_the_least_recently_used_but_never_what_is_open(cache, make_model):
    oldest, older, newest = (make_model(size=size) for size in (14, 28, 42))
    with cache.embeddings(oldest):
        folders = [fill(cache, model) for model in (oldest, older, newest)]
        for age, folder in enumerate(folders):
            os.utime(folder, (age, age))
        cache.set_limit(400_000)
    assert [folder.exists() for folder in folders] == [True, False, True]
    assert cache.size() <= Cache(cache.folder).limit == 400_000


def test_the_limit_keeps_the_thumbnails_that_were_seen_last(cache):
    digests = [bytes([shard, age]) * 8 for shard in range(256) for age in range(2)]
    for content in digests:
        cache.thumbnails.put(content, bytes(1000))
    for path in (cache.folder / "thumbnails").glob("*/*"):
        os.utime(path, (1, 1))
    for content in digests[::2]:
        cache.thumbnails.get(content)

    cache.set_limit(400_000)
    assert [content for content in digests if cache.thumbnails.get(content)] == digests[::2]


def test_a_damaged_limit_is_the_default(cache, tmp_path):
    cache.set_limit(10**9)
    (tmp_path / "home" / "cache-limit").write_bytes(b"\xff")
    assert cache.limit == DEFAULT_LIMIT


def test_clearing_spares_what_another_process_has_open_until_that_dies(cache, model, files):
    folder = fill(cache, model)
    cache.thumbnail(files[0])
    (cache.folder / "notes.txt").write_text("not ours")
    script = """
import pathlib, sys
from fewshot_gui.backbones import Cache, load_model
held = Cache(pathlib.Path(sys.argv[1])).embeddings(load_model(sys.argv[2]))
print(flush=True)
input()
"""
    command = [sys.executable, "-c", script, cache.folder, model.name]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        other.stdout.readline()
        cache.clear()
        assert folder.exists()
        assert cache.thumbnails.size() == 0
        other.kill()
    cache.clear()
    assert cache.size() < 100
    assert (cache.folder / "notes.txt").exists()


def test_a_cache_that_cannot_be_written_says_what_to_do(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(FewshotError, match="set FEWSHOT_CACHE"):
        Cache(tmp_path / "file")

import io
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from fewshot_gui.backbones import Cache, Embedder, load_model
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
    with Embedder(model, cache) as embedder:
        reads = {read.key: read for read in embedder.embed((path, folder / path) for path in paths)}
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


def flip_two_top_bits(data):
    return bytes(byte ^ 128 * (at in (7, 15)) for at, byte in enumerate(data[:16])) + data[16:]


DAMAGE = {
    "emptied": lambda data: b"",
    "reversed": lambda data: data[::-1],
    "words swapped": lambda data: data[8:16] + data[:8] + data[16:],
    "bits that cancel in a sum": flip_two_top_bits,
}


@pytest.mark.parametrize(
    ("damage", "entries"),
    [*((kind, "values") for kind in list(DAMAGE)[2:]), *((kind, "*") for kind in list(DAMAGE)[:3])],
)
def test_a_damaged_cache_is_rebuilt(tmp_path, model, files, damage, entries):
    def read():
        cache = Cache(tmp_path)
        with Embedder(model, cache) as embedder, cache.embeddings(model) as embeddings:
            [read] = embedder.embed([(0, files[0])])
            return read.digest, embeddings.load([read.slot]).tolist(), cache.thumbnail(files[0])

    model = model if entries == "*" else load_model("pixels")  # only the first has a compiled trunk
    before = read()
    for path in filter(Path.is_file, tmp_path.rglob(entries)):
        path.write_bytes(DAMAGE[damage](path.read_bytes()))
    assert read() == before


def test_one_images_thumbnail_does_not_pass_for_anothers(cache, files):
    before = [cache.thumbnail(file) for file in files[:2]]
    one, other = (cache.folder / "thumbnails").glob("*/*")
    one.write_bytes(other.read_bytes())
    assert [cache.thumbnail(file) for file in files[:2]] == before


def test_embeddings_that_are_damaged_while_open_are_refused_and_then_count_as_absent(cache, model):
    with cache.embeddings(model) as embeddings:
        slot = embeddings.add(digest(b"image"), np.ones(768))
        assert embeddings.slot(digest(b"image")) == slot
        (embeddings.folder / "values").write_bytes(b"")
        with pytest.raises(FewshotError, match="damaged while in use"):
            embeddings.load([slot])
        assert embeddings.slot(digest(b"image")) == -1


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

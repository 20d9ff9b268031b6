import shutil

import numpy as np
import pytest

from fewshot_gui.backbones import Cache, Embedder, embed_files
from fewshot_gui.backbones import embedder as module
from fewshot_gui.errors import FewshotError
from fewshot_gui.images import digest
from fewshot_gui.parallel import usable_cores


def read(model, cache, sources):
    with Embedder(model, cache) as embedder:
        return sorted(embedder.embed(enumerate(sources)), key=lambda read: read.key)


def test_an_embedding_does_not_depend_on_what_is_read_with_it(model, cache, files):
    [alone] = read(model, cache, [files[3].read_bytes()])
    with cache.embeddings(model) as embeddings:
        np.testing.assert_array_equal(embeddings.load([alone.slot])[0], embed_files(model, files)[3])


def test_an_unreadable_image_has_its_reason_and_stops_nothing(model, files, tmp_path):
    whole = files[0].read_bytes()
    reads = read(model, Cache(), [b"", whole[: len(whole) // 2], tmp_path / "gone.jpg", files[0]])
    assert [(bool(read.error), read.slot >= 0) for read in reads] == [(True, False)] * 3 + [(False, True)]
    assert Cache().thumbnails.get(digest(whole))
    with pytest.raises(FewshotError, match=r"gone\.jpg"):
        embed_files(model, [tmp_path / "gone.jpg"])


def test_known_content_needs_no_trunk_and_a_known_file_is_not_opened(model, files, tmp_path, monkeypatch):
    [first] = read(model, Cache(), files[:1])
    monkeypatch.delattr(module, "Ensemble")
    copy = tmp_path / "copy.jpg"
    shutil.copy(files[0], copy)
    assert read(model, Cache(), [copy]) == [first]
    monkeypatch.delattr(module, "read_file")
    assert read(model, Cache(), [copy]) == [first]


def test_sources_are_taken_only_a_few_ahead_and_reading_resumes(model, files):
    sources = enumerate(files * 100)
    with Embedder(model, Cache()) as embedder:
        reads = embedder.embed(sources)
        next(reads)
        reads.close()
        taken, _ = next(sources)
        assert taken <= 2 * usable_cores()
        assert sorted(read.key for read in embedder.embed(enumerate(files))) == list(range(len(files)))


def test_no_files_give_no_rows(model):
    assert embed_files(model, []).shape == (0, 768)

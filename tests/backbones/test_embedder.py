import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from types import SimpleNamespace

import numpy as np
import pytest

from fewshot_gui.backbones import Cache, Embedder, Framing, embed_files, load_model
from fewshot_gui.backbones import embedder as module
from fewshot_gui.backbones.random_crops import RandomCrop
from fewshot_gui.errors import FewshotError
from fewshot_gui.images import crops, digest
from fewshot_gui.items.box import Box, Crop
from fewshot_gui.parallel import usable_cores
from fewshot_gui.progress import ignore
from fewshot_gui.workers import Workers
from tests.test_workers import wait_for_worker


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
    monkeypatch.delattr(module, "read_inputs")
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


def test_a_small_job_starts_no_workers(files, cache, monkeypatch):
    monkeypatch.delattr(Workers, "start")
    assert len(read(load_model("pixels"), cache, files * 20)) == 20 * len(files)


@pytest.mark.parametrize("boxes", [7, 60])
def test_a_large_job_decodes_each_file_once_for_all_its_crops(files, cache, monkeypatch, boxes):
    decoded, decode = [], crops.decode
    monkeypatch.setattr(crops, "decode", lambda data, *rest: decoded.append(data) or decode(data, *rest))
    monkeypatch.setattr(module, "_LARGE_JOB", 1)
    monkeypatch.setattr(Workers, "start", lambda _: None)
    monkeypatch.setattr(Workers, "is_started", True)
    rights = np.linspace(0.5, 1, boxes).tolist()
    sources = [Crop(file, Box(0, 0, right, 1), 0.5, boxes) for file in files[:3] for right in rights]
    with Embedder(load_model("pixels"), cache, threads=2) as embedder:
        embedder._open(ignore)
        assert len({result.slot for result in embedder.embed(list(enumerate(sources)))}) == len(sources)
    assert len(decoded) == 3


def test_no_thread_outlasts_a_call(files, cache):
    before = set(threading.enumerate())
    with Embedder(load_model("pixels"), cache) as embedder:
        assert len(list(embedder.embed(enumerate(files)))) == len(files)
        assert set(threading.enumerate()) <= before


def test_batches_in_a_worker_give_what_single_images_give_here(make_model, files, tmp_path, monkeypatch):
    second = {"trunk": "fewshot-small", "preprocessing": {"size": 28}, "features": ["mean:1"]}
    model = make_model(second=second).framed(Framing.of(tiles=(2, 1)))
    crop = RandomCrop(files[0], digest(files[0].read_bytes()), 0)
    sources = [*files, files[0].read_bytes(), b"junk", crop, crop._replace(source=files[1], number=1)]
    sources += [Crop(files[2], Box(0, 0, right, 1), 0.5, 2) for right in (0.5, 0.7)] + files

    def outcomes(cache):
        with Embedder(model, cache, threads=2) as embedder, cache.embeddings(model) as embeddings:
            embedder._batch_size = 4
            results = sorted(embedder.embed(list(enumerate(sources))), key=lambda result: result.key)
            assert results[0].slot == results[len(files)].slot == results[-len(files)].slot
            return [
                result.error
                or (embeddings.load_views([result.slot]).tobytes(), cache.thumbnails.get(result.digest))
                for result in results
            ]

    here, sizes = outcomes(Cache(tmp_path / "here")), []
    with Workers(1) as workers, ThreadPoolExecutor(1) as in_turn:
        wait_for_worker(workers)

        def call(function, model, batch, thumbnails):
            sizes.append(len(batch))
            return in_turn.submit(workers.call, function, model, batch, thumbnails).result()

        stand_in = SimpleNamespace(start=int, is_started=True, call=call)
        monkeypatch.setattr(module, "_LARGE_JOB", 1)
        monkeypatch.setattr(module, "Workers", lambda _: nullcontext(stand_in))
        monkeypatch.delattr("fewshot_gui.backbones.inputs.read_file")
        assert outcomes(Cache(tmp_path / "there")) == here
    assert max(sizes) > 1

"""A camera trap's frames are embedded by what has changed in them."""

import json
import shutil
import time
from datetime import datetime, timedelta

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageDraw, ImageEnhance

from fewshot_gui import FewshotError, Project, export, import_labels
from fewshot_gui.cli import main
from fewshot_gui.images.demo.beetles import KINDS
from fewshot_gui.images.demo.painting import cut_out
from fewshot_gui.sources.frame_embedder import FrameEmbedder
from fewshot_gui.workers import Workers
from tests.project.plain import as_window

VISITORS = ["ladybird", "stag beetle"] * 4
LIGHT = [1.0, 0.4, 0.4, 1.0, 0.7, 0.3, 0.3, 0.7]


@pytest.fixture(scope="module")
def camera(tmp_path_factory):
    """Bursts of three frames in changing light. The small visitor has left by the last."""
    folder, random, truth = tmp_path_factory.mktemp("camera"), np.random.default_rng(0), {}
    ground = Image.fromarray(random.integers(90, 190, (24, 32, 3), np.uint8) // np.uint8([1, 1, 2]))
    for visit, (visitor, light) in enumerate(zip(VISITORS, LIGHT, strict=True)):
        for step, shows in enumerate([visitor, visitor, "empty"]):
            frame = ground.resize((480, 360), Image.Resampling.BICUBIC)
            if shows != "empty":
                beetle = cut_out(KINDS[shows](random), 80, random)
                frame.paste(beetle, random.integers(30, (370, 240)).tolist(), beetle)
            frame, exif = ImageEnhance.Brightness(frame).enhance(light), Image.Exif()
            taken = f"{datetime(2024, 3, 1) + timedelta(hours=visit, seconds=step):%Y:%m:%d %H:%M:%S}"
            exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = taken
            frame.paste("black", (0, 338, 480, 360))
            ImageDraw.Draw(frame).text((4, 343), taken, "white")
            truth[name := f"{random.integers(10**6):06}.jpg"] = shows  # the names are not in order of time
            frame.save(folder / name, exif=exif, quality=90)
    return folder, truth


@pytest.fixture
def project(camera, tmp_path):
    folder = shutil.copytree(camera[0], tmp_path / "card")
    with Project.create(tmp_path / "p.fewshot", folder, camera_traps=True) as project:
        yield project


@pytest.fixture
def described(monkeypatch):
    """The number of frames of each batch that goes through the trunk."""
    counts, describe = [], FrameEmbedder._describe
    monkeypatch.setattr(
        FrameEmbedder,
        "_describe",
        lambda self, *given: counts.append(len(given[0])) or describe(self, *given),
    )
    return counts


def labels(project):
    return {each.path: each.nearest for each in project.predictions()}


def label_two_visits(project, truth, folder=None):
    for path in list(truth)[:6]:
        project.label(folder / path if folder else path, truth[path])


def test_worker_processes_decode_the_frames_of_a_large_job(camera, tmp_path, monkeypatch):
    folder = tmp_path / "card"
    folder.mkdir()
    for name in list(camera[1])[:4]:
        shutil.copy(camera[0] / name, folder)

    def embeddings(name):
        monkeypatch.setenv("FEWSHOT_CACHE", str(tmp_path / name))
        with Project.create(tmp_path / f"{name}.fewshot", folder, camera_traps=True) as project:
            project.embed()
            indexer = project.pipeline.images.source.indexer
            return indexer.embeddings.load(indexer.files.slots)

    def start_and_wait(workers, start=Workers.start):
        start(workers)
        workers._starter.join()

    here = embeddings("here")
    monkeypatch.setattr(Workers, "start", start_and_wait)
    monkeypatch.setattr("fewshot_gui.backbones.embedder.usable_cores", lambda: 2)
    monkeypatch.setattr("fewshot_gui.backbones.embedder._LARGE_JOB", 1)
    monkeypatch.delattr("fewshot_gui.sources.frame_embedder.decode")
    np.testing.assert_array_equal(embeddings("there"), here)


def test_small_visitors_are_told_apart_in_any_light_and_empty_frames_stay_empty(project, camera):
    label_two_visits(project, camera[1])
    project.embed()
    assert labels(project) == camera[1]


def test_frames_get_less_confidence_than_the_borrowed_head_would_give(project, camera, tmp_path, monkeypatch):
    def confidences():
        with Project.open(tmp_path / "p.fewshot") as reopened:
            return np.array([each.confidence for each in reopened.predictions()])

    label_two_visits(project, camera[1])
    project.embed()
    project.close()
    softened = confidences()
    monkeypatch.setattr("fewshot_gui.methods.weights._FIXED_CAMERA_SHARPNESS", 1)
    assert softened.mean() < confidences().mean()


def test_examples_from_outside_are_compared_with_the_folder(project, camera):
    for path in list(camera[1])[:6]:
        (project.folder / path).unlink()
    project.pipeline.refresh()
    label_two_visits(project, camera[1], camera[0])
    project.embed()
    assert labels(project) == dict(list(camera[1].items())[6:])


def test_a_moved_card_and_an_unreadable_frame_cost_no_second_reading(project, camera, tmp_path, described):
    (project.folder / "broken.jpg").write_bytes(b"")
    label_two_visits(project, camera[1])
    project.embed()
    before = labels(project)
    project.close()
    described.clear()
    with Project.open(tmp_path / "p.fewshot") as again:
        assert labels(again) == before
        again.relink((tmp_path / "card").rename(tmp_path / "moved"))
        again.embed()
        assert labels(again) == before
        assert again.prediction("broken.jpg").status == "unreadable"
    assert not described


def test_frames_keep_their_predictions_while_a_changed_batch_is_read_in_the_background(
    project, camera, described
):
    label_two_visits(project, camera[1])
    project.embed()
    assert labels(project) == camera[1]
    described.clear()
    (project.folder / list(camera[1])[-1]).unlink()
    project.pipeline.refresh()
    expected, deadline = dict(list(camera[1].items())[:-1]), time.monotonic() + 120
    project.pipeline.poll()
    assert labels(as_window(project)) == expected
    while project.pipeline.images.progress and time.monotonic() < deadline:
        time.sleep(0.05)
        project.pipeline.poll()
    assert described == [len(expected)]


def test_a_detectors_best_box_decides_the_crop_and_undo_takes_it_back(project, camera, tmp_path):
    (boxed, *_), file = camera[1], tmp_path / "md.json"
    found = [{"category": "1", "conf": conf, "bbox": [conf - 0.3, 0.1, 0.2, 0.2]} for conf in (0.4, 0.9)]
    images = [{"file": path, "detections": found if path == boxed else []} for path in camera[1]]
    file.write_text(json.dumps({"images": images}))

    def crops():
        project.embed()
        folder = project.pipeline.images
        return folder.indexer.embeddings.load(folder.items.slots).reshape(len(images), 4, -1)[:, 1]

    before = crops()
    assert "24 matched, 0 not matched; 1 frame with a box" in str(import_labels(project, file))
    values = project.metadata(boxed)
    assert (values["detection box"], values["detection confidence"]) == (
        "0.60000 0.10000 0.80000 0.30000",
        "0.9",
    )
    assert [
        path for path, same in zip(sorted(camera[1]), (crops() == before).all(1), strict=True) if not same
    ] == [boxed]
    assert project.classes == []
    project.undo()
    assert np.array_equal(crops(), before)


def test_what_cannot_work_on_frames_says_so(project, camera, tmp_path, capsys):
    label_two_visits(project, camera[1])
    project.embed()
    with pytest.raises(FewshotError, match="compared with each other"):
        export(project, tmp_path / "model.onnx")
    assert main(["embed", str(tmp_path / "p.fewshot"), "--scheduler", "unused://"])
    assert "Leave out --scheduler" in capsys.readouterr().err


def test_before_any_empty_example_a_visit_is_learned_from_a_frame_that_shows_its_animal(project, camera):
    stamp = "2024:03:01 01:59:59"  # a second before the third visit
    paths = list(camera[1])
    with Image.open(project.folder / paths[8]) as frame:
        exif = frame.getexif()
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = stamp
        frame.save(project.folder / "early.jpg", exif=exif, quality=90)
    project.embed()
    project.label_sequence("early.jpg", "ladybird")
    results = project.predictions()
    (slot,) = results.training_set.yes.of_class(results.classes.index("ladybird"))
    assert results.items.paths[results.slots.tolist().index(slot)] == paths[6]

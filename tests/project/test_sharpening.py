"""Damping in a project: at once for a program, and in the background for a window."""

import time

import pytest

from fewshot_gui import Project
from fewshot_gui.project.snapshot import embedding_status
from tests.project.patterns import by_class, draw_patterns, start_project
from tests.project.plain import as_window


@pytest.fixture
def file(tmp_path, monkeypatch):
    """A project of 104 images that have been read, in a cache that has no crops."""
    monkeypatch.setenv("FEWSHOT_CACHE", str(tmp_path / "cache"))
    draw_patterns(tmp_path / "photos", range(104), noise=2)
    start_project(tmp_path / "p.fewshot", tmp_path / "photos").close()
    return tmp_path / "p.fewshot"


def label_some(project):
    project.label_many(by_class([f"{'abcd'[number % 4]}{number}.png" for number in range(8)]))


def novelties(project):
    return [prediction.novelty for prediction in project.predictions()]


def poll_until(pipeline, condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        pipeline.poll()
        time.sleep(0.005)


def test_a_window_sorts_first_and_ends_where_a_program_does(file, tmp_path, monkeypatch):
    with Project.open(file) as project:
        label_some(project)
        project, pipeline = as_window(project), project.pipeline
        pipeline.runner.pause(True)
        poll_until(pipeline, lambda: embedding_status(pipeline).background)
        assert embedding_status(pipeline).progress is None
        at_first = novelties(project)
        pipeline.runner.pause(False)
        poll_until(pipeline, lambda: pipeline.predictor.prepared.crop_count == 208)
        assert embedding_status(pipeline).background is None
        sharpened = novelties(project)
    assert sharpened != pytest.approx(at_first, abs=1e-3)

    monkeypatch.setenv("FEWSHOT_CACHE", str(tmp_path / "another cache"))
    with Project.open(file) as project:
        project.embed()
        assert novelties(project) == pytest.approx(sharpened, abs=1e-4)


def test_a_sharpened_project_opens_sharpened(file):
    with Project.open(file) as project:
        label_some(project)
        expected = novelties(project)
    with Project.open(file) as project:
        project.pipeline.poll(wait=True)
        assert novelties(as_window(project)) == pytest.approx(expected, abs=1e-4)


def test_a_file_that_goes_before_it_is_cropped_is_passed_over(file, tmp_path):
    with Project.open(file) as project:
        label_some(project)
        (tmp_path / "photos" / "a100.png").unlink()
        assert project.predictions().prepared.crop_count == 206

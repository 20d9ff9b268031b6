"""A live project on two trunks. Small cuts of our own stand in for both."""

import json
import time
from dataclasses import replace

import pytest

from fewshot_gui import FewshotError, Project
from fewshot_gui.backbones import dinov2, load_model, trunks
from fewshot_gui.backbones.download import Release
from fewshot_gui.exchange import export
from fewshot_gui.project.snapshot import take_snapshot
from tests.project.plain import as_window


@pytest.fixture
def two_trunks(folder, kinds, tmp_path, monkeypatch):
    """The file of a project with examples, of which nothing has been embedded."""
    monkeypatch.setenv("FEWSHOT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(trunks, "TRUNKS", [*trunks.TRUNKS, replace(dinov2.DISTILLED, name="second")])
    first = {"trunk": "fewshot-small", "preprocessing": {"size": 28}, "features": ["mean:1"]}
    (tmp_path / "model").mkdir()
    card = {"format": 1, **first, "second": first | {"trunk": "second", "features": ["std:1"]}}
    (tmp_path / "model" / "card.json").write_text(json.dumps(card))
    with Project.create(tmp_path / "p.fewshot", folder, model=tmp_path / "model") as project:
        project.label_many({name: paths[:2] for name, paths in kinds.items()})
    return tmp_path / "p.fewshot"


def poll_until(project, condition, **options):
    """Return the snapshots up to the first that meets the condition."""
    snapshots, deadline = [], time.monotonic() + 60
    while not snapshots or not condition(snapshots[-1]):
        assert time.monotonic() < deadline
        time.sleep(0.02)
        project.pipeline.poll(**options)
        snapshots.append(take_snapshot(project.pipeline))
    return snapshots


def is_sorted(snapshot):
    return snapshot.reading.progress is None and (snapshot.predictions.nearest >= 0).all()


def test_the_folder_is_sorted_by_the_first_trunk_then_by_both_and_never_unsorted(two_trunks):
    with Project.open(two_trunks) as project:
        early = poll_until(project, is_sorted)[-1]
        assert early.reading.awaits_second_trunk
        assert len(project.pipeline.model.parts) == 1
        later = poll_until(project, lambda snapshot: not snapshot.reading.awaits_second_trunk)
        assert all(map(is_sorted, later))
        live = [row.distances for row in project.predictions()]
    assert not (early.predictions.novelty == later[-1].predictions.novelty).all()
    with Project.open(two_trunks) as project:
        assert [row.distances for row in project.predictions()] == live
        assert not poll_until(project, is_sorted)[0].reading.awaits_second_trunk


def test_the_trunks_stay_while_a_job_is_using_the_embeddings(two_trunks):
    with Project.open(two_trunks) as project:
        poll_until(project, lambda snapshot: snapshot.reading.background)
        done = poll_until(project, lambda snapshot: not snapshot.reading.background, may_restart=False)
        assert done[-1].reading.awaits_second_trunk


def test_the_download_waits_for_consent_and_its_failure_leaves_the_folder_sorted(two_trunks, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    absent = Release("tests/absent", "a" * 40)
    trunks.TRUNKS[-1] = replace(trunks.TRUNKS[-1], downloads=(absent,), consent_megabytes=900)
    model = load_model(two_trunks.with_name("model"))
    with Project.open(two_trunks) as project:
        with pytest.raises(FewshotError, match="a download of 900 MB"):
            project.embed()
        poll_until(project, is_sorted)
        reading = poll_until(project, is_sorted)[-1].reading
        assert (reading.megabytes_to_ask_for, reading.background, reading.problem) == (900, None, None)
        assert "first trunk alone" in export(as_window(project), two_trunks.with_name("labels.csv")).note
        for _ in range(2):
            project.use(model.name)
            assert take_snapshot(project.pipeline).reading.second_trunk_problem is None
            failed = poll_until(project, lambda snapshot: snapshot.reading.second_trunk_problem)[-1]
            assert "could not be downloaded" in failed.reading.second_trunk_problem
            assert is_sorted(failed)


def test_an_export_waits_for_the_second_trunk_and_is_the_same_as_from_python(two_trunks, tmp_path):
    with Project.open(two_trunks) as project:
        assert poll_until(project, is_sorted)[-1].reading.awaits_second_trunk
        export(as_window(project), tmp_path / "live.csv")
        assert not poll_until(project, is_sorted)[0].reading.awaits_second_trunk
    with Project.open(two_trunks) as project:
        export(project, tmp_path / "python.csv", embed=True)
    assert (tmp_path / "live.csv").read_text() == (tmp_path / "python.csv").read_text()

"""Boxes as the rows of a project."""

import io
import shutil

import numpy as np
import pytest
from PIL import Image

from fewshot_gui import FewshotError, Project, export, import_labels
from fewshot_gui.exchange import FORMATS
from fewshot_gui.images import crops, decode
from fewshot_gui.images.demo import draw_trays
from fewshot_gui.items.box import overlaps
from fewshot_gui.sources.found_boxes import Searched
from tests.project.plain import import_detections, snapshot_of

BOX, OTHER = (0.25, 0.25, 0.5, 0.5), (0.5, 0.5, 0.75, 0.875)


@pytest.fixture(scope="session")
def trays(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trays")
    return folder, draw_trays(folder, count=4)


@pytest.fixture
def boxed(trays, tmp_path):
    """A project of objects with no boxes, and the first file's name."""
    folder = shutil.copytree(trays[0], tmp_path / "trays")
    with Project.create(tmp_path / "trays.fewshot", folder, objects=True) as project:
        yield project, min(trays[1])


@pytest.fixture
def detected(boxed, trays):
    """`boxed`, with another detector's boxes in three images, and a name for those of the first."""
    project, first = boxed
    truth = dict(sorted(trays[1].items())[:3])
    (project.folder / max(trays[1])).unlink()
    import_detections(project, {path: [box for _, box in own] for path, own in truth.items()})
    project.embed()
    for name, box in truth[first]:
        project.label(first, name, box=box)
    return project, truth


def listed(project):
    return {each.path: (each.label, each.status) for each in project.predictions()}


def in_file(project, name):
    return [each for each in project.predictions() if each.path.startswith(f"{name}#")]


def test_a_box_is_a_row_with_a_path_that_label_reject_and_unlabel_take(boxed):
    project, first = boxed
    assert listed(project) == {}
    project.label(first, "a", box=BOX)
    project.label(first, "b", box=OTHER)
    path = f"{first}#xywh=160,120,160,120"
    assert listed(project) == {path: ("a", "confirmed"), f"{first}#xywh=320,240,160,180": ("b", "confirmed")}
    assert project.prediction(path).box == BOX
    project.label(project.folder / path, "b")
    project.label(first, "b", box=(0.2501, 0.25, 0.5, 0.5))  # the same pixels
    assert [each.label for each in project.predictions()] == ["b", "b"]
    project.reject(path, "b")
    assert project.prediction(path).label is None
    project.unlabel(path)
    assert path not in listed(project)
    project.undo(), project.undo()
    assert listed(project)[path] == ("b", "confirmed")
    project.label(f"{first}#xywh=0,0,64,48", "a")
    assert project.predictions()[0].box == (0, 0, 0.1, 0.1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda project, path: project.label(path, "a"), "Give a box"),
        (lambda project, path: project.label(f"{path}#xywh=600,0,64,48", "a"), "leaves the image of 640 by"),
        (lambda project, path: project.label(f"{path}#xywh=1,1,0,48", "a"), "is empty"),
        (lambda project, path: project.label(f"{path}#xywh=1,1,9,9", "a", box=BOX), "an object already"),
        (lambda project, path: project.delete_objects(path), "is an image"),
        (lambda project, path: project.mark_done(f"{path}#xywh=1,1,9,9"), "is an object"),
        (lambda project, path: project.find_objects(), "nothing to look for"),
        (lambda project, path: project.frame(tiles=2), "no region or tiles"),
        (lambda project, path: project.prediction(path), "no such object"),
    ],
)
def test_wrong_calls_say_why_and_change_nothing(boxed, call, message):
    with pytest.raises(FewshotError, match=message):
        call(*boxed)
    assert not boxed[0].undo()


def test_a_project_of_whole_images_refuses_to_find(project):
    with pytest.raises(FewshotError, match="objects=True"):
        project.find_objects()


def test_boxes_follow_moved_copied_and_missing_files_with_odd_names(boxed, tmp_path):
    project, first = boxed
    project.label(first, "a", box=BOX)
    project.close()
    odd = ["no #1.png", "x.png#xywh=1,2,3,4.png"]
    shutil.copy(project.folder / first, project.folder / odd[0])
    (project.folder / first).rename(project.folder / odd[1])
    paths = [f"{name}#xywh=160,120,160,120" for name in odd]
    with Project.open(tmp_path / "trays.fewshot") as project:
        project.label(paths[1], "b")
        assert listed(project) == dict.fromkeys(paths, ("b", "confirmed"))
    for name in odd:
        (project.folder / name).unlink()
    with Project.open(tmp_path / "trays.fewshot") as project:
        assert listed(project) == {paths[0]: ("b", "missing")}


def test_a_path_counts_the_pixels_of_the_upright_image(boxed):
    project, _ = boxed
    (exif := Image.Exif())[274] = 6
    Image.new("RGB", (60, 20)).save(project.folder / "turned.jpg", exif=exif)
    project.label("turned.jpg", "a", box=(0, 0.5, 1, 1))
    assert list(listed(project)) == ["turned.jpg#xywh=0,30,20,30"]


def test_objects_are_classified_reviewed_and_audited_like_images(detected):
    project, truth = detected
    rest = [
        (each, name)
        for path in list(truth)[1:]
        for name, box in truth[path]
        for each in in_file(project, path)
        if each.box == pytest.approx(box)
    ]
    assert len(rest) == sum(map(len, truth.values())) - len(truth[min(truth)])
    assert np.mean([each.nearest == name for each, name in rest]) > 0.8
    assert {*project.suggest(5)} <= {each.path for each, _ in rest}
    audit = project.start_audit(target=0.5, min_confidence=0)
    while audit.outcome == "open":
        audit = project.answer_audit(project.prediction(audit.question).nearest)
    assert audit.holds
    assert "accepted" in {status for _, status in listed(project).values()}


def test_objects_that_are_less_like_the_examples_still_count(detected):
    project, truth = detected
    project.unlabel([each.path for each in in_file(project, min(truth))[1:]])
    assert max(each.novelty for each in project.predictions()) > 1
    assert {each.status for each in project.predictions()} == {"confirmed", "predicted"}
    project.set_unknown_threshold(1)
    assert "unknown" in {each.status for each in project.predictions()}


def test_naming_an_object_keeps_the_rows(detected):
    project, truth = detected
    before = snapshot_of(project).listing
    project.label(in_file(project, max(truth))[0].path, "other")
    assert snapshot_of(project).listing is before


def test_deleting_moving_and_marking_as_done_can_be_undone(detected, tmp_path):
    project, truth = detected
    start, (wrong, off, *others) = listed(project), in_file(project, last := max(truth))
    project.delete_objects(wrong.path)
    moved = project.move_object(off.path, (*off.box[:2], off.box.right - 0.01, off.box.bottom))
    assert listed(project).keys() == start.keys() - {wrong.path, off.path} | {moved}
    assert listed(project)[moved] == (off.label or off.nearest, "confirmed")
    project.mark_done(last)
    assert [each.status for each in in_file(project, last)] == ["confirmed"] * (len(others) + 1)
    with Project.open(tmp_path / "trays.fewshot") as again:
        assert listed(again) == listed(project)
    project.undo()
    project.mark_done(last, confirm=False)
    assert [each.path for each in in_file(project, last)] == [moved]
    for _ in range(3):
        project.undo()
    assert listed(project) == start


def test_an_image_is_decoded_once_for_all_its_boxes(boxed, monkeypatch):
    project, first = boxed
    pixels = np.random.default_rng().integers(255, size=(48, 64, 3), dtype=np.uint8)  # in no cache
    Image.fromarray(pixels).save(project.folder / first)
    for step in range(5):
        project.label(first, "a", box=(step / 10, 0, 0.5 + step / 10, 0.5))
    calls = []
    monkeypatch.setattr(crops, "decode", lambda *args: calls.append(args) or decode(*args))
    project.pipeline.images.source.embed(lambda progress: None)
    assert len(calls) == 1
    assert len(set(project.pipeline.images.items.slots.tolist()) - {-1}) == 5


def test_an_unreadable_image_is_listed(detected):
    project, _ = detected
    (project.folder / "empty.jpg").touch()
    project.embed()
    assert listed(project)["empty.jpg"] == (None, "unreadable")
    with pytest.raises(FewshotError, match="empty"):
        project.label("empty.jpg", "a", box=BOX)


def test_a_box_that_barely_moved_stays():
    first = Searched((100, 100)).updated(2, np.array([BOX, OTHER]), np.ones(2), np.empty((0, 4)))
    shifted = first.boxes + np.array([[0.01], [0.1]])
    second = first.updated(4, shifted, np.ones(2), np.empty((0, 4)))
    assert np.array_equal(second.boxes[0], first.boxes[0])
    assert np.allclose(second.boxes[1], shifted[1])


def test_a_few_boxed_images_find_the_rest_and_corrections_hold(boxed, trays, tmp_path):
    project, truth = boxed[0], dict(sorted(trays[1].items()))
    for path in list(truth)[:2]:
        for name, box in truth[path]:
            project.label(path, name, box=box)
    drawn, tasks = listed(project), set()
    project.find_objects(progress=lambda progress: tasks.add(progress.task))
    assert "Finding objects" in tasks
    assert drawn.items() <= listed(project).items()
    found = in_file(project, last := max(truth))
    overlap = overlaps(np.array([each.box for each in found]), np.array([box for _, box in truth[last]]))
    assert (overlap.max(0) > 0.5).mean() >= 0.7
    assert (overlap.max(1) > 0.5).mean() >= 0.7

    project.label(found[0].path, "other")
    project.unlabel(found[0].path)
    assert project.prediction(found[0].path).status != "confirmed"
    with Project.open(tmp_path / "trays.fewshot") as again:
        assert listed(again) == listed(project)
    project.delete_objects(found[0].path)
    project.find_objects()
    assert (
        overlaps(np.array([each.box for each in in_file(project, last)]), np.array([found[0].box])).max()
        <= 0.5
    )


def test_another_project_starts_from_the_boxes_and_needs_no_file(detected, trays, tmp_path):
    project, truth = detected
    project.mark_done(min(truth))
    shutil.rmtree(project.folder)
    (new := tmp_path / "new").mkdir()
    shutil.copy(trays[0] / (last := max(trays[1])), new)
    with Project.create(tmp_path / "new.fewshot", new) as other:
        other.add_examples_from(tmp_path / "trays.fewshot")
        other.find_objects()
        found = other.predictions()
        overlap = overlaps(
            np.array([each.box for each in found]), np.array([box for _, box in trays[1][last]])
        )
        named = [
            found[at].nearest == name for at, (name, _) in zip(overlap.argmax(0), trays[1][last], strict=True)
        ]
        assert (named & (overlap.max(0) > 0.5)).mean() > 0.5
        example = snapshot_of(other).classes[0].examples[0].path
        assert Image.open(io.BytesIO(other.pipeline.images.content(example))).width < 320
        other.unlabel(example)
        assert example not in [each.path for each in snapshot_of(other).classes[0].examples]


def test_exports_hold_objects_or_refuse(detected, tmp_path):
    project, truth = detected
    named = {each.path: each for each in in_file(project, min(truth))}
    export(project, tmp_path / "crops", "folders")
    files = sorted((tmp_path / "crops").glob("*/*.png"))
    assert sorted(file.parent.name for file in files) == sorted(each.label for each in named.values())
    assert decode(files[0]).size[0] == pytest.approx(1.2 * int(files[0].stem.split("_")[-2]), rel=0.1)
    export(project, tmp_path / "labels.csv", include="confirmed")
    project.label(list(named), "other")
    assert import_labels(project, tmp_path / "labels.csv", on_conflict="replace").replaced == len(named)
    assert [each.label for each in in_file(project, min(truth))] == [each.label for each in named.values()]
    for name, format in FORMATS.items():
        if format.whole_images_only:
            with pytest.raises(FewshotError, match="labels whole images"):
                export(project, tmp_path / f"{name}{format.suffix}", name)
    for name in ("jsonl", "counts", "huggingface", "fiftyone", "html"):
        assert not export(project, tmp_path / f"{name}{FORMATS[name].suffix}", name).left_out


def test_objects_survive_the_merging_of_identical_images(boxed, tmp_path):
    project, first = boxed
    shutil.copy(project.folder / first, project.folder / "twin.png")
    project.pipeline.refresh()
    with project.pipeline.edit("Tag") as edit:  # as while the file could not be opened
        edit.tag(edit.item("twin.png", None), edit.ensure_tag("blurred"))
    project.label(first, "a", box=BOX)
    project.mark_done(first)
    project.close()
    with Project.open(tmp_path / "trays.fewshot") as again:
        assert list(listed(again).values()) == [("a", "confirmed")] * 2
        state = again.pipeline.store.state
        assert len(state.images) == 1
        assert state.done.keys() == state.images.keys()


def test_classes_with_objects_are_merged_and_deleted_with_several_labels(detected):
    project, truth = detected
    start, (one, other, *_) = listed(project), project.classes
    project.allow_several_labels()
    project.label(path := in_file(project, max(truth))[0].path, one)
    project.label(path, other)
    assert {one, other} <= set(project.prediction(path).labels)
    project.merge_classes(one, other)
    for name in project.classes:
        project.delete_class(name)
    assert listed(project) == dict.fromkeys(start, (None, "pending"))


def test_confirming_every_found_object_leaves_its_image_unfinished(detected):
    project, truth = detected
    (project.folder / "broken.png").write_bytes(b"no picture")
    project.embed()
    for found in project.predictions():
        if found.box:
            project.label(found.path, found.nearest)
    assert (project.next_page(), project.unfinished_images()) == (None, list(truth))
    project.mark_done(min(truth))
    assert project.unfinished_images() == list(truth)[1:]

import csv
import io
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from sklearn.metrics import cohen_kappa_score

from fewshot_gui import FewshotError, Project, export, import_labels
from fewshot_gui.cli import main
from fewshot_gui.items.agreement import Agreement
from fewshot_gui.storage.author import author_name, set_author_name
from tests.project.plain import done_images, drawn, snapshot_of, start, with_status, write
from tests.storage.released.photos import write_photos

RELEASED = Path(__file__).parents[1] / "storage" / "released"


@pytest.fixture
def name(monkeypatch):
    monkeypatch.setenv("FEWSHOT_AUTHOR", "mine")
    return lambda author: monkeypatch.setenv("FEWSHOT_AUTHOR", author)


@pytest.fixture
def mine(tmp_path, name, request):
    with start(tmp_path, 10, multi_label=getattr(request, "param", False)) as project:
        project.label_many({"up": "0.bmp", "down": "1.bmp"})
        yield project


@pytest.fixture
def file(tmp_path):
    return tmp_path / "theirs.fewshot"


@pytest.fixture
def theirs(mine, tmp_path, file):
    """A copy of `mine`."""
    with Project.open(shutil.copy(tmp_path / "p.fewshot", file)) as project:
        yield project


def labels(project):
    return with_status(project, "confirmed")


def exported(project, tmp_path):
    export(project, tmp_path / "out.csv", overwrite=True, authors=True)
    with (tmp_path / "out.csv").open(encoding="utf-8-sig") as rows:
        return {row["path"]: row for row in csv.DictReader(rows)}


@pytest.mark.parametrize(
    ("options", "stands"), [({"on_conflict": "replace"}, "down"), ({"on_conflict": "keep"}, "up")]
)
def test_copies_come_together_in_one_undo_step(mine, theirs, file, name, tmp_path, options, stands):
    mine.label(["2.bmp", "4.bmp"], "up")
    mine.label("3.bmp", "down")
    name("Åsa")
    theirs.label_many({"up": "2.bmp", "down": ["3.bmp", "4.bmp"], "grey": "5.bmp"})
    theirs.reject("6.bmp", "down")
    before, their_rows, stored = labels(mine), exported(theirs, tmp_path), file.read_bytes()

    imported = import_labels(mine, file, **options)

    assert labels(mine) == before | {"4.bmp": stands, "5.bmp": "grey"}
    assert (imported.matched, imported.replaced, imported.kept) == (7, stands == "down", stands == "up")
    ((path, one, other),) = [(each.path, each.mine, each.theirs) for each in imported.disagreements]
    assert (path, one[:3], other[:3]) == ("4.bmp", ("up", True, "mine"), ("down", True, "Åsa"))
    agreement = imported.agreement
    assert (agreement.compared, agreement.agreed, agreement.inherited) == (3, 2, 2)
    assert "kappa 0.40" in str(imported)
    rows = exported(mine, tmp_path)
    assert [rows[f"{number}.bmp"]["author"] for number in (2, 5, 6, 7)] == ["mine", "Åsa", "Åsa", ""]
    assert rows["6.bmp"]["status:down"] == "rejected"
    assert rows["5.bmp"]["answered"] == their_rows["5.bmp"]["answered"] != ""
    assert file.read_bytes() == stored
    mine.undo()
    assert (labels(mine), mine.classes) == (before, ["up", "down"])


def test_importing_again_changes_nothing_and_does_not_raise_agreement(mine, theirs, file, name):
    name("other")
    theirs.label(["2.bmp", "4.bmp"], "up")
    import_labels(mine, file)
    again = import_labels(mine, file)
    assert (again.agreement.compared, again.agreement.inherited, again.agreement.kappa) == (0, 4, None)
    mine.undo()
    assert len(labels(mine)) == 2


def test_what_i_changed_after_the_copy_is_not_changed_back(mine, theirs, file):
    mine.label("0.bmp", "down")
    mine.unlabel("1.bmp")
    imported = import_labels(mine, file)
    assert (labels(mine), imported.disagreements) == ({"0.bmp": "down"}, ())
    assert "2 passed over" in str(imported)


def test_their_correction_of_my_answer_is_a_disagreement_but_no_independent_one(mine, theirs, file, name):
    name("other")
    theirs.label("0.bmp", "down")
    imported = import_labels(mine, file)
    assert (labels(mine)["0.bmp"], imported.replaced, imported.agreement.compared) == ("down", 1, 0)


def test_classes_that_were_renamed_or_deleted_stay_so(mine, theirs, file):
    mine.rename_class("up", "above")
    theirs.rename_class("down", "below")
    theirs.label_many({"up": "2.bmp", "below": "3.bmp"})
    assert import_labels(mine, file).disagreements == ()
    assert labels(mine) == {"0.bmp": "above", "1.bmp": "down", "2.bmp": "above", "3.bmp": "down"}
    mine.delete_class("down")
    mine.add_class("grey")  # which takes the id of down
    import_labels(mine, file)
    assert (mine.classes, set(labels(mine).values())) == (["above", "grey"], {"above"})
    theirs.label("5.bmp", "below")
    import_labels(mine, file)
    assert labels(mine)["5.bmp"] == "below"


def test_an_earlier_name_means_nothing_in_an_unrelated_project(mine, file, name):
    mine.rename_class("up", "above")
    name("other")
    with Project.create(file, mine.folder, model="pixels") as theirs:
        theirs.label("2.bmp", "up")
    import_labels(mine, file)
    assert mine.classes == ["above", "down", "up"]


def test_class_details_and_tags_carry_over(mine, theirs, file):
    theirs.label("2.bmp", "person")
    theirs.describe("up", "bright above")
    theirs.recolour_class("person", "#123456")
    theirs.group_classes(["up", "down"], "halves")
    theirs.set_private("person")
    theirs.set_key("person", "p")
    theirs.tag("3.bmp", "blurred")
    import_labels(mine, file)
    one, other = (each.pipeline.store.state.ordered_classes() for each in (mine, theirs))
    assert one == [each._replace(position=None) for each in other]
    assert mine.tags == {"blurred": ["3.bmp"]}


def test_halves_of_a_folder_are_matched_by_content_whatever_the_names(tmp_path, name):
    for half, seeds in {"a": (0, 1), "b": (3, 2)}.items():
        for number, seed in enumerate(seeds):
            write(tmp_path / "all" / half / f"{number}.bmp", drawn(seed))
        with Project.create(tmp_path / f"{half}.fewshot", tmp_path / "all" / half, model="pixels") as project:
            project.label_many({["up", "down"][seed % 2]: f"{at}.bmp" for at, seed in enumerate(seeds)})
    with Project.open(tmp_path / "a.fewshot") as half, pytest.raises(FewshotError, match="two halves"):
        import_labels(half, tmp_path / "b.fewshot")
    for half in "ab":
        arguments = tmp_path / "all.fewshot", tmp_path / f"{half}.fewshot", "--folder", tmp_path / "all"
        assert not main(["import", *map(str, arguments)])
    with Project.open(tmp_path / "all.fewshot") as whole:
        assert labels(whole) == {"a/0.bmp": "up", "a/1.bmp": "down", "b/0.bmp": "down", "b/1.bmp": "up"}


def test_a_file_that_was_saved_anew_is_matched_by_path(mine, tmp_path):
    for number in (2, 3):
        Image.open(io.BytesIO(drawn(number))).save(data := io.BytesIO(), "PNG")
        write(tmp_path / "other" / f"{number}.bmp", data.getvalue())
    write(tmp_path / "other" / "4.bmp", drawn(41))
    with Project.create(tmp_path / "o.fewshot", tmp_path / "other", model="pixels") as other:
        other.label(["2.bmp", "3.bmp", "4.bmp"], "up")
    imported = import_labels(mine, tmp_path / "o.fewshot")
    assert (imported.matched, [each.path for each in imported.unmatched]) == (2, ["4.bmp"])
    assert [labels(mine)[name] for name in ("2.bmp", "3.bmp")] == ["up", "up"]


def test_a_frame_of_the_same_name_from_another_card_is_not_matched(mine, tmp_path):
    write(tmp_path / "june" / "2.bmp", drawn(2) + b"\0")
    write(tmp_path / "june" / "3.bmp", drawn(3))
    with Project.create(
        tmp_path / "o.fewshot", tmp_path / "june", model="pixels", camera_traps=True
    ) as other:
        other.label(["2.bmp", "3.bmp"], "up")
    imported = import_labels(mine, tmp_path / "o.fewshot")
    assert (imported.matched, [each.path for each in imported.unmatched]) == (1, ["2.bmp"])


def test_an_example_from_outside_the_folder_comes_along(mine, theirs, file, tmp_path):
    write(tmp_path / "outside.bmp", drawn(50))
    theirs.label(tmp_path / "outside.bmp", "up")
    (tmp_path / "outside.bmp").unlink()
    import_labels(mine, file)
    path = snapshot_of(mine).classes[0].examples[-1].path
    assert mine.pipeline.images.content(path) == drawn(50)


def test_accepted_predictions_stay_so_and_never_replace_a_person(mine, theirs, file, tmp_path):
    (tmp_path / "accepted.csv").write_text("path,label,status\n2.bmp,up,accepted\n3.bmp,up,accepted\n")
    import_labels(theirs, tmp_path / "accepted.csv")
    mine.label("3.bmp", "down")
    imported = import_labels(mine, file)
    assert (with_status(mine, "accepted"), labels(mine)["3.bmp"]) == ({"2.bmp": "up"}, "down")
    assert (imported.disagreements, imported.agreement.compared) == ((), 0)
    assert exported(mine, tmp_path)["2.bmp"]["author"] == ""


@pytest.mark.parametrize("mine", [True], indirect=True)
def test_with_several_labels_each_class_is_settled_alone_and_boxes_join(mine, theirs, file, name):
    mine.label("2.bmp", "up", box=(0, 0, 0.5, 0.5))
    mine.reject("2.bmp", "down")
    name("other")
    theirs.label("2.bmp", "up", box=(0.5, 0.5, 1, 1))
    theirs.label_many({"down": "2.bmp", "grey": "2.bmp"})
    imported = import_labels(mine, file, on_conflict="keep")
    assert [(str(each.mine), str(each.theirs)) for each in imported.disagreements] == [("not down", "down")]
    assert mine.predictions()[2].statuses == {"up": "confirmed", "down": "rejected", "grey": "confirmed"}
    state = mine.pipeline.store.state
    assert state.boxes(image := state.image_at["2.bmp"], 1) == ((0, 0, 0.5, 0.5), (0.5, 0.5, 1, 1))
    assert state.answers[image][1].author == "mine"


def test_two_labels_for_one_image_are_not_squeezed_into_one(mine, theirs, file):
    theirs.allow_several_labels()
    theirs.label_many({"up": ["2.bmp", "4.bmp"], "down": "2.bmp"})
    (left_out,) = import_labels(mine, file).unmatched
    assert (left_out.path, "several labels" in left_out.reason, len(labels(mine))) == ("2.bmp", True, 3)


@pytest.mark.parametrize("old", ["one_label", "several_labels", "unread"])
def test_a_file_of_an_earlier_format_is_read_and_left_as_it_is(tmp_path, old):
    (tmp_path / "sent").mkdir()
    file = Path(shutil.copy(RELEASED / f"{old}.fewshot", tmp_path / "sent"))
    write_photos(tmp_path / "photos")
    with Project.create(
        tmp_path / "p.fewshot", tmp_path / "photos", model="pixels", multi_label=old == "several_labels"
    ) as project:
        import_labels(project, file)
        with Project.open(shutil.copy(file, tmp_path)) as migrated:
            assert labels(project) == labels(migrated) != {}
            assert with_status(project, "accepted") == with_status(migrated, "accepted")
    assert list(file.parent.iterdir()) == [file]
    assert file.read_bytes() == (RELEASED / file.name).read_bytes()


def test_what_is_no_colleagues_project_is_refused(mine, tmp_path):
    (tmp_path / "text.fewshot").write_text("path,label")
    Project.create(tmp_path / "new.fewshot", mine.folder, model="pixels").close()
    for source, cause in {"p": "itself", "text": "not a fewshot project", "new": "no answers"}.items():
        with pytest.raises(FewshotError, match=cause):
            import_labels(mine, tmp_path / f"{source}.fewshot")


def test_kappa_is_cohens():
    random, names = np.random.default_rng(0), list("abcd")
    one = random.choice(names, 300, p=[0.6, 0.3, 0.05, 0.05])
    other = np.where(random.random(300) < 0.7, one, random.choice(names, 300))
    pairs = [({mine: True}, {theirs: True}) for mine, theirs in zip(one, other, strict=True)]
    found = Agreement.of([*pairs, ({"a": True}, {"a": False})], names, 0, exclusive=True)
    assert (found.compared, found.kappa) == (300, pytest.approx(cohen_kappa_score(one, other)))
    by_class = [cohen_kappa_score(one == each, other == each) for each in names]
    assert [each.kappa for each in found.classes] == pytest.approx(by_class)


def test_exports_name_authors_only_when_asked(mine, tmp_path):
    export(mine, tmp_path / "plain.csv")
    export(mine, tmp_path / "named.jsonl", authors=True)
    first = json.loads((tmp_path / "named.jsonl").read_text(encoding="utf-8").splitlines()[0])
    assert (first["author"], first["answered"].endswith("+00:00")) == ("mine", True)
    plain = (tmp_path / "plain.csv").read_text(encoding="utf-8").splitlines()[0].split(",")
    assert list(exported(mine, tmp_path)["0.bmp"]) == [*plain, "author", "answered"]
    with Project.create(tmp_path / "again.fewshot", mine.folder, model="pixels") as again:
        import_labels(again, tmp_path / "out.csv")
        assert labels(again) == labels(mine)


def test_a_name_is_kept_for_the_user_and_the_environment_comes_first(monkeypatch, tmp_path):
    monkeypatch.setenv("FEWSHOT_HOME", str(tmp_path / "home"))
    monkeypatch.delenv("FEWSHOT_AUTHOR", raising=False)
    assert (author_name(), set_author_name(" Bench\n2 "), set_author_name("")) == (None, "Bench 2", None)
    monkeypatch.setenv("FEWSHOT_AUTHOR", "script")
    with pytest.raises(FewshotError, match="FEWSHOT_AUTHOR"):
        set_author_name("other")


def test_objects_that_two_people_boxed_a_little_differently_are_one(tmp_path, name, file):
    (tmp_path / "trays").mkdir()
    Image.open(io.BytesIO(drawn(0))).resize((100, 100)).save(tmp_path / "trays" / "a.png")
    options = {"folder": tmp_path / "trays", "model": "pixels"}
    with Project.create(tmp_path / "p.fewshot", **options, objects=True) as mine:
        mine.label("a.png", "seed", box=(0.1, 0.1, 0.3, 0.3))
        name("other")
        with Project.create(file, **options, objects=True) as theirs:
            theirs.label("a.png", "beetle", box=(0.11, 0.1, 0.3, 0.31))
            theirs.label("a.png", "beetle", box=(0.5, 0.5, 0.8, 0.8))
            theirs.mark_done("a.png", confirm=False)
        (disagreement,) = import_labels(mine, file, on_conflict="replace").disagreements
        assert disagreement.box == (0.1, 0.1, 0.3, 0.3)
        assert labels(mine) == {"a.png#xywh=10,10,20,20": "beetle", "a.png#xywh=50,50,30,30": "beetle"}
        assert [each.author for each in mine.pipeline.store.state.done.values()] == ["other"]
    with (
        Project.create(tmp_path / "whole.fewshot", **options) as whole,
        pytest.raises(FewshotError, match="labels objects"),
    ):
        import_labels(whole, file)


def test_a_disagreement_that_i_settled_stays_so_until_they_answer_anew(mine, theirs, file, name):
    mine.label("2.bmp", "up")
    name("other")
    theirs.label("2.bmp", "down")
    assert import_labels(mine, file, on_conflict="keep").kept == 1
    assert (import_labels(mine, file).disagreements, labels(mine)["2.bmp"]) == ((), "up")
    assert (import_labels(mine, file, on_conflict="replace").replaced, labels(mine)["2.bmp"]) == (1, "down")
    mine.undo()
    theirs.label("2.bmp", "grey")
    assert [disagreement.theirs.label for disagreement in import_labels(mine, file).disagreements] == ["grey"]


@pytest.mark.parametrize(("animal", "matched"), [(0, 2), (6, 1)])
def test_a_picture_of_the_same_scene_and_name_never_replaces_my_label(tmp_path, file, animal, matched):
    scene = np.add.outer(np.arange(120), np.arange(120)).astype(np.uint8)
    for card, quality in (("a", 95), ("b", 60)):
        write(tmp_path / card / "same.bmp", drawn(0))
        Image.fromarray(scene).save(tmp_path / card / "1.jpg", quality=quality)
        scene[50 : 50 + animal, 50 : 50 + animal] = 0
    with Project.create(file, tmp_path / "b", model="pixels") as theirs:
        theirs.label(["1.jpg", "same.bmp"], "badger")
    with Project.create(tmp_path / "p.fewshot", tmp_path / "a", model="pixels") as mine:
        mine.label("1.jpg", "fox")
        imported = import_labels(mine, file)
        assert (imported.matched, imported.replaced, labels(mine)["1.jpg"]) == (matched, 0, "fox")


SMALL, LARGE, FAR = (0, 0, 0.25, 0.25), (0, 0, 0.75, 0.75), (0.75, 0.75, 1, 1)


@pytest.fixture
def trays(tmp_path, file, name):
    """My project and their copy of it, in which one object is boxed and its image is done."""
    with start(tmp_path, 2, objects=True) as mine:
        mine.label("0.bmp", "seed", box=SMALL)
        mine.mark_done("0.bmp")
        with Project.open(shutil.copy(tmp_path / "p.fewshot", file)) as theirs:
            yield mine, theirs


def objects(project):
    return {tuple(row.box): row.label for row in project.predictions() if row.status == "confirmed"}


def move(project, box):
    project.move_object(project.predictions()[0].path, box)


@pytest.mark.parametrize("box", [(0, 0, 0.25, 0.375), LARGE, FAR])
def test_their_correction_of_a_box_comes_once_and_keeps_my_later_class(trays, file, name, box):
    mine, theirs = trays
    name("other")
    move(theirs, box)
    mine.label(mine.predictions()[0].path, "husk")
    for _ in range(2):
        import_labels(mine, file, on_conflict="keep")
        assert objects(mine) == {box: "husk"}


def test_my_correction_of_a_box_outlasts_their_old_or_moved_one(trays, file, name):
    mine, theirs = trays
    move(mine, FAR)
    mine.label(mine.predictions()[0].path, "husk")
    assert (import_labels(mine, file).disagreements, objects(mine)) == ((), {FAR: "husk"})
    name("other")
    move(theirs, LARGE)
    import_labels(mine, file, on_conflict="keep")
    assert objects(mine) == {FAR: "husk"}


@pytest.mark.parametrize(("my_later_class", "left"), [("seed", {}), ("husk", {SMALL: "husk"})])
def test_a_box_that_they_deleted_goes_unless_i_have_answered_it_since(trays, file, my_later_class, left):
    mine, theirs = trays
    theirs.delete_objects(theirs.predictions()[0].path)
    mine.label(mine.predictions()[0].path, my_later_class)
    import_labels(mine, file)
    assert objects(mine) == left


@pytest.mark.parametrize("who", [0, 1], ids=["I", "they"])
def test_an_image_that_either_of_us_reopened_is_not_done(trays, file, who):
    trays[who].mark_done("0.bmp", False)
    import_labels(trays[0], file)
    assert not done_images(trays[0])


@pytest.mark.parametrize(("counts", "stands", "disputed"), [((2, 5), 5, 0), ((5, 2), 5, 0), ((4, 5), 4, 1)])
def test_the_count_that_was_corrected_stands(tmp_path, file, name, counts, stands, disputed):
    with start(tmp_path, 2, camera_traps=True) as mine:
        mine.label("0.bmp", "fox")
        mine.set_count("0.bmp", 2)
        with Project.open(shutil.copy(tmp_path / "p.fewshot", file)) as theirs:
            for project, count in zip((mine, theirs), counts, strict=True):
                project.set_count("0.bmp", count)
        assert len(import_labels(mine, file, on_conflict="keep").disagreements) == disputed
        state = mine.pipeline.store.state
        assert [answer.count for answer in state.answers[state.image_at["0.bmp"]].values()] == [stands]


def test_their_done_mark_does_not_make_background_of_an_object_that_i_unlabelled(trays, file, name):
    mine, theirs = trays
    mine.unlabel("0.bmp")
    name("other")
    theirs.mark_done("0.bmp", False)
    theirs.mark_done("0.bmp")
    import_labels(mine, file)
    assert not done_images(mine)


def test_their_normal_class_comes_along_until_i_give_it_up(mine, theirs, file):
    theirs.label("4.bmp", "good")
    theirs.set_normal("good", false_alarms=0.1)
    assert "good is now the normal class" in str(import_labels(mine, file))
    state = mine.pipeline.store.state
    assert (state.normal_class.name, state.settings.false_alarms) == ("good", 0.1)
    mine.set_normal(None)
    import_labels(mine, file)
    assert mine.pipeline.store.state.normal_class is None

"""A class given to a sequence is an answer about the visit, and never about its frames."""

import csv
import shutil
from datetime import datetime

import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from fewshot_gui import FewshotError, Project, export, import_labels
from fewshot_gui.items.clock_shifts import ClockShift
from tests.cards import STUDY, draw_frame, label_visits, rows
from tests.project.test_guesses_stay_guesses import write_noise


def first(visit):
    return next(iter(visit))


def verdicts(project, visit):
    return [f"{found.status} {found.label}" for found in map(project.prediction, visit)]


def confirmed(project):
    return {found.path: found.label for found in project.predictions() if found.status == "confirmed"}


def records(project, tmp_path, *columns, **options):
    table = rows(export(project, tmp_path / "records.csv", "records", overwrite=True, **options).path)
    return [" ".join(row[column] for column in columns) for row in table]


def learned(project, name):
    results = project.predictions()
    slots = results.training_set.yes.of_class(results.classes.index(name))
    return [path for path, slot in zip(results.items.paths, results.slots, strict=True) if slot in slots]


def test_naming_a_visit_confirms_no_frame_and_gives_a_confirmed_record(traps, visits, tmp_path):
    traps.embed()
    traps.label_sequence(first(visits[2]), "fox", count=2)
    assert verdicts(traps, visits[2]) == ["predicted fox"] * 3
    traps.label_sequence(first(visits[5]), "empty")
    assert verdicts(traps, visits[2]) == ["predicted fox", "predicted empty", "predicted empty"]
    assert confirmed(traps) == visits[5]
    found = records(traps, tmp_path, "Species", "Time", "Count", "Status", "Confidence", include="confirmed")
    assert found == ["fox 06:40:00 2 confirmed "]
    assert all(traps.undo() for _ in range(2))
    assert not traps.pipeline.store.state.answers


def test_the_model_learns_from_the_frame_that_is_least_like_the_empty_ones(traps, visits):
    traps.embed()
    traps.label_sequence(first(visits[0]), "fox")
    assert learned(traps, "fox") == [first(visits[0])]
    traps.label_sequence(first(visits[5]), "empty")
    assert [visits[0][path] for path in learned(traps, "fox")] == ["fox"]
    assert learned(traps, "empty") == list(visits[5])
    traps.label_sequence(first(visits[2]), "fox")
    traps.label(first(visits[2]), "fox")  # its other frames are empty, and must not stand in for it
    assert set(learned(traps, "fox")) & set(visits[2]) == {first(visits[2])}


def test_settled_frames_and_counts_outlast_a_correction(traps, visits, tmp_path):
    traps.embed()
    shows, other, leaves = visits[0]
    traps.label_sequence(shows, "fox", count=3)
    traps.label(shows, "fox")
    traps.label(leaves, "empty")
    traps.label_sequence(other, "jackal")
    assert confirmed(traps) == {shows: "jackal", leaves: "empty"}
    assert records(traps, tmp_path, "Species", "Count", include="confirmed") == ["jackal 3"]
    traps.label([shows, other], "wolf")
    assert records(traps, tmp_path, "Species", "Count", include="confirmed") == ["wolf 3"]


def test_a_second_species_in_one_frame_stays_when_the_visit_is_renamed(traps, visits, tmp_path):
    traps.label_sequence(first(visits[1]), "fox")
    traps.label(list(visits[1])[2], "skunk")
    traps.label_sequence(first(visits[1]), "jackal")
    assert records(traps, tmp_path, "Species", "Time") == ["jackal 06:20:00", "skunk 06:20:04"]


@pytest.mark.parametrize("several", [False, True])
def test_empty_and_an_animal_withdraw_each_other(traps, visits, tmp_path, several):
    if several:
        traps.allow_several_labels()
    traps.label_sequence(first(visits[1]), "empty")
    traps.label_sequence(first(visits[1]), "fox")
    assert (confirmed(traps), records(traps, tmp_path, "Species")) == ({}, ["fox"])
    traps.label_sequence(first(visits[1]), "empty")
    assert (set(confirmed(traps).values()), records(traps, tmp_path, "Species")) == ({"empty"}, [])


def test_an_unchecked_visit_gives_one_record_and_no_known_day(traps, visits, tmp_path):
    mixed = traps.folder / "south" / "IMG_0019.JPG"  # a hare among the frames of a fox
    draw_frame(mixed, "hare", datetime(2024, 3, 3, 6, 10, 2))
    label_visits(traps, [visits[at] for at in (0, 3, 5, 8)])
    traps.embed()
    assert [traps.prediction(path).label for path in visits[6]] == ["fox", "hare", "empty"]
    table = rows(export(traps, tmp_path / "records.csv", "records", independence=0).path)
    (record,) = [row for row in table if (row["Station"], row["Date"]) == ("south", "2024-03-03")]
    surest = max(map(traps.prediction, list(visits[6])[:2]), key=lambda found: found.confidence)
    assert (record["Species"], record["Status"], record["Time"]) == (surest.label, "predicted", "06:10:00")
    assert float(record["Confidence"]) == pytest.approx(surest.confidence)

    def south():
        matrix = rows(export(traps, tmp_path / "days.csv", "detections", overwrite=True).path)
        return [row["2024-03-03"] for row in matrix if row["Station"] == "south"]

    assert south() == ["NA", "NA", "NA"]
    traps.label(first(visits[6]), "fox")
    assert south() == ["1", "NA", "NA"]
    traps.label_sequence(first(visits[6]), "fox")
    assert south() == ["1", "0", "0"]


@pytest.mark.parametrize("format", ["csv", "coco-camera-traps"])
def test_named_visits_and_counts_come_back_from_an_export(traps, visits, tmp_path, format):
    traps.embed()
    traps.label_sequence(first(visits[5]), "empty")
    traps.label_sequence(first(visits[2]), "fox", count=3)
    path = export(traps, tmp_path / ("frames.csv" if format == "csv" else "frames.json"), format).path
    with Project.create(tmp_path / "new.fewshot", traps.folder, model="pixels", camera_traps=True) as project:
        import_labels(project, path)
        assert confirmed(project) == visits[5]
        assert records(project, tmp_path, "Species", "Count", "Status", include="confirmed") == [
            "fox 3 confirmed"
        ]


def test_no_frame_of_a_private_visit_is_copied(traps, visits, tmp_path):
    label_visits(traps, [visits[at] for at in (3, 5)])
    traps.embed()
    traps.label_sequence(first(visits[2]), "person")
    traps.label(list(visits[2])[2], "empty")
    traps.set_private("person")
    export(traps, tmp_path / "out", "folders", include="predicted", copy_unchecked=True)
    copies = " ".join(file.name for file in (tmp_path / "out").rglob("*.JPG"))
    assert "IMG_0015" in copies
    assert not any(path[-12:] in copies for path in visits[2])


def test_a_named_visit_teaches_another_project_and_stays_a_guess_there(traps, visits, tmp_path):
    traps.embed()
    traps.label_sequence(first(visits[2]), "fox")
    traps.label_sequence(first(visits[5]), "empty")
    traps.close()
    with Project.create(tmp_path / "next.fewshot", traps.folder, model="pixels") as project:
        project.add_examples_from(tmp_path / "survey.fewshot")
        project.embed()
        assert "fox" not in confirmed(project).values()
        assert verdicts(project, visits[1]) == ["predicted fox"] * 3


def test_no_guess_about_a_frame_ever_becomes_an_answer(card, tmp_path_factory):
    folder, visits = card
    visits = visits[:4]
    paths = [path for visit in visits for path in visit]
    people, names = st.sampled_from([0, 1]), st.sampled_from(["fox", "hare", "empty"])

    class TwoColleagues(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.place = tmp_path_factory.mktemp("colleagues")
            self.files = [self.place / "a.fewshot", self.place / "b.fewshot"]
            self.projects = [
                Project.create(file, folder, model="pixels", camera_traps=True) for file in self.files
            ]
            for project in self.projects:
                project.embed()
            self.said_empty, self.said_animal = set(), set()

        def teardown(self):
            for project in self.projects:
                project.close()

        @rule(who=people, visit=st.sampled_from(visits), name=names)
        def name_a_visit(self, who, visit, name):
            before = confirmed(self.projects[who])
            self.projects[who].label_sequence(first(visit), name)
            unsettled = [path for path in visit if path not in before]
            if name == "empty":
                self.said_empty.update(visit)
            elif len(unsettled) == 1:  # the others are settled, so only this one can show it
                self.said_animal.update(unsettled)

        @rule(who=people, path=st.sampled_from(paths), name=names)
        def label_a_frame(self, who, path, name):
            self.projects[who].label(path, name)
            (self.said_empty if name == "empty" else self.said_animal).add(path)

        @rule(who=people, back=st.booleans())
        def undo_or_redo(self, who, back):
            self.projects[who].undo() if back else self.projects[who].redo()

        @rule(
            who=people,
            how=st.sampled_from(["keep", "replace"]),
            by=st.sampled_from(["project", "csv", "coco-camera-traps"]),
        )
        def merge(self, who, how, by):
            other = self.projects[1 - who]
            if not other.pipeline.store.state.answers:
                return
            source = self.place / {"project": "copy.fewshot", "csv": "labels.csv"}.get(by, "labels.json")
            if by == "project":
                shutil.copy(self.files[1 - who], source)
            else:
                export(other, source, by, overwrite=True)
            import_labels(self.projects[who], source, on_conflict=how)

        @invariant()
        def each_confirmed_frame_was_settled_by_a_person(self):
            for project in self.projects:
                for path, name in confirmed(project).items():
                    assert path in (self.said_empty if name == "empty" else self.said_animal)

    quick = settings(
        max_examples=12,
        stateful_step_count=12,
        derandomize=True,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(TwoColleagues, settings=quick)


@pytest.mark.parametrize("by_option", [False, True])
def test_a_visit_that_is_split_keeps_its_name_only_where_the_animal_is(
    traps, visits, tables, tmp_path, by_option
):
    paths = [f"south/IMG_010{number}.JPG" for number in range(6)]
    for number, (path, shows) in enumerate(
        zip(paths, ["empty"] * 2 + ["fox"] * 2 + ["empty"] * 2, strict=True)
    ):
        draw_frame(traps.folder / path, shows, datetime(2024, 3, 4, 9, 0, number // 2 * 20 + number % 2))
    traps.embed()
    traps.label_sequence(first(visits[5]), "empty")
    traps.label_sequence(paths[0], "fox")
    if not by_option:
        traps.set_sequence_gap(10)
        assert records(traps, tmp_path, "Time", include="confirmed", independence=0) == [
            "09:00:20",
            "09:00:21",
        ]
    options = STUDY | tables | ({"gap": 10} if by_option else {})
    package = export(traps, tmp_path / "package", "camtrap-dp", **options).path
    events = [row for row in rows(package / "observations.csv") if row["observationLevel"] == "event"]
    by_people = [row for row in events if row["scientificName"] and row["classificationMethod"] == "human"]
    assert [row["eventStart"][11:19] for row in by_people] == ["09:00:20"]
    traps.set_sequence_gap(10)
    traps.label_sequence(paths[0], "fox")
    assert len(records(traps, tmp_path, "Time", include="confirmed", independence=0)) == 4


def test_a_visits_fields_reach_the_tables_and_a_colleague_and_can_be_undone(traps, visits, tables, tmp_path):
    fox, _, hare = visits[1]
    traps.set_fields(fox, {"Sex": "Female", "age": "cub", "behaviour": "foraging", "Count": "=2"})
    traps.label_sequence(fox, "fox")
    traps.label(hare, "hare")
    traps.set_fields(hare, {"sex": "male", "age": None, "behaviour": "", "Count": None})
    columns = "Species", "Sex", "age", "metadata_Count"
    assert records(traps, tmp_path, *columns, include="confirmed") == ["fox Female cub '=2", "hare male  "]
    package = export(traps, tmp_path / "package", "camtrap-dp", **tables, **STUDY).path
    row = next(row for row in rows(package / "observations.csv") if row["scientificName"] == "Vulpes vulpes")
    assert (row["sex"], row["lifeStage"], row["behavior"]) == ("female", "", "foraging")
    assert "age:cub" in row["observationTags"]
    with Project.create(tmp_path / "b.fewshot", traps.folder, model="pixels", camera_traps=True) as other:
        import_labels(other, tmp_path / "survey.fewshot")
        assert records(other, tmp_path, "Sex", include="confirmed") == ["Female", "male"]
    assert all(traps.undo() for _ in range(4))
    assert not traps.pipeline.store.state.visit_fields


def test_a_new_card_joins_its_station_and_is_sorted_by_what_was_taught(survey, tmp_path):
    card = tmp_path / "card"
    draw_frame(card / "may/IMG_0000.JPG", "hare", datetime(2024, 3, 20))
    assert survey.add_card(card, "north") == 1
    draw_frame(card / "may/IMG_0001.JPG", "fox", datetime(2024, 3, 21))
    assert (survey.add_card(card, "north"), survey.add_card(card, "north")) == (1, 0)
    survey.embed()
    found = records(survey, tmp_path, "Station", "Species", "Date", "Status")
    assert {"north hare 2024-03-20 predicted", "north fox 2024-03-21 predicted"} <= set(found)
    with pytest.raises(FewshotError, match="name of a folder"):
        survey.add_card(card, "../north")


def test_a_shift_of_format_4_follows_a_folder_that_was_renamed_before_or_after_opening(survey, tmp_path):
    with survey.pipeline.store.changing_settings() as stored:
        stored.clock_shifts = ClockShift(3600, "north"), ClockShift(-3600, "south")
    survey.close()
    for old, new in [("north", "upper"), ("south", "lower")]:
        shutil.move(survey.folder / old, survey.folder / new)
        with Project.open(tmp_path / "survey.fewshot") as project:
            times = set(records(project, tmp_path, "Species", "Time"))
        assert {"fox 07:00:00", "fox 05:10:00"} <= times


@pytest.mark.parametrize("several", [False, True])
def test_a_later_cards_frame_of_the_same_name_gives_no_confirmed_record(tmp_path, several):
    def confirmed_records():
        project.embed()
        with export(project, tmp_path / "records.csv", "records", overwrite=True).path.open() as file:
            return [row["FileName"] for row in csv.DictReader(file) if row["Status"] == "confirmed"]

    for day in (1, 2):
        write_noise(tmp_path / "card" / f"{day}.jpg", day, datetime(2024, 3, day))
    options = {"model": "pixels", "camera_traps": True, "multi_label": several}
    with Project.create(tmp_path / "p.fewshot", tmp_path / "card", **options) as project:
        project.label(["1.jpg", "2.jpg"], "fox")
        assert confirmed_records() == ["1.jpg", "2.jpg"]
        write_noise(tmp_path / "card" / "2.jpg", 9, datetime(2024, 6, 1))
        assert confirmed_records() == ["1.jpg"]
        project.label("2.jpg", "fox")
        assert confirmed_records() == ["1.jpg", "2.jpg"]

"""Two people who never err work on copies of a project, beside a model that sees only noise.

So whatever is confirmed and wrong, in a project or in an export, was a guess.
"""

import csv
import json
import re
import shutil
import tempfile
from contextlib import contextmanager
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule
from PIL import Image, ImageEnhance

from fewshot_gui import FewshotError, Project, export, import_labels

people = st.sampled_from([0, 1])


@contextmanager
def unless_empty():
    """Allow a refusal because the answers have all been undone, or were about replaced pictures."""
    try:
        yield
    except FewshotError as error:
        if not re.search("holds no|another picture|changed|same content|none of its", str(error)):
            raise


def write_noise(file, seed, taken=None, brightness=1):
    exif = Image.Exif()
    if taken:
        exif.get_ifd(0x8769)[0x9003] = f"{taken:%Y:%m:%d %H:%M:%S}"
    file.parent.mkdir(parents=True, exist_ok=True)
    noise = Image.fromarray(np.random.default_rng(seed).integers(40, 216, (6, 6, 3), np.uint8)).resize(
        (96, 96)
    )
    ImageEnhance.Brightness(noise).enhance(brightness).save(file, exif=exif)


class Colleagues(RuleBasedStateMachine):
    """The rules that every kind of project has. A subclass writes the folder and makes the first project."""

    def __init__(self):
        super().__init__()
        self.scratch = tempfile.TemporaryDirectory()
        self.root = Path(self.scratch.name)
        self.pictures = {}  # the seed and the time of each file
        self.changes = 0
        self.files = [self.root / "mine.fewshot", self.root / "theirs.fewshot"]
        self.start(self.files[0], self.root / "photos").close()
        shutil.copy(*self.files)
        self.projects = [Project.open(file) for file in self.files]

    def teardown(self):
        for project in self.projects:
            project.close()
        self.scratch.cleanup()

    def write(self, path, seed, taken=None):
        self.pictures[path] = seed, taken
        write_noise(self.root / "photos" / path, seed, taken)

    def confirmed(self):
        for project in self.projects:
            project.embed()
        return [
            {row.path: row.label for row in project.predictions() if row.status == "confirmed"}
            for project in self.projects
        ]

    def replace(self, path):
        """Put another picture, taken at the same time, into a file."""
        self.changes += 1
        self.write(path, 100 + self.changes, self.pictures[path][1])

    @rule(choice=st.integers(0, 15))
    def retouch(self, choice):
        path, before = sorted(self.pictures)[choice % len(self.pictures)], self.confirmed()
        self.changes += 1
        write_noise(self.root / "photos" / path, *self.pictures[path], brightness=1 - self.changes / 150)
        assert self.confirmed() == before

    def exported(self, project, name, format, **options):
        project.embed()
        return export(project, self.root / name, format, overwrite=True, **options).path

    def pass_on(self, who, name, format):
        """Export everything, guesses too, and import it into the other project."""
        with unless_empty():
            import_labels(
                self.projects[1 - who], self.exported(self.projects[who], name, format, include="all")
            )

    @rule(who=people, on_conflict=st.sampled_from([None, "keep", "replace"]))
    def merge(self, who, on_conflict):
        with unless_empty():
            import_labels(self.projects[who], self.files[1 - who], on_conflict=on_conflict)

    @rule(who=people, back=st.booleans())
    def travel(self, who, back):
        (self.projects[who].undo if back else self.projects[who].redo)()

    @rule(who=people)
    def reopen(self, who):
        self.projects[who].close()
        self.projects[who] = Project.open(self.files[who])


VISITS = [
    ["empty", "empty"],
    ["fox", "fox", "empty"],
    ["empty", "hare", "empty"],
    ["fox", "empty", "fox"],
    ["empty", "empty", "empty"],
    ["hare", "hare"],
]
FRAMES = {
    f"north/{visit}{place}.jpg": name
    for visit, names in enumerate(VISITS)
    for place, name in enumerate(names)
}
frames = st.sampled_from(list(FRAMES))


class CameraTraps(Colleagues):
    def start(self, file, folder):
        self.truth = dict(FRAMES)
        for seed, path in enumerate(FRAMES):
            visit, place = map(int, Path(path).stem)
            self.write(path, seed, datetime(2024, 3, 1) + timedelta(days=visit, seconds=place))
        project = Project.create(file, folder, model="pixels", camera_traps=True)
        project.label_many({"empty": "north/00.jpg", "fox": "north/10.jpg"})
        return project

    def frames_of_visit(self, file_name):
        return [path for path in FRAMES if Path(path).name[0] == Path(file_name).name[0]]

    def species_in_visit(self, file_name):
        return max(self.truth[path] for path in self.frames_of_visit(file_name))  # "empty" sorts first

    @rule(path=frames)
    def reuse_the_names_of_a_visit(self, path):
        name = {"empty": "fox", "fox": "hare", "hare": "empty"}[self.species_in_visit(path)]
        for frame in self.frames_of_visit(path):
            self.replace(frame)
            self.truth[frame] = name

    @rule(who=people, path=frames)
    def label_frame(self, who, path):
        self.projects[who].label(path, self.truth[path])

    @rule(who=people, path=frames, count=st.sampled_from([None, 2]))
    def name_visit(self, who, path, count):
        name = self.species_in_visit(path)
        self.projects[who].label_sequence(path, name, count=None if name == "empty" else count)

    @rule(who=people, path=frames)
    def unlabel(self, who, path):
        self.projects[who].unlabel(path)

    @rule(who=people, format=st.sampled_from(["csv", "jsonl", "coco-camera-traps"]))
    def pass_on_a_file(self, who, format):
        self.pass_on(who, f"labels.{format if len(format) < 6 else 'json'}", format)

    @invariant()
    def what_is_confirmed_is_true(self):
        for project in self.projects:
            project.embed()
            for frame in project.predictions():
                assert frame.status != "confirmed" or frame.label == self.truth[frame.path]

    @rule(who=people)
    def confirmed_records_are_true(self, who):
        with (
            unless_empty(),
            self.exported(self.projects[who], "records.csv", "records").open() as file,
        ):
            for record in csv.DictReader(file):
                assert record["Status"] != "confirmed" or record["Species"] == self.species_in_visit(
                    record["FileName"]
                )


QUARTERS = [(0, 0, 0.5, 0.5), (0.5, 0, 1, 0.5), (0, 0.5, 0.5, 1), (0.5, 0.5, 1, 1)]
TRAYS = {"a.png": ["seed", "husk", None, "seed"], "b.png": [None, "seed", "husk", None]}
"""What each quarter holds. A detector has found the first three quarters of each."""
trays, quarters = st.sampled_from(list(TRAYS)), st.sampled_from(range(4))


class Objects(Colleagues):
    def start(self, file, folder):
        detections = [{"category": "1", "conf": 0.9, "bbox": [*box[:2], 0.5, 0.5]} for box in QUARTERS[:3]]
        self.truth = dict(TRAYS)
        for seed, name in enumerate(TRAYS):
            self.write(name, seed)
        found = [{"file": name, "detections": detections} for name in TRAYS]
        (self.root / "found.json").write_text(
            json.dumps({"detection_categories": {"1": "animal"}, "images": found})
        )
        project = Project.create(file, folder, model="pixels", objects=True)
        import_labels(project, self.root / "found.json")
        project.label("a.png", "seed", box=QUARTERS[0])
        return project

    @rule(who=people, back=st.booleans())
    def travel(self, who, back):
        project = self.projects[who]
        (project.undo if back else project.redo)()
        if not project.classes:  # without the detector's boxes, the slow search would start
            project.redo()

    @rule(tray=trays)
    def replace_a_tray(self, tray):
        self.replace(tray)
        self.truth[tray] = [{"seed": "husk", "husk": "seed"}.get(name) for name in self.truth[tray]]

    @rule(who=people, tray=trays, quarter=quarters)
    def correct(self, who, tray, quarter):
        project, name, box = self.projects[who], self.truth[tray][quarter], QUARTERS[quarter]
        if name:
            project.label(tray, name, box=box)
        else:
            shown = [
                row.path for row in project.predictions() if row.path.startswith(tray) and row.box == box
            ]
            project.delete_objects(shown)

    @rule(who=people, tray=trays, confirm=st.booleans())
    def finish(self, who, tray, confirm):
        for quarter in range(4):
            if confirm or self.truth[tray][quarter]:
                self.correct(who, tray, quarter)
        self.projects[who].mark_done(tray, confirm=confirm)

    @rule(who=people, tray=trays)
    def unlabel(self, who, tray):
        self.projects[who].unlabel(tray)

    @rule(who=people, format=st.sampled_from(["csv", "coco-draft", "yolo", "voc"]))
    def pass_on_a_file(self, who, format):
        self.pass_on(who, {"csv": "boxes.csv", "coco-draft": "boxes.json"}.get(format, format), format)

    @invariant()
    def what_is_confirmed_is_true_and_a_done_image_lacks_nothing(self):
        for project in self.projects:
            project.embed()
            confirmed = {tray: [None] * 4 for tray in TRAYS}
            for row in project.predictions():
                if row.status == "confirmed":
                    tray, quarter = row.path.partition("#")[0], QUARTERS.index(row.box)
                    assert row.label == self.truth[tray][quarter]
                    confirmed[tray][quarter] = row.label
            unfinished = project.unfinished_images()
            for tray in TRAYS:
                assert tray in unfinished or confirmed[tray] == self.truth[tray]


TestCameraTraps, TestObjects = CameraTraps.TestCase, Objects.TestCase
TestCameraTraps.settings = TestObjects.settings = settings(
    max_examples=10, stateful_step_count=20, phases=[Phase.generate]
)

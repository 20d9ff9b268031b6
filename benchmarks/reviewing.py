"""The review loop: suggestions, unknowns, groups, planted errors, near-copies, heat maps and audits.

python benchmarks/reviewing.py [suggest unknown groups mistakes repeats heat audit certificates]
"""

import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch
from baseline import baseline_on, eval_folders, eval_sets, table, with_mean
from PIL import Image, ImageEnhance
from sklearn.metrics import roc_auc_score

from fewshot_gui import FewshotError, Project
from fewshot_gui.backbones import embed_files, load_model
from fewshot_gui.backbones.dinov2 import PATCH
from fewshot_gui.backbones.torch_trunk import build_trunk
from fewshot_gui.items.intervals import SequentialTest, risk_of_attempt
from fewshot_gui.methods import UNKNOWN_ABOVE, load_method
from fewshot_gui.methods.contract import Support
from fewshot_gui.project.edits import auditing
from fewshot_gui.review.heat import heat as heat_of
from fewshot_gui.review.mistakes import suspects
from fewshot_gui.review.repeats import near_cosine, sketch
from fewshot_gui.training.datasets import list_images, read_dataset
from fewshot_gui.training.evaluation import classifier_on, draw_examples, rest

MODEL = load_model("default")
METHOD = load_method(MODEL)


def true_class(path: str) -> str:
    return path.partition("/")[0]


def answer(project: Project, paths: list[str]) -> None:
    project.label_many({name: [p for p in paths if true_class(p) == name] for name in map(true_class, paths)})


@contextmanager
def started(folder: Path, shots: int, draw: int) -> Iterator[Project]:
    files, labels = list_images(folder)
    with (
        tempfile.TemporaryDirectory() as scratch,
        Project.create(Path(scratch, "p.fewshot"), folder) as project,
    ):
        project.embed()
        if shots:
            answer(
                project,
                [files[row].relative_to(folder).as_posix() for row in draw_examples(labels, shots, draw)],
            )
        yield project


def suggest(draws: int = 5, most: int = 8) -> None:
    """From one example a class, answering as many suggestions a round as there are classes."""
    scores = np.zeros((2, len(eval_folders()), most))
    for (number, folder), draw in (
        (each, draw) for each in enumerate(eval_folders()) for draw in range(draws)
    ):
        with started(folder, 1, draw) as project:
            for turn in range(most):
                now = [
                    (p.status == "confirmed", p.nearest == true_class(p.path)) for p in project.predictions()
                ]
                asked, right = np.array(now).T
                scores[:, number, turn] += (
                    100 / draws * np.array([(asked | right).mean(), right[~asked].mean()])
                )
                answer(project, project.suggest(len(project.classes)))
    rows = [[folder.name, *each] for folder, each in zip(eval_folders(), scores[0], strict=True)]
    table(
        ["Labels a class", *map(str, range(1, most + 1))],
        [*with_mean(rows), ["Never asked", *scores[1].mean(0)]],
    )


def unknown(draws: int = 10) -> None:
    rows = []
    for folder, tokens in eval_sets():
        dataset, found = read_dataset(MODEL, folder, crops=True), []
        labels, theirs = dataset.labels, baseline_on(tokens)
        ours = classifier_on(METHOD, dataset.embeddings, dataset.crops)
        for draw in range(draws):
            every = draw_examples(labels, 5, draw)
            classes = torch.from_numpy(np.random.default_rng(draw).permutation(dataset.ways))
            novel = torch.isin(labels, classes[: round(dataset.ways / 3)])
            some, one = every[~novel[every]], every[labels[every] == classes[0]]
            given, asked = labels[some].unique(return_inverse=True)[1], rest(labels, every)
            mine, base = (each(some, given).novelty for each in (ours, theirs))
            alone = ours(one, torch.zeros_like(one)).novelty
            queries = rest(labels, some)
            found.append([
                *(roc_auc_score(novel[queries], each[queries]) for each in (mine, base)),
                (mine[novel] > UNKNOWN_ABOVE).float().mean(),
                (ours(every, labels[every]).novelty[asked] > UNKNOWN_ABOVE).float().mean(),
                roc_auc_score(labels[asked] != classes[0], alone[asked]),
            ])  # fmt: skip
        rows.append([folder.name, *100 * np.mean(found, 0)])
    headings = "AUROC", "Baseline", "Novel called unknown", "Unknown with every class", "AUROC with one class"
    table(["Set", *headings], with_mean(rows))


def groups() -> None:
    """Before any label: how pure each group's first six images are, and how many classes have a group."""
    rows = []
    for folder in eval_folders():
        with started(folder, 0, 0) as project:
            shown = [[true_class(path) for path in group[:6]] for group in project.groups()]
        leading = [max(group, key=group.count) for group in shown]
        purity = np.mean([group.count(name) / len(group) for group, name in zip(shown, leading, strict=True)])
        rows.append(
            [folder.name, len(shown), 100 * purity, 100 * len(set(leading)) / len(list(folder.glob("*/")))]
        )
    table(["Set", "Groups", "Purity", "Classes with a group"], with_mean(rows))


def mistakes(draws: int = 10) -> None:
    """A tenth of 10 examples a class get a random wrong class."""
    rows = []
    for folder in eval_folders():
        dataset, found = read_dataset(MODEL, folder), []
        space = METHOD.prepare(dataset.embeddings)
        for draw in range(draws):
            examples, random = draw_examples(dataset.labels, 10, draw), np.random.default_rng(draw)
            planted = random.permutation(len(examples)) < len(examples) // 10
            given = dataset.labels[examples].numpy() + planted * random.integers(
                1, dataset.ways, len(planted)
            )
            support = Support(space.points[examples], torch.from_numpy(given % dataset.ways), dataset.ways)
            flagged = np.isin(np.arange(len(planted)), suspects(METHOD, space, support)[0])
            found.append([flagged[planted].mean(), flagged[~planted].mean()])
        rows.append([folder.name, *100 * np.mean(found, 0)])
    table(["Set", "Planted errors flagged", "Right labels flagged"], with_mean(rows))


def repeats(count: int = 20) -> None:
    """A near-copy is cropped by 3% at two sides, 8% brighter, and saved again as JPEG."""
    rows = []
    for folder in eval_folders():
        files, dataset = list_images(folder)[0], read_dataset(MODEL, folder)
        chosen = np.random.default_rng(0).permutation(len(files))[:count]
        with tempfile.TemporaryDirectory() as scratch:
            copies = [Path(scratch, f"{row}.jpg") for row in chosen]
            for row, copy in zip(chosen, copies, strict=True):
                image = Image.open(files[row]).convert("RGB")
                image = image.crop((round(0.03 * image.width), round(0.03 * image.height), *image.size))
                ImageEnhance.Brightness(image).enhance(1.08).save(copy, quality=75)
            theirs = sketch(embed_files(MODEL, copies), MODEL.parts)
        sketches, labels = sketch(dataset.embeddings.numpy(), MODEL.parts), dataset.labels.numpy()
        strangers = ((sketches @ sketches.T >= near_cosine(sketches)) & (labels != labels[:, None])).any(1)
        found = (sketches[chosen] * theirs).sum(1) >= near_cosine(sketches)
        rows.append([folder.name, 100 * found.mean(), 100 * strangers.mean()])
    table(["Set", "Near-copies found", "Images matched with another class"], with_mean(rows))


def heat(count: int = 12, hidden: int = 15) -> None:
    """The rise in the distance to the nearest class when patches take the image's mean colour."""
    trunk, rows, side = build_trunk(MODEL), [], MODEL.card.size // PATCH
    ring = np.hypot(*(np.mgrid[:side, :side] - (side - 1) / 2))
    for folder in eval_folders():
        files, dataset, random = list_images(folder)[0], read_dataset(MODEL, folder), np.random.default_rng(0)
        space, examples, rises = METHOD.prepare(dataset.embeddings), draw_examples(dataset.labels, 5, 0), []
        classifier = METHOD.fit(
            space, Support(space.points[examples], dataset.labels[examples], dataset.ways)
        )
        for row in random.permutation(rest(dataset.labels, examples).nonzero()[:, 0].numpy())[:count]:
            pixels = MODEL.pixels(MODEL.decode(files[row]).image)
            nearest = int(classifier.distances(space.points[[row]]).argmin())
            pull = heat_of(trunk, space, classifier, pixels, nearest, dataset.embeddings[row].numpy())
            maps = pull, random.random(ring.shape), -ring
            masks = [
                each.ravel().argsort().argsort().reshape(ring.shape) >= ring.size - hidden for each in maps
            ]
            covers = np.kron([np.zeros_like(masks[0]), *masks], np.ones((PATCH, PATCH), bool))[..., None]
            images = torch.from_numpy(np.where(covers, pixels.mean((0, 1)), pixels)).float()
            distances = classifier.distances(space.place(trunk(images)))[:, nearest].numpy()
            rises.append([*(distances[1:] - distances[0]), distances[1] > distances[2]])
        rows.append([folder.name, *100 * np.mean(rises, 0, np.float64)])
    table(["Set", "Hottest, x100", "Random", "Central", "Hottest beat random, %"], with_mean(rows))


def audit(draws: int = 2) -> None:
    """Answer suggestions up to 10 a class, then audit; 5 more a class after each audit, until all is done."""
    rows = []
    for folder in eval_folders():
        found = []
        for draw in range(draws):
            with started(folder, 1, draw) as project:
                rounds = 9
                while project.suggest(1):
                    for _ in range(rounds):
                        if paths := project.suggest(len(project.classes)):
                            answer(project, paths)
                    rounds = 5
                    _audit_if_it_pays(project)
                statuses = [
                    (p.status == "accepted", p.label == true_class(p.path)) for p in project.predictions()
                ]
            accepted, right = np.array(statuses).T
            found.append([len(right), (~accepted).sum(), accepted.sum(), (accepted & ~right).sum()])
        rows.append([folder.name, *np.mean(found, 0)])
    table(["Set", "Images", "Answers", "Accepted", "Of those wrong"], with_mean(rows))


def _audit_if_it_pays(project: Project) -> None:
    """As a user would who reads the audit's plan: only if it would accept more than it asks."""
    try:
        project.drain()
        plan = auditing.plan(project.pipeline, 0.95, None, None)
    except FewshotError:  # nothing is predicted
        return
    if plan.likely and len(plan.rows) >= 2 * plan.fewest_answers:
        now = project.start_audit(0.95)
        while now.question:
            now = project.answer_audit(true_class(now.question))


def certificates(runs: int = 4000) -> None:
    """Sets with one error too many, audited to the end, stopping the moment that they pass."""
    rows, random = [], np.random.default_rng(0)
    for size in (200, 1000, 10_000):
        tests = [SequentialTest(size, 0.95, risk_of_attempt(attempt)) for attempt in (1, 2, 3)]
        errors, passed = tests[0].allowed + 1, np.zeros((3, runs), bool)
        for attempt, test in enumerate(tests):
            needed = np.array([test.fewest_more(0, wrong) for wrong in range(errors)])
            places = np.sort([random.choice(size, errors, replace=False) for _ in range(runs)])
            passed[attempt] = (places - np.arange(errors) >= needed).any(1)  # right answers before each error
        rows.append(
            [f"{size:,}", 100 * passed[0].mean(), 100 * passed.any(0).mean(), tests[0].fewest_more(0, 0)]
        )
    table(["Predictions", "False certificates, %", "Within three attempts", "Fewest answers"], rows)


PARTS = suggest, unknown, groups, mistakes, repeats, heat, audit, certificates

if __name__ == "__main__":
    for part in PARTS:
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            part()

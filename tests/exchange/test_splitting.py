import json
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageEnhance
from torchvision.datasets import ImageFolder

from fewshot_gui import FewshotError, export
from fewshot_gui.exchange.splitting import split


def sides(out):
    """The split that each original went to."""
    originals = json.loads((out / "fewshot-export.json").read_text())["images"]
    return {originals[file.name]: file.parts[-3] for file in out.glob("*/*/*")}


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 3)), min_size=1), st.floats(0.05, 0.95))
def test_no_group_is_divided_and_no_class_leaves_training(images, fraction):
    groups, labels = np.array(images).T
    held_out = split(groups, labels, fraction)
    assert not set(groups[held_out]) & set(groups[~held_out])
    assert set(labels[~held_out]) == set(labels)


def test_each_class_gives_its_share_and_a_rare_one_gives_an_image():
    labels = np.repeat([0, 1, 2], [1000, 50, 2])
    assert np.bincount(labels[split(np.arange(len(labels)), labels, 0.2)]).tolist() == [200, 10, 1]


def test_near_duplicates_stay_together(project, kinds, tmp_path):
    families = []
    for paths in kinds.values():
        for path in paths[:2]:
            families.append(family := [path, f"{path}.copy.jpg", f"{path}.edit.jpg"])
            shutil.copy(project.folder / path, project.folder / family[1])
            with Image.open(project.folder / path) as image:
                ImageEnhance.Brightness(image.resize((300, 300))).enhance(1.03).save(
                    project.folder / family[2]
                )
    project.embed()
    project.label_many(
        {name: [p for f in families if f[0] in own for p in f] + own for name, own in kinds.items()}
    )

    out = export(project, tmp_path / "out", "folders", val_fraction=0.5).path

    side = sides(out)
    assert [len({side[path] for path in family}) for family in families] == [1] * len(families)
    assert ImageFolder(out / "train").classes == ImageFolder(out / "val").classes == list(kinds)


def test_whole_subfolders_stay_together(project, kinds, tmp_path):
    first, second, *rest = kinds.values()
    project.label_many({"some": first + second, "others": [path for paths in rest for path in paths]})
    out = export(project, tmp_path / "out", "folders", val_fraction=0.3, keep_subfolders=True).path
    by_subfolder = {(path.partition("/")[0], side) for path, side in sides(out).items()}
    assert sorted(side for _, side in by_subfolder) == ["train", "train", "val"]


def test_a_class_that_cannot_be_on_both_sides_is_named(labelled, kinds, tmp_path):
    labelled.label(next(iter(kinds.values()))[5], "rare")
    with pytest.raises(FewshotError, match="'rare' cannot be in both splits"):
        export(labelled, tmp_path / "out", "folders", val_fraction=0.2)

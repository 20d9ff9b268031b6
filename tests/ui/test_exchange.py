import itertools
import shutil

import pytest
from PySide6.QtWidgets import QCheckBox, QTreeWidget

from fewshot_gui.engine.remote import edits
from tests.ui.user import files


@pytest.mark.usefixtures("symbolic_links")
def test_class_folders_are_exported_and_replaced_only_when_asked(labeller, kinds, tmp_path):
    def ask_for_folders():
        labeller.menu("Export…")
        labeller.dialog.format.setCurrentText("Class folders")
        labeller.settle()
        return labeller.dialog

    dialog = ask_for_folders()
    assert dialog.outcome.text() == "12 images."
    dialog.links.click()
    labeller.click_on(dialog.ok)
    out = tmp_path / "beetles-folders"
    assert labeller.said == f"Exported 12 images to {out}"
    assert sorted(each.parent.name for each in out.glob("*/*") if each.is_symlink()) == sorted([*kinds] * 2)

    dialog = ask_for_folders()
    dialog.include.setCurrentText("Labels and predictions")
    dialog.confidence.setValue(0)
    labeller.settle()
    promised = int(dialog.outcome.text().split()[0])
    assert not dialog.ok.isEnabled()
    dialog.overwrite.click()
    labeller.click_on(dialog.ok)
    assert len(list(out.glob("*/*"))) == promised > 12


def test_a_refused_export_is_shown(labeller):
    labeller.menu("Export…")
    labeller.dialog.format.setCurrentText("FiftyOne")
    labeller.dialog.destination.setText("beetles/copies")
    labeller.click_on(labeller.dialog.ok)
    assert "within the folder of images" in labeller.warning


def test_an_import_lists_what_did_not_match_and_is_undone_at_once(user, kinds, tmp_path):
    source = tmp_path / "labels.csv"
    source.write_text("".join(f"{paths[0]};{name}\n" for name, paths in kinds.items()) + "gone.jpg;weevil\n")
    user.menu("Import Labels…")
    user.click_on(user.dialog.file)
    user.choose_path(source)
    assert user.said == "Imported labels.csv: 6 matched, 1 not matched"
    assert user.dialog.findChild(QTreeWidget).topLevelItem(0).text(0) == "gone.jpg"
    assert [user.examples(name) for name in kinds] == [paths[:1] for paths in kinds.values()]
    user.close_dialogs()
    user.press("Ctrl+Z")
    assert user.classes == []


def start_import(user, source):
    user.menu("Import Labels…")
    user.click_on(user.dialog.file)
    user.choose_path(source)


def test_ambiguous_columns_are_previewed_and_asked_about(user, kinds, tmp_path):
    rows = "".join(f"{paths[0]},<b>Insecta</b>,{name}\n" for name, paths in kinds.items())
    (source := tmp_path / "labels.csv").write_text(f"file,class,species\n{rows}")
    start_import(user, source)
    assert (user.dialog.rows.topLevelItem(0).text(1), user.classes) == ("<b>Insecta</b>", [])
    user.dialog.choice.setCurrentText("species")
    user.click_on(user.dialog.ok)
    assert user.classes == list(kinds)


def test_an_import_asks_before_it_replaces_answers(labeller, kinds, tmp_path):
    name, paths = next(iter(kinds.items()))
    (source := tmp_path / "labels.csv").write_text("".join(f"{path},other\n" for path in paths[:3]))
    start_import(labeller, source)
    assert "labels.csv would replace 2 answers" in labeller.question
    labeller.close_dialogs()
    assert "other" not in labeller.classes

    start_import(labeller, source)
    labeller.click_button("Keep mine")
    assert (labeller.examples(name), labeller.examples("other")) == (paths[:2], paths[2:3])

    start_import(labeller, source)
    labeller.click_button("&Replace")
    assert labeller.said.endswith("2 earlier answers replaced")
    assert sorted(labeller.examples("other")) == paths[:3]


def test_a_file_name_of_another_format_cannot_be_exported_to(labeller):
    labeller.menu("Export…")
    labeller.dialog.destination.setText("report.html")
    labeller.settle()
    assert "not a .html file" in labeller.dialog.outcome.text()
    assert not labeller.dialog.ok.isEnabled()


def test_a_dropped_data_set_gives_its_classes_and_not_its_splits_or_stations(user, folder, kinds, tmp_path):
    def drop(name, *levels):
        paths = iter([path for own in kinds.values() for path in own][len(user.classes) * 2 :])
        for parts in itertools.product(*levels):
            (place := tmp_path.joinpath(name, *parts)).mkdir(parents=True)
            shutil.copy(folder / next(paths), place)
        user.drop(files(tmp_path / name), user.panels.bins.empty_bin)

    drop("dataset", ["train", "val"], ["fox", "hare"])
    assert [len(user.examples(name)) for name in user.classes] == [2, 2]
    drop("survey", ["creek", "ridge"], ["boar", "deer"])
    user.dialog.choice.setCurrentIndex(1)
    user.click_on(user.dialog.ok)
    assert user.classes == ["fox", "hare", "boar", "deer"]


def test_with_a_private_class_unchecked_images_are_copied_only_when_asked(labeller, kinds):
    labeller.project.send(edits.set_private(next(iter(kinds))))
    labeller.settle()
    labeller.menu("Export…")
    dialog = labeller.dialog
    dialog.format.setCurrentText("Sort into folders")
    labeller.settle()
    assert dialog.outcome.text().startswith("10 images. ")
    (box,) = (box for box in dialog.findChildren(QCheckBox) if "unchecked" in box.text())
    box.click()
    labeller.settle()
    assert int(dialog.outcome.text().split()[0]) > 10
    dialog.reject()
    labeller.menu("Sort Unattended…")
    assert labeller.dialog.ok.text() == "Copy Unchecked Images"
    labeller.dialog.reject()

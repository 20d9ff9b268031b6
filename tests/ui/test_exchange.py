from PySide6.QtWidgets import QTreeWidget


def test_class_folders_are_exported_and_replaced_only_when_asked(labeller, kinds, tmp_path):
    def ask_for_folders():
        labeller.menu("Export…")
        labeller.dialog.format.setCurrentText("Class folders")
        return labeller.dialog

    dialog = ask_for_folders()
    assert dialog.outcome.text() == "12 images."
    dialog.links.click()
    labeller.click_on(dialog.export_button)
    out = tmp_path / "beetles-folders"
    assert labeller.said == f"Exported 12 images to {out}"
    assert sorted(each.parent.name for each in out.glob("*/*") if each.is_symlink()) == sorted([*kinds] * 2)

    dialog = ask_for_folders()
    dialog.include.setCurrentText("Labels and predictions")
    dialog.confidence.setValue(0)
    promised = int(dialog.outcome.text().split()[0])
    assert not dialog.export_button.isEnabled()
    dialog.overwrite.click()
    labeller.click_on(dialog.export_button)
    assert len(list(out.glob("*/*"))) == promised > 12


def test_a_refused_export_is_shown(labeller):
    labeller.menu("Export…")
    labeller.dialog.format.setCurrentText("FiftyOne")
    labeller.dialog.destination.setText("beetles/copies")
    labeller.click_on(labeller.dialog.export_button)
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

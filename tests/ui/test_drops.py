import base64
import shutil

import pytest
from PIL import Image, ImageOps
from PySide6.QtCore import QMimeData, Qt, QUrl
from PySide6.QtGui import QGuiApplication, QImage

from fewshot_gui.ui.drops import CONTENTS, DESCRIPTORS, OwnImages
from tests.ui.user import files


@pytest.fixture
def stranger(folder, kinds, tmp_path):
    """An image outside the folder, and like none in it byte for byte."""
    with Image.open(folder / next(iter(kinds.values()))[0]) as image:
        ImageOps.mirror(image).save(tmp_path / "stranger.png")
    return tmp_path / "stranger.png"


def test_dropping_a_folder_opens_it(newcomer, folder):
    newcomer.drop(files(folder), newcomer.window)
    assert len(newcomer.shown) == 48
    assert newcomer.window.windowTitle().startswith("beetles")


def test_the_empty_bin_starts_a_class_and_a_bin_adds_to_it(user, kinds):
    for name, paths in kinds.items():
        user.drop(OwnImages(paths[:1]), user.panels.bins.empty_bin)
        user.answer(name)
        user.drop_on_bin(OwnImages(paths[1:3]), name)
    assert [user.examples(name) for name in kinds] == [paths[:3] for paths in kinds.values()]
    right = [user.verdict(path) == ("predicted", name) for name, paths in kinds.items() for path in paths[3:]]
    assert sum(right) > len(right) / 2


def test_a_dropped_folder_becomes_a_class_of_its_name(user, stranger, tmp_path):
    (source := tmp_path / "longhorns").mkdir()
    shutil.copy(stranger, source)
    (source / "broken.jpg").write_bytes(b"no image")
    user.drop(files(source), user.panels.bins.empty_bin)
    assert len(user.examples("longhorns")) == 1
    assert "broken.jpg" in user.warning


def test_a_file_of_the_folder_is_labelled_in_place_and_never_moved(labeller, folder, kinds):
    name, paths = next(iter(kinds.items()))
    assert labeller.drop_on_bin(files(folder / paths[5]), name) == Qt.DropAction.CopyAction
    assert labeller.examples(name) == [*paths[:2], paths[5]]


def test_a_temporary_file_is_copied_before_the_drop_returns(labeller, stranger, monkeypatch):
    name, send = labeller.classes[0], labeller.project.send
    monkeypatch.setattr(
        labeller.project, "send", lambda *a, **k: (stranger.unlink(missing_ok=True), send(*a, **k))
    )
    labeller.drop_on_bin(files(stranger), name)
    assert (len(labeller.examples(name)), labeller.warning) == (3, None)


def test_each_form_that_browsers_drop_becomes_an_example(labeller, stranger):
    name = labeller.classes[0]
    content, pixels, inline = QMimeData(), QMimeData(), QMimeData()
    content.setUrls([QUrl("http://localhost/a.png")])
    content.setData('application/octet-stream;name="a.png"', stranger.read_bytes())
    pixels.setImageData(QImage(str(stranger)).scaledToWidth(100))
    with Image.open(stranger) as image:
        image.save(stranger.with_suffix(".jpg"))
    encoded = base64.b64encode(stranger.with_suffix(".jpg").read_bytes()).decode()
    inline.setUrls([QUrl(f"data:image/jpeg;base64,{encoded}")])
    for data in (content, pixels, inline):
        labeller.drop_on_bin(data, name)
    assert (len(labeller.examples(name)), labeller.warning) == (5, None)


def test_an_address_alone_is_explained_and_text_is_refused(labeller):
    address, text = QMimeData(), QMimeData()
    address.setUrls([QUrl("http://localhost/a.png")])
    text.setText("wren")
    assert labeller.drop_on_bin(text, labeller.classes[0]) is None
    labeller.drop_on_bin(address, labeller.classes[0])
    assert "paste" in labeller.warning
    assert len(labeller.examples(labeller.classes[0])) == 2


def test_examples_are_pasted_or_picked_in_a_file_dialog(user, stranger):
    QGuiApplication.clipboard().setImage(QImage(str(stranger)).scaledToWidth(90))
    user.press("Ctrl+V")
    user.answer("pasted")
    user.menu("Add Examples from Files…")
    user.choose_path(stranger)
    user.answer("picked")
    assert [len(user.examples(name)) for name in ("pasted", "picked")] == [1, 1]
    QGuiApplication.clipboard().clear()


def test_an_outside_example_is_moved_and_removed(labeller, stranger):
    source, target = labeller.classes[:2]
    labeller.drop_on_bin(files(stranger), source)
    outsider = labeller.examples(source)[-1]
    labeller.click_bin(source)
    labeller.menu("Examples…")
    labeller.click_on(labeller.dialog.move_button)
    labeller.answer(target)
    assert outsider in labeller.examples(target)
    labeller.close_dialogs()
    labeller.click_bin(target)
    labeller.menu("Examples…")
    labeller.press("Delete")
    labeller.wait(lambda: outsider not in labeller.examples(source) + labeller.examples(target))


def test_files_dragged_from_chrome_or_outlook_on_windows_become_examples(labeller, stranger, kinds):
    name, data = next(iter(kinds)), QMimeData()
    dragged = {"page.url": b"[InternetShortcut]", "Käfer.png": stranger.read_bytes()}
    described = (bytes(72) + each.encode("utf-16-le").ljust(520, b"\0") for each in dragged)
    data.setData(DESCRIPTORS, len(dragged).to_bytes(4, "little") + b"".join(described))
    for index, content in enumerate(dragged.values()):
        data.setData(f"{CONTENTS};index={index}", content)
    labeller.drop_on_bin(data, name)
    assert len(examples := labeller.examples(name)) == 3
    assert any(each.endswith("/Käfer.png") for each in examples)
    assert labeller.warning is None

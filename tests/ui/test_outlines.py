"""Outlining objects in the window."""

import pytest
from PIL import Image, ImageDraw
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

from fewshot_gui import Project
from fewshot_gui.ui.panels.column_filters import ColumnFilters
from fewshot_gui.ui.panels.column_plot import ColumnPlot
from tests.project.plain import import_detections


@pytest.fixture
def microscopist(newcomer, tmp_path):
    """Someone at an image of three discs. One is boxed, and the other two touch. Nothing is searched."""
    (tmp_path / "cells").mkdir()
    image = Image.new("RGB", (300, 200), "white")
    for centre, radius, colour in (((60, 100), 30, "red"), ((180, 100), 25, "red"), ((218, 100), 15, "blue")):
        ImageDraw.Draw(image).circle(centre, radius, colour)
    image.save(tmp_path / "cells/a.png")
    with Project.create(tmp_path / "p.fewshot", tmp_path / "cells", objects=True, model="pixels") as project:
        import_detections(project, {"a.png": []})
        project.label("a.png#xywh=28,68,65,65", "cell")
        project.pipeline.outlines.cache.load_model(print)  # downloads it, so that the window need not ask
    newcomer.window.app.open(tmp_path / "p.fewshot")
    newcomer.settle()
    return newcomer, newcomer.panels.pages.currentWidget()


def test_clicks_add_and_correct_an_outline_whose_area_is_a_column(microscopist):
    user, page = microscopist
    editor = page.editor

    def click(x, button=Qt.MouseButton.LeftButton, modifier=Qt.KeyboardModifier.NoModifier):
        image = editor.placed()
        point = QPoint(round(image.x() + x / 300 * image.width()), round(image.center().y()))
        QTest.mouseClick(editor, button, modifier, point)

    def widths():
        user.settle()
        return [(traced.outline.width, traced.is_guess) for traced in map(editor.outlines.of, editor.rows)]

    user.menu("Outline Objects")
    user.wait(lambda: editor.large and editor.outlines.of(0))
    user.press("1")
    click(180)
    click(220, modifier=Qt.KeyboardModifier.ShiftModifier)  # before the first has been answered
    user.wait(lambda: user.said == "Corrected the outline")
    assert widths() == [(pytest.approx(61, abs=2), True), (pytest.approx(79, abs=2), False)]
    click(220, Qt.MouseButton.RightButton)
    assert widths()[1] == (pytest.approx(50, abs=3), False)
    user.press("Ctrl+Z")
    assert widths()[1] == (pytest.approx(79, abs=2), False)

    user.turn_to(user.panels.browser)
    user.project.order.add_column("area (px²)")
    user.project.order.add_column("outline", "confirmed")
    user.settle()
    user.click_on(user.panels.browser.findChild(ColumnFilters).lines["area (px²)"].plot)
    assert user.dialog.findChild(ColumnPlot).by_class[0] == pytest.approx([2750], rel=0.05)

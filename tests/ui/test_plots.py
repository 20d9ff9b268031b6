import numpy as np
from PIL import Image
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

from fewshot_gui import Project
from fewshot_gui.engine import edits
from fewshot_gui.ui.plots.confusion import ConfusionPage
from fewshot_gui.ui.plots.histograms import HistogramsPage
from fewshot_gui.ui.plots.map import MapPage


def sweep(user, widget, *points):
    QTest.mousePress(widget, Qt.MouseButton.LeftButton, pos=points[0])
    for point in points[1:]:
        QTest.mouseMove(widget, point)
    QTest.mouseRelease(widget, Qt.MouseButton.LeftButton, pos=points[-1])
    user.settle()


def test_the_lasso_selects_for_labelling_and_the_map_holds_still(labeller):
    labeller.turn_to(labeller.panels.view(MapPage))
    plot = labeller.panels.view(MapPage).plot
    spots, middle, bottom = plot.chart.spots, plot.width() // 2, plot.height() - 1
    sweep(labeller, plot, QPoint(1, 1), QPoint(middle, 1), QPoint(middle, bottom), QPoint(1, bottom))
    left = [
        path for path, x in zip(labeller.shown, plot.frame.point(spots).real, strict=True) if x < middle + 1
    ]
    lassoed = labeller.selected
    assert lassoed == [path for path in left if labeller.verdict(path)[0] != "confirmed"] != []
    labeller.press("2")
    assert set(lassoed) < set(labeller.examples(labeller.classes[1]))
    assert np.array_equal(plot.chart.spots, spots)
    assert list(plot.chart.prototypes) == labeller.classes


def test_a_dot_has_its_classs_colour_and_a_click_selects_it(labeller):
    labeller.turn_to(labeller.panels.view(MapPage))
    plot, path = labeller.panels.view(MapPage).plot, labeller.examples(labeller.classes[3])[0]
    point = plot.frame.point(complex(plot.chart.spots[labeller.row(path)]))
    at = QPoint(int(point.real), int(point.imag))
    assert plot.dots.pixels.image.pixelColor(at).name() == labeller.project.snapshot.classes[3].colour
    labeller.click_on(plot, at)
    assert labeller.selected == [path]


def test_a_stretch_of_a_histogram_opens_its_images_and_the_threshold_moves(labeller, tmp_path):
    labeller.turn_to(labeller.panels.view(HistogramsPage))
    plot, name = labeller.panels.view(HistogramsPage).plot, labeller.classes[0]
    y = plot.band(0).center().y()
    sweep(labeller, plot, QPoint(round(plot.x_of(1)), y), QPoint(round(plot.x_of(1.2)), y))
    assert abs(labeller.project.snapshot.unknown_above - 1.2) < 0.01
    edges = plot.histograms.edges
    sweep(
        labeller, plot, QPoint(round(plot.x_of(edges[0])) + 2, y), QPoint(round(plot.x_of(edges[20])) - 2, y)
    )
    with Project.open(tmp_path / "beetles.fewshot") as project:
        near = [each.path for each in project.predictions() if each.distances[name] <= edges[20]]
    assert labeller.grid.isVisible()
    assert sorted(labeller.shown) == near != []


def test_a_cell_opens_the_images_between_two_classes(labeller, kinds):
    first = next(iter(kinds.values()))
    labeller.project.send(edits.label(first[2:4], "twin"))
    labeller.turn_to(labeller.panels.view(ConfusionPage))
    plot = labeller.panels.view(ConfusionPage).plot
    cell = np.unravel_index(plot.matrix.in_doubt.argmax(), plot.matrix.in_doubt.shape)
    labeller.click_on(plot, plot.cell(*cell).center())
    assert len(labeller.shown) == plot.matrix.in_doubt[cell] > 0
    assert {labeller.verdict(path) for path in labeller.shown} == {("predicted", labeller.classes[cell[0]])}


def test_the_heat_map_follows_the_chosen_class_and_is_saved(labeller, tmp_path):
    heat, preview = labeller.panels.inspector.heat, labeller.panels.inspector.preview
    labeller.click(labeller.examples(labeller.classes[0])[0])
    plain = preview.grab().toImage()
    labeller.press("Ctrl+K")
    assert heat.towards.text() == f"for {labeller.classes[0]}"
    assert preview.grab().toImage() != plain
    labeller.project.choose_class(labeller.classes[1])
    labeller.settle()
    assert heat.towards.text() == f"for {labeller.classes[1]}"
    labeller.click_on(heat.save)
    labeller.choose_path(tmp_path / "heat.png")
    with Image.open(tmp_path / "heat.png") as saved:
        assert saved.size == preview.size().toTuple()


def test_pictures_are_drawn_before_there_is_an_example(user):
    for page in (
        user.panels.view(MapPage),
        user.panels.view(HistogramsPage),
        user.panels.view(ConfusionPage),
    ):
        user.turn_to(page)
        assert not page.plot.grab().isNull()
    assert (user.warning, len(user.panels.view(MapPage).plot.chart.spots)) == (None, len(user.shown))

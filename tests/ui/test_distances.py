"""Distances in the inspector and in the bins, and what a correction visibly changes."""

from PySide6.QtCore import QPoint

from fewshot_gui import Project
from fewshot_gui.engine import edits
from fewshot_gui.images.demo import draw_demo
from fewshot_gui.ui.panels import bin_painting, grid_view
from fewshot_gui.ui.plots.histograms import HistogramsPage
from fewshot_gui.ui.state.view import Sort


def test_the_nearest_class_comes_first_and_lies_before_the_threshold(labeller):
    path = next(path for path in labeller.shown if labeller.verdict(path)[0] == "predicted")
    labeller.click(path)
    chart = labeller.panels.inspector.chart
    line = chart.scale_area(0, 10)
    places = [chart.scale.x_of(distance, line) for _, distance in chart.distances]
    assert chart.distances[0][0] == labeller.verdict(path)[1]
    assert places == sorted(places)
    assert places[0] < chart.scale.x_of(labeller.project.snapshot.unknown_above, line)
    assert line.width() >= 180


def test_the_bins_show_how_near_a_dragged_image_is(labeller):
    bins, path = labeller.panels.bins.list, labeller.shown[5]
    labeller.click(path)
    before = bins.grab().toImage()
    labeller.project.dragged.emit(labeller.row(path))
    labeller.settle()
    assert bins.notes.dragged_distances == labeller.project.details.prediction.distances
    assert bins.grab().toImage() != before
    labeller.project.dragged.emit(None)
    assert bins.grab().toImage() == before


def test_an_edit_highlights_the_tiles_and_the_bins_that_it_changed(newcomer, labelled, tmp_path, monkeypatch):
    for module in (bin_painting, grid_view):
        monkeypatch.setattr(module, "HIGHLIGHT_MS", 3_600_000)
    labelled.close()
    newcomer.open(tmp_path / "beetles.fewshot")
    user, (gone, *_) = newcomer, newcomer.classes
    user.grid.highlighted.clear()
    in_sight = [user.project.snapshot.listing.paths[row] for row in user.grid.visible_rows()]
    before, sizes = {path: user.verdict(path) for path in in_sight}, user.project.counts.by_class
    user.project.send(edits.unlabel(user.examples(gone)))
    user.settle()
    guessed = [path for path in in_sight if before[path][0] != "confirmed"]
    changed = {user.row(path) for path in guessed if user.verdict(path) != before[path]}
    assert user.grid.highlighted == changed != set()
    assert user.panels.bins.list.notes.gains[gone] == -sizes[0]


def test_a_rejected_image_stays_among_the_farthest(user, kinds):
    name, paths = next(iter(kinds.items()))
    user.project.send(edits.label(paths[:4], name))
    user.project.order.show(sort=Sort.DISTANCE, descending=True)
    user.settle()
    user.click(farthest := user.shown[0])
    user.press("Alt+1", "Escape", "F5")
    assert user.project.snapshot.classes[0].rejections == 1
    assert user.shown.index(farthest) < 8


def test_of_many_classes_two_dozen_are_in_sight_and_each_can_be_answered(user):
    paths = user.shown
    for number, path in enumerate(paths[:30]):
        user.project.send(edits.label([path], f"kind {number}"))
    user.settle()
    user.click(paths[30])
    chart = user.panels.inspector.chart
    user.wait(lambda: chart.isVisible() and len(chart.distances) == 30)
    user.settle()
    assert chart.visibleRegion().boundingRect().contains(chart.area(23))
    name = chart.distances[20][0]
    user.click_on(chart, chart.button_area(20, yes=True).center())
    assert user.verdict(paths[30]) == ("confirmed", name)


def test_a_hundred_named_distances_are_in_sight_at_once(newcomer, tmp_path):
    paths = sorted(draw_demo(tmp_path / "many", per_class=17))
    with Project.create(tmp_path / "many.fewshot", tmp_path / "many", model="pixels") as project:
        project.label_many({f"kind {number}": [path] for number, path in enumerate(paths[:100])})
    newcomer.open(tmp_path / "many.fewshot")
    newcomer.click(paths[101])
    show_all = newcomer.panels.inspector.show_all
    newcomer.wait(show_all.isVisible)
    newcomer.click_on(show_all)
    plot = newcomer.panels.view(HistogramsPage).plot
    in_sight = plot.visibleRegion().boundingRect()
    assert len(plot.histograms.classes) == 100
    assert all(in_sight.contains(plot.cell(place)) for place in range(100))
    farthest = newcomer.panels.inspector.chart.distances[-1][0]
    marker = QPoint(round(plot.x_of(plot.histograms.edges[0], 99)), plot.band(99).center().y())
    newcomer.click_on(plot, marker)
    assert newcomer.project.order.view.picked.title.endswith(f"from {farthest}")

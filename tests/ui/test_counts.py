"""Finishing a folder of objects in the window."""

from fewshot_gui.ui.objects.images import ImagesPage
from fewshot_gui.ui.results.counts import CountsPage
from fewshot_gui.ui.review.needs import CountsWithIntervals
from tests.project.test_counts import finish, start_counting


def test_check_leads_through_the_rest_of_a_sample_to_counts_with_intervals(newcomer, tmp_path):
    user, (project, truth) = newcomer, start_counting(tmp_path)
    with project:
        drawn = project.sample_images(7)
        finish(project, truth, drawn[:5])
    user.window.app.open(tmp_path / "p.fewshot")
    user.settle()
    images, counts = user.panels.view(ImagesPage), user.panels.view(CountsPage)
    user.project.check_wanted.emit(CountsWithIntervals)
    for path in drawn[5:]:
        user.wait(lambda path=path: images.isVisible() and images.path == path and images.editor.large)
        user.settle()
        user.press("Ctrl+D")
    user.wait(lambda: counts.isVisible() and "random sample of 7 images" in counts.statement.text())
    assert " to " in counts.totals.index(0, 2).data()

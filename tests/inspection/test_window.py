from fewshot_gui.ui.dialogs.unattended import SortDialog
from fewshot_gui.ui.jobs import JOBS, job_of
from fewshot_gui.ui.panels.odd import OddPage
from tests.inspection.parts import PAINTED, STAINED, draw_part, parts_project


def test_the_job_shows_the_defects_first_and_then_sorts_new_files(newcomer, tmp_path):
    user = newcomer
    parts_project(tmp_path).close()
    user.open(tmp_path / "parts.fewshot")
    job = next(job for job in JOBS if job.title == "Inspect parts")
    user.project.send(job.start(user.project.snapshot))
    user.settle()
    page = user.window.findChild(OddPage)
    assert job_of(user.project.snapshot) is job
    assert page.isVisible()
    user.wait(lambda: len(page.tiles.overlays) >= 5)
    assert set(page.grid.rows[:5]) == set(map(user.row, STAINED + PAINTED))
    assert "Too few" in page.advice.text()

    page.false_alarms.setValue(10)
    user.settle()
    assert "About 10%" in page.advice.text()

    dialog = SortDialog(user.project, tmp_path / "sorted")
    dialog.show()
    user.wait((tmp_path / "sorted/unsure" / STAINED[0]).exists)
    draw_part(tmp_path / "parts/late.png", 99, "paint")
    user.wait((tmp_path / "sorted/unsure/late.png").exists)
    dialog.reject()
    user.settle()
    assert user.dialog.windowTitle() == "Sorted"


def test_the_page_scrolls_up_to_a_new_worst_image(newcomer, tmp_path):
    user = newcomer
    with parts_project(tmp_path) as project:
        project.set_normal("good")
    user.open(tmp_path / "parts.fewshot")
    page = user.panels.view(OddPage)
    user.turn_to(page)
    page.grid.setFixedHeight(150)
    user.settle()
    bar = page.grid.verticalScrollBar()
    user.click_on(page.grid.viewport(), page.grid.tile_area(0).center())
    page.grid.setFocus()
    user.press("1")
    user.settle()
    bar.setValue(40)
    assert bar.value() == 40
    user.press("Escape")
    user.settle()
    assert bar.value() == 0

import threading
from concurrent.futures import CancelledError

import pytest

from fewshot_gui.errors import FewshotError
from fewshot_gui.index.runner import Priority, Runner
from fewshot_gui.progress import Progress

STEP = Progress("Working", 0, 1)


@pytest.fixture
def runner():
    runner = Runner()
    yield runner
    runner.stop()


def one_step(report):
    report(STEP)
    return "finished"


def is_held(task):
    with pytest.raises(TimeoutError):
        task.future.result(0.05)
    return True


def test_a_low_task_waits_for_a_normal_one(runner):
    release = threading.Event()
    runner.submit("normal", lambda report: release.wait())
    low, other = runner.submit("low", one_step, Priority.LOW), runner.submit("other", one_step)
    assert other.result() == "finished"
    assert is_held(low)
    release.set()
    assert low.result() == "finished"


def test_a_pause_holds_all_but_what_is_on_screen(runner):
    runner.pause(True)
    normal = runner.submit("normal", one_step)
    assert runner.submit("shown", one_step, Priority.ON_SCREEN).result() == "finished"
    assert is_held(normal)
    runner.pause(False)
    assert normal.result() == "finished"


def test_a_task_with_idle_seconds_waits_until_the_project_has_not_been_used_for_so_long(runner):
    with runner.in_use():
        soon = runner.submit("soon", one_step, Priority.LOW, idle_seconds=0.01)
        late = runner.submit("late", one_step, Priority.LOW, idle_seconds=600)
        assert runner.submit("at once", one_step, Priority.LOW).result() == "finished"
        assert is_held(soon)
    assert soon.result() == "finished"
    assert is_held(late)
    late.priority = Priority.ON_SCREEN
    assert late.result() == "finished"


def test_stopping_ends_a_paused_task(runner):
    runner.pause(True)
    task = runner.submit("normal", one_step)
    runner.stop()
    with pytest.raises(CancelledError):
        task.future.result(0)


def test_a_caller_whose_report_raises_cancels_the_task(runner):
    def refuse(progress):
        raise KeyboardInterrupt

    runner.pause(True)
    task = runner.submit("normal", one_step)
    with pytest.raises(KeyboardInterrupt):
        task.result(refuse)
    with pytest.raises(CancelledError):
        task.result()


def test_a_failure_halts_the_work_until_it_is_resumed(runner):
    attempts = []

    def fail(report):
        attempts.append(1)
        raise FewshotError("The disk is full.")

    def attempt():
        runner.keep_running("reading", fail)
        while runner.running("reading"):
            threading.Event().wait(0.001)

    attempt()
    attempt()
    assert (runner.problem, len(attempts)) == ("The disk is full.", 1)
    runner.pause(False)
    attempt()
    assert len(attempts) == 2

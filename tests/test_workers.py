import os
import subprocess
import sys
import time
from pathlib import Path

import pytest
from filelock import FileLock, Timeout

from fewshot_gui import workers as module
from fewshot_gui.workers import Workers

UNGUARDED_SCRIPT = """
import os, time
from fewshot_gui.workers import Workers
from tests.test_workers import hold

print("started", flush=True)
workers = Workers(1)
workers.start()
while workers.call(os.getpid) == os.getpid():
    time.sleep(0.02)
workers.call(hold, {lock!r})
print("held", flush=True)
time.sleep(600)
"""
HELD = []


def hold(lock):
    print("A library says something.", flush=True)
    HELD.append(FileLock(lock))
    HELD[0].acquire()


def die_unless_in(pid):
    if os.getpid() != pid:
        os._exit(1)
    return "done here"


def wait_for_worker(workers):
    workers.start()
    deadline = time.monotonic() + 120
    while workers.call(os.getpid) == os.getpid():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_a_script_needs_no_guard_and_its_workers_end_when_it_is_killed(tmp_path):
    script, lock = tmp_path / "script.py", tmp_path / "lock"
    script.write_text(UNGUARDED_SCRIPT.format(lock=str(lock)))
    (tmp_path / "work").mkdir()
    (tmp_path / "work" / "numpy.py").write_text("raise ImportError")
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}
    with subprocess.Popen(
        [sys.executable, script], stdout=subprocess.PIPE, text=True, env=environment, cwd=tmp_path / "work"
    ) as parent:
        try:
            assert [parent.stdout.readline(), parent.stdout.readline()] == ["started\n", "held\n"]
            with pytest.raises(Timeout):
                FileLock(lock).acquire(blocking=False)
        finally:
            parent.kill()
    with FileLock(lock, timeout=60):
        pass


def test_a_bundle_is_its_own_worker_and_a_dead_worker_loses_no_call(monkeypatch, caplog):
    launcher, start = Path(__file__).parents[1] / "packaging" / "launch.py", subprocess.Popen
    monkeypatch.setattr(sys, "frozen", True, raising=False)
    monkeypatch.setattr(
        module.subprocess,
        "Popen",
        lambda words, **options: start([words[0], launcher, *words[1:]], **options),
    )
    with Workers(1) as workers:
        wait_for_worker(workers)
        assert workers.call(die_unless_in, os.getpid()) == "done here"
        assert workers.call(os.getpid) == os.getpid()
    assert "has ended" in caplog.text


def test_work_goes_on_where_no_process_can_start(monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "executable", str(tmp_path / "absent"))
    with Workers(2) as workers:
        workers.start()
        assert workers.call(sum, [1, 2]) == 3

import os
import subprocess
import sys

TWO_THREADS = """
import faulthandler, sys, threading, time
from PySide6.QtCore import QSize
from PySide6.QtGui import QImage
import fewshot_gui.ui.background

def slow_down_imports(frame, event, argument):
    if event == "call" and "shibokensupport" in frame.f_code.co_filename:
        time.sleep(0.01)  # lets the other thread run, as a slow disk does

faulthandler.dump_traceback_later(60, exit=True)
threading.setprofile(slow_down_imports)
image = QSize(4, 4), QImage.Format.Format_RGB32
for _ in range(2):
    threading.Thread(target=QImage, args=image).start()
"""


def test_two_threads_make_their_first_images_without_freezing_the_window():
    subprocess.run([sys.executable, "-c", TWO_THREADS], check=True, timeout=120)


def test_the_self_test_passes_and_leaves_the_users_folders_alone(tmp_path):
    folders = {"FEWSHOT_HOME": str(tmp_path / "home"), "FEWSHOT_CACHE": str(tmp_path / "cache")}
    command = [sys.executable, "-m", "fewshot_gui", "--self-test"]
    finished = subprocess.run(command, env=os.environ | folders, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stderr
    assert "The self-test passed" in finished.stdout
    assert list(tmp_path.iterdir()) == []

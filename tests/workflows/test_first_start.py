import os
import subprocess
import sys


def test_the_self_test_passes_and_leaves_the_users_folders_alone(tmp_path):
    folders = {"FEWSHOT_HOME": str(tmp_path / "home"), "FEWSHOT_CACHE": str(tmp_path / "cache")}
    command = [sys.executable, "-m", "fewshot_gui", "--self-test"]
    finished = subprocess.run(command, env=os.environ | folders, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stderr
    assert "The self-test passed" in finished.stdout
    assert list(tmp_path.iterdir()) == []

#!/usr/bin/env python3
"""Installs everything into .venv, then opens the demo or runs the tests.

python3 start.py                 open the demo
python3 start.py test [ARGS]     run the tests; ARGS go to pytest
python3 start.py install         install what both need, and stop
"""

import ctypes
import hashlib
import importlib.util
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PROGRAMS = VENV / ("Scripts" if os.name == "nt" else "bin")
PYTHON = PROGRAMS / ("python.exe" if os.name == "nt" else "python")

# The pair that the tests have run on. Each torchvision works with one torch only.
TORCH = ["torch==2.14.1", "torchvision==0.29.1"]

# What Qt's wheels expect of Linux, and what the tests drive, each with its Debian and Ubuntu package.
QT_LIBRARIES = {
    "libEGL.so.1": "libegl1",
    "libGL.so.1": "libgl1",
    "libdbus-1.so.3": "libdbus-1-3",
    "libfontconfig.so.1": "libfontconfig1",
    "libglib-2.0.so.0": "libglib2.0-0",
    "libxcb-cursor.so.0": "libxcb-cursor0",
    "libxcb-icccm.so.4": "libxcb-icccm4",
    "libxcb-keysyms.so.1": "libxcb-keysyms1",
    "libxcb-shape.so.0": "libxcb-shape0",
    "libxcb-xkb.so.1": "libxcb-xkb1",
    "libxkbcommon-x11.so.0": "libxkbcommon-x11-0",
}
TEST_PROGRAMS = {
    "Xvfb": "xvfb",
    "cc": "build-essential",
    "exiftool": "libimage-exiftool-perl",
    "openbox": "openbox",
    "xdotool": "xdotool",
}


def main(verb: str = "demo", *arguments: str) -> int:
    if verb not in ("demo", "test", "install"):
        sys.exit(__doc__)
    if sys.version_info < (3, 11):  # noqa: UP036 - any Python may be asked to run this file
        sys.exit(f"This is Python {sys.version.split()[0]}; run start.py with Python 3.11 or newer.")
    if sys.platform == "linux":
        install_system_packages(for_tests=verb != "demo")
    install_python_packages("heic" if verb == "demo" else "heic,dev")
    if verb == "demo":
        return subprocess.call([PROGRAMS / "fewshot", "demo", *arguments])
    if verb == "test":
        side_by_side = "--numprocesses=auto", "--maxprocesses=4", "--dist=worksteal"
        command = [PYTHON, "-m", "pytest", *side_by_side, *arguments]
        return subprocess.call(command, cwd=ROOT, env=os.environ | {"OMP_NUM_THREADS": "1"})
    return 0


def install_system_packages(for_tests: bool) -> None:
    missing = {library: package for library, package in QT_LIBRARIES.items() if not loads(library)}
    if for_tests:
        missing |= {name: package for name, package in TEST_PROGRAMS.items() if not shutil.which(name)}
    if not importlib.util.find_spec("ensurepip"):  # Debian packages it apart from Python
        missing["ensurepip"] = f"python3.{sys.version_info.minor}-venv"
    if not missing:
        return
    if not shutil.which("apt-get"):
        sys.exit(f"Install the packages that provide these, then run this again: {' '.join(missing)}")

    install = ["apt-get", "install", "-y", "--no-install-recommends", *missing.values()]
    as_root = [] if os.geteuid() == 0 else ["sudo"] if sys.stdin.isatty() else ["sudo", "--non-interactive"]
    print(f"Installing system packages: {' '.join(missing.values())}", flush=True)
    if not as_root or shutil.which("sudo"):
        subprocess.call([*as_root, "apt-get", "update"])  # one unreachable source need not stop the rest
        if subprocess.call([*as_root, "env", "DEBIAN_FRONTEND=noninteractive", *install]) == 0:
            return
    sys.exit(
        "System packages are missing. Run this, then start again:\n\n"
        f"    sudo apt-get update && sudo {shlex.join(install)}\n"
    )


def install_python_packages(extras: str) -> None:
    """Does nothing, and so needs no network, when these extras of this pyproject.toml are installed."""
    wanted = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + repr(TORCH).encode()).hexdigest()
    stamp = VENV / f"installed-{extras}"
    if stamp.exists() and stamp.read_text() == wanted:
        return
    if not shutil.which("pip", path=PROGRAMS):
        run(sys.executable, "-m", "venv", str(VENV))
    quickly = "--disable-pip-version-check", "--no-compile"  # most of torch is never imported
    run(str(PYTHON), "-m", "pip", "install", *quickly, *TORCH, "-e", f".[{extras}]")
    stamp.write_text(wanted)


def loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True


def run(*command: str) -> None:
    print(f"$ {shlex.join(command)}", flush=True)
    if subprocess.call(command, cwd=ROOT) != 0:
        sys.exit("That command failed. Put right what it reports above, then start again.")


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))

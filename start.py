#!/usr/bin/env python3
"""Installs everything into .venv, then opens the demo or runs the tests.

python3 start.py                 open the demo
python3 start.py test [ARGS]     run the tests; ARGS go to pytest
python3 start.py install         install what both need, and stop
python3 start.py bundle [ARGS]   build the download for this system; ARGS go to packaging/build.py
"""

from __future__ import annotations

import ctypes
import hashlib
import importlib.util
import os
import platform
import shlex
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PROGRAMS = VENV / ("Scripts" if os.name == "nt" else "bin")
PYTHON = PROGRAMS / ("python.exe" if os.name == "nt" else "python")

# The pair that the tests have run on. Each torchvision works with one torch only.
TORCH = ["torch==2.14.1", "torchvision==0.29.1"]
# PyPI's torch for Linux does not load without 4 GB of CUDA libraries. This one of conda-forge's needs none,
# and with OpenBLAS in place of MKL it is 140 MB less to download.
CONDA_TORCH = ["python=3.11", "pip", "pytorch=*=cpu_generic*", "torchvision=*=cpu*"]
NO_CPU_TORCH = (
    "There is no NVIDIA card here, but PyPI's torch comes with 4 GB of CUDA libraries. To do without them, "
    "press Ctrl+C, delete .venv, and either install micromamba or set FEWSHOT_TORCH_INDEX to the index of "
    "CPU builds that PyTorch's installation page names."
)
# The oldest glibc that PySide6 has wheels for. Python 3.14 takes only its newer releases.
QT_GLIBC = {"x86_64": (2, 28), "aarch64": (2, 31)}
QT_GLIBC_FROM_PYTHON_314 = {"x86_64": (2, 34), "aarch64": (2, 39)}
EXTRAS = {"demo": "", "test": "dev", "install": "dev", "bundle": "bundle"}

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
    if verb not in EXTRAS:
        sys.exit(__doc__)
    refusal = why_unsupported(
        sysconfig.get_platform(), platform.machine(), system_version(), sys.version_info[:2]
    )
    if refusal:
        sys.exit(refusal)
    if sys.platform == "linux":
        install_system_packages(for_tests=EXTRAS[verb] == "dev")
    install_python_packages(EXTRAS[verb])
    if verb == "demo":
        return subprocess.call([PROGRAMS / "fewshot", "demo", *arguments])
    if verb == "test":
        side_by_side = "--numprocesses=auto", "--maxprocesses=4", "--dist=worksteal"
        command = [PYTHON, "-m", "pytest", *side_by_side, *arguments]
        return subprocess.call(command, cwd=ROOT, env=os.environ | {"OMP_NUM_THREADS": "1"})
    if verb == "bundle":
        return subprocess.call([PYTHON, ROOT / "packaging" / "build.py", *arguments])
    return 0


def why_unsupported(
    python_platform: str, machine: str, version: tuple[int, ...], python: tuple[int, int] = (3, 11)
) -> str | None:
    """Return a sentence if some package has no wheels for this Python, processor and `system_version`."""
    if not (3, 11) <= python <= (3, 14):  # ONNX Runtime has no wheels for 3.15
        return f"This is Python {python[0]}.{python[1]}; run start.py with Python 3.11 to 3.14."
    system = python_platform.partition("-")[0]
    if system == "macosx" and machine != "arm64":
        return (
            "Fewshot needs a Mac with Apple silicon and a Python for it, as PyTorch no longer supports Intel."
        )
    if system == "macosx" and version < (14,):
        return "Fewshot needs macOS 14 or newer, as PyTorch no longer supports older versions."
    if system.startswith("win") and python_platform != "win-amd64":
        return "Fewshot needs the x86-64 build of Python, as PyPI has no PyTorch for ARM or 32-bit Windows."
    if system == "linux" and (machine not in ("x86_64", "aarch64") or version < (2, 28)):
        return "Fewshot needs a 64-bit Linux on x86 or ARM with glibc 2.28 or newer, as PyTorch does."
    if system == "linux":
        needed = (QT_GLIBC_FROM_PYTHON_314 if python >= (3, 14) else QT_GLIBC)[machine]
        if version < needed:
            return f"With this Python and processor, Qt needs glibc {needed[0]}.{needed[1]} or newer."
    if system not in ("macosx", "win", "linux"):
        return "Fewshot needs Windows, macOS or Linux, as PyTorch does."
    return None


def system_version() -> tuple[int, ...]:
    """Return the version of macOS, or on Linux that of glibc. It is empty where there is neither."""
    library, version = platform.libc_ver()
    version = platform.mac_ver()[0] or (version if library == "glibc" else "")
    return tuple(int(part) for part in version.split(".") if part.isdecimal())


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
    stamp = VENV / f"installed-{extras or 'program'}"
    if stamp.exists() and stamp.read_text() == wanted:
        return
    if not shutil.which("pip", path=PROGRAMS):
        make_environment()
    quickly = "--disable-pip-version-check", "--no-compile"  # most of torch is never imported
    install = str(PYTHON), "-m", "pip", "install", *quickly
    torch = [] if (VENV / "conda-meta").is_dir() else TORCH
    index = os.environ.get("FEWSHOT_TORCH_INDEX")
    if torch and index:
        run(*install, "--no-deps", "--index-url", index, *torch)
    if not torch:  # conda-forge's Pillow cannot read AVIF
        run(*install, "--force-reinstall", "--no-deps", "pillow")
    run(*install, *torch, "-e", f".[{extras}]" if extras else ".")
    stamp.write_text(wanted)


def make_environment() -> None:
    """Make .venv: from conda-forge if that spares CUDA libraries which nothing would use, else with venv."""
    if sys.platform == "linux" and not (shutil.which("nvidia-smi") or os.environ.get("FEWSHOT_TORCH_INDEX")):
        conda = shutil.which("micromamba") or shutil.which("mamba") or shutil.which("conda")
        if conda:
            only_conda_forge = "--override-channels", "--channel", "conda-forge"
            command = [conda, "create", "--yes", "--prefix", str(VENV), *only_conda_forge, *CONDA_TORCH]
            print(f"$ {shlex.join(command)}", flush=True)
            if subprocess.call(command) == 0:
                return
            shutil.rmtree(VENV, ignore_errors=True)
        print(NO_CPU_TORCH, flush=True)
    run(sys.executable, "-m", "venv", str(VENV))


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

"""Builds the download for this system from the running Python and its packages.

The steps are `freeze` (a folder with the programs), `test` (its self-test) and `pack` (an installer).
Only `freeze` needs more than the standard library.
"""

import argparse
import os
import platform
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

HERE = Path(__file__).resolve().parent
PROJECT = tomllib.loads((HERE.parent / "pyproject.toml").read_text(encoding="utf-8"))["project"]
VERSION = PROJECT["version"]
THIS_SYSTEM = {"win32": "windows", "darwin": "macos"}.get(sys.platform, "linux")
MOST_TO_DOWNLOAD, MOST_ON_DISK = 450e6, 1400e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=("freeze", "test", "pack"), help="do one step")
    parser.add_argument("--system", choices=PACKERS, default=THIS_SYSTEM, help="whose frozen folder to pack")
    parser.add_argument("--quick", action="store_true", help="compress quickly, and so less")
    parser.add_argument("--out", type=Path, default=HERE.parent / "dist", help="default: dist")
    arguments = parser.parse_args()
    out = arguments.out.resolve() / arguments.system
    frozen = out / ("Fewshot.app" if arguments.system == "macos" else "Fewshot")
    if arguments.only in (None, "freeze"):
        places = "--distpath", out, "--workpath", out / "work"
        run(sys.executable, "-m", "PyInstaller", "--noconfirm", *places, HERE / "fewshot.spec")
    if arguments.only in (None, "test"):
        run(frozen / ("Contents/MacOS/fewshot" if arguments.system == "macos" else "fewshot"), "--self-test")
    if arguments.only in (None, "pack"):
        download = PACKERS[arguments.system](frozen, arguments.quick)
        sizes = download.stat().st_size, bytes_in(frozen)
        print(f"{download}: {sizes[0] / 1e6:.0f} MB to download, {sizes[1] / 1e6:.0f} MB on disk")
        if (sizes[0] > MOST_TO_DOWNLOAD and not arguments.quick) or sizes[1] > MOST_ON_DISK:
            sys.exit(f"The limits are {MOST_TO_DOWNLOAD / 1e6:.0f} MB and {MOST_ON_DISK / 1e6:.0f} MB.")


def pack_deb(frozen: Path, quick: bool) -> Path:
    architecture = subprocess.check_output(["dpkg", "--print-architecture"], text=True).strip()
    download = frozen.with_name(f"fewshot_{VERSION}_{architecture}.deb")
    with tempfile.TemporaryDirectory(dir=frozen.parent) as scratch:
        root = Path(scratch, "root")
        shutil.copytree(frozen, root / "opt/fewshot", symlinks=True, copy_function=os.link)
        for source, folder, name in (
            ("linux/fewshot.desktop", "applications", "fewshot.desktop"),
            ("linux/fewshot.xml", "mime/packages", "fewshot.xml"),
            ("../assets/icon.svg", "icons/hicolor/scalable/apps", "fewshot.svg"),
            ("../LICENSE", "doc/fewshot", "copyright"),
        ):
            (root / "usr/share" / folder).mkdir(parents=True)
            shutil.copyfile(HERE / source, root / "usr/share" / folder / name)
        (root / "usr/bin").mkdir()
        (root / "usr/bin/fewshot").symlink_to("/opt/fewshot/fewshot")
        (root / "DEBIAN").mkdir()
        control = (HERE / "linux/control").read_text(encoding="utf-8")
        fields = {"architecture": architecture, "kibibytes": bytes_in(frozen) // 1024}
        (root / "DEBIAN/control").write_text(control.format(**PROJECT, **fields), encoding="utf-8")
        compression = ("-Zzstd", "-z3") if quick else ("-Zxz", "-z6")
        run("dpkg-deb", "--root-owner-group", *compression, "--build", root, download)
    return download


def pack_installer(frozen: Path, quick: bool) -> Path:
    download = frozen.with_name(f"Fewshot-{VERSION}-setup.exe")
    defines = {
        "VERSION": VERSION,
        "FROZEN": frozen,
        "ICON": frozen.parent / "work/fewshot/icon.ico",
        "DOWNLOAD": download,
        "COMPRESSOR": "zlib" if quick else "lzma",
    }
    run(
        "makensis",
        "-V2",
        *(f"-D{name}={value}" for name, value in defines.items()),
        HERE / "windows/installer.nsi",
    )
    return download


def pack_dmg(frozen: Path, quick: bool) -> Path:
    download = frozen.with_name(f"Fewshot-{VERSION}-{platform.machine()}.dmg")
    with tempfile.TemporaryDirectory(dir=frozen.parent) as scratch:
        run("ditto", frozen, Path(scratch, frozen.name))
        Path(scratch, "Applications").symlink_to("/Applications")
        kind = "UDZO" if quick else "ULMO"
        run(
            "hdiutil",
            "create",
            "-ov",
            "-volname",
            "Fewshot",
            "-format",
            kind,
            "-srcfolder",
            scratch,
            download,
        )
    return download


PACKERS = {"linux": pack_deb, "windows": pack_installer, "macos": pack_dmg}


def bytes_in(folder: Path) -> int:
    return sum(Path(parent, name).lstat().st_size for parent, _, names in os.walk(folder) for name in names)


def run(*command: object) -> None:
    words = [str(word) for word in command]
    if subprocess.call(words):
        sys.exit(f"This failed: {' '.join(words)}")


if __name__ == "__main__":
    main()

"""What goes into the bundle, and what stays out."""

import os
import re
import shutil
import sys
from importlib.metadata import packages_distributions
from pathlib import Path, PurePath

from PIL import Image
from PyInstaller.utils.hooks import collect_dynamic_libs, copy_metadata
from PySide6.QtGui import QImage, QPainter
from PySide6.QtSvg import QSvgRenderer

from fewshot_gui.images.demo import place_demo
from fewshot_gui.notices import dependencies

ROOT = Path(__file__).resolve().parents[1]
SHIPPED = PurePath("fewshot_gui/_shipped")  # where `locations.shipped` looks

Entry = tuple[str, str, str]
"""PyInstaller's record of a file: its place in the bundle, its source, and its kind."""

_UNUSED_MODULES = [
    "readline",  # links to GNU Readline, which is GPL
    "tkinter",
    "curses",
    "hf_xet",  # backbones/download.py turns it off
    "PySide6.QtNetwork",
    "PySide6.QtDBus",
]
# imagecodecs imports each by name. These are the ones that TIFF, PNG and JPEG 2000 can need.
_CODECS = (
    "shared shared_cython imcd ccitt deflate zlib zstd lzma lerc png webp "
    "jpeg8 ljpeg jpegsof3 jpeg2k jpegxl jpegxr"
)
_UNUSED_FILES = re.compile(
    r"torch/(bin/(?!torch_shm_manager)|test/|include/|share/)"
    r"|onnx/backend/|cv2/data/.*xml"
    # PyInstaller takes every library of a conda Python, whether or not anything links to it.
    r"|lib(readline|history|tcl|tk|archer|ompd|itm|(ncurses|tinfo|form|menu|panel)w?)[.\d]"
    r"|PySide6/(Qt/)?(translations/|plugins/(egl|generic/|platforms/.*(eglfs|linuxfb|vnc|vkkhr|minimal|direct2d)))"
    r"|PySide6/(opengl32sw|.*(qgtk3|Qt6Egl|Qt6Network|virtualkeyboard|qpdf))"
)
# The rest of a Linux system's libraries belong with its drivers and fonts, and every desktop has them.
_SYSTEM_LIBRARIES_TO_BUNDLE = re.compile(
    r"libxkbcommon|libxcb-(cursor|icccm|image|keysyms|randr|render|shape|shm|sync|util|xfixes|xkb)"
)
_VISUAL_C_RUNTIME = re.compile(r"(msvcp|vcruntime)140(_\w+)?\.dll", re.IGNORECASE)


def require_cpu_torch() -> None:
    if any(package.name.startswith("nvidia-") for package in dependencies()):
        sys.exit("This torch needs 4 GB of CUDA libraries. See docs/install.md for one that does not.")


def modules_loaded_by_name() -> list[str]:
    """Return the codecs, and every module of the package, for its methods, formats, views and trunks."""
    files = (file.relative_to(ROOT).with_suffix("") for file in sorted(ROOT.glob("fewshot_gui/**/*.py")))
    own = [".".join(file.parts).removesuffix(".__init__") for file in files]
    return own + [f"imagecodecs._{name}" for name in _CODECS.split()]


def libraries_loaded_by_name() -> list[tuple[str, str]]:
    """Return MediaInfo, which reads a clip's time, and which its package opens with ctypes."""
    return collect_dynamic_libs("pymediainfo", search_patterns=["*.dll", "*.dylib", "*.so*"])


def unwanted_modules() -> list[str]:
    """Return what is installed but not required, which libraries import if they find it."""
    required = {"fewshot-gui", *(package.name for package in dependencies())}
    owners = packages_distributions()
    others = sorted(
        name
        for name in owners
        if name.isidentifier() and name[0] != "_" and required.isdisjoint(owners[name])
    )
    # PyInstaller would add the last, find the list changed at the next build, and analyse everything again.
    return [*_UNUSED_MODULES, *others, "__main__"]


def package_metadata() -> list[tuple[str, str]]:
    names = ["fewshot-gui", *(package.name for package in dependencies())]
    return [folder for name in names for folder in copy_metadata(name)]


def wanted_libraries(found: list[Entry]) -> list[Entry]:
    def is_wanted(place: str, source: str) -> bool:
        if source.startswith(("/lib", "/usr/lib")):
            return bool(_SYSTEM_LIBRARIES_TO_BUNDLE.match(place))
        return not _UNUSED_FILES.match(PurePath(place).as_posix())

    return _with_newest_c_runtime(_without_copies([entry for entry in found if is_wanted(*entry[:2])]))


def wanted_files(found: list[Entry], libraries: list[Entry]) -> list[Entry]:
    """Return the data files, and the links to libraries that are still there.

    The metadata of a package that is left out goes too, or torch would find it and import the package.
    """
    metadata = {folder for _, folder in package_metadata()}
    places = {place for place, _, _ in libraries + found}
    return [
        (place, source, kind)
        for place, source, kind in found
        if not _UNUSED_FILES.match(PurePath(place).as_posix())
        and (not PurePath(place).parts[0].endswith("-info") or PurePath(place).parts[0] in metadata)
        and (kind != "SYMLINK" or sys.platform != "linux" or _link_target(place, source) in places)
    ]


def _link_target(place: str, source: str) -> str:
    return os.path.normpath(PurePath(place).parent / source)


def _without_copies(libraries: list[Entry]) -> list[Entry]:
    """Put links in place of second copies. conda's torch has its libraries, 370 MB, in two folders."""
    if sys.platform != "linux":
        return libraries
    at_top = {Path(source).resolve(): place for place, source, _ in libraries if "/" not in place}
    entries = []
    for place, source, kind in libraries:
        original = at_top.get(Path(source).resolve())
        if "/" in place and original:
            entries.append((place, os.path.relpath(original, PurePath(place).parent), "SYMLINK"))
        else:
            entries.append((place, source, kind))
    return entries


def _with_newest_c_runtime(libraries: list[Entry]) -> list[Entry]:
    """Put the newest copy of each of Microsoft's C++ libraries in place of all the others.

    Windows uses whichever copy is loaded first for the whole process, and torch fails on Qt's older one.
    """
    if sys.platform != "win32":
        return libraries
    import pefile  # PyInstaller requires it on Windows

    def version(source: str) -> tuple[int, int]:
        with pefile.PE(source) as library:
            fields = library.VS_FIXEDFILEINFO[0]
        return fields.FileVersionMS, fields.FileVersionLS

    copies = [source for place, source, _ in libraries if _VISUAL_C_RUNTIME.fullmatch(PurePath(place).name)]
    newest = {PurePath(source).name.lower(): source for source in sorted(copies, key=version)}
    others = [entry for entry in libraries if PurePath(entry[0]).name.lower() not in newest]
    return others + [(name, source, "BINARY") for name, source in newest.items()]


def shipped_files(work: Path) -> list[Entry]:
    """Return the models, the assets, the manual, and the demo, which is slow to draw."""
    shutil.rmtree(work / "demo", ignore_errors=True)
    place_demo(work / "demo")
    return as_shipped(ROOT / "models", ROOT / "assets", ROOT / "docs", ROOT / "LICENSE", work / "demo")


def as_shipped(*paths: Path) -> list[Entry]:
    """Return the entries that put files, or folders with all that they hold, among the shipped ones."""
    return [
        (str(SHIPPED / file.relative_to(path.parent)), str(file), "DATA")
        for path in paths
        for file in (path, *sorted(path.rglob("*")))
        if file.is_file()
    ]


def draw_icon(work: Path) -> Path:
    """Return the icon in the form that this system's programs hold."""
    drawn = QImage(1024, 1024, QImage.Format.Format_RGBA8888)
    drawn.fill(0)
    with QPainter(drawn) as painter:
        QSvgRenderer(str(ROOT / "assets/icon.svg")).render(painter)
    icon = work / ("icon.icns" if sys.platform == "darwin" else "icon.ico")
    Image.frombytes("RGBA", drawn.size().toTuple(), bytes(drawn.constBits())).save(icon)
    return icon

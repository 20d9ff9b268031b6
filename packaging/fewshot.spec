# PyInstaller's recipe, which build.py runs. contents.py decides what goes in, and licences.py credits it.

import sys
from importlib.metadata import version
from pathlib import Path

ROOT, WORK = Path(SPECPATH).parent, Path(workpath)
sys.path[:0] = [SPECPATH, str(ROOT)]

import contents
import licences

contents.require_cpu_torch()
analysis = Analysis(
    ["launch.py"],
    pathex=[str(ROOT)],
    binaries=contents.libraries_loaded_by_name(),
    hiddenimports=contents.modules_loaded_by_name(),
    excludes=contents.unwanted_modules(),
    datas=contents.package_metadata(),
    module_collection_mode={
        "onnxscript": "pyz+py",  # it compiles functions from their source
        "onnxruntime": "pyz+py",  # backbones/runtime.py tells an upgrade by the date of its source
    },
)
libraries = contents.wanted_libraries(analysis.binaries)
files = contents.wanted_files(analysis.datas, libraries) + contents.shipped_files(WORK)
files += contents.as_shipped(licences.write_notices(libraries, WORK))

modules, icon = PYZ(analysis.pure), str(contents.draw_icon(WORK))
# As with python and pythonw, Windows needs one program for the console and another for the desktop.
consoles = {"fewshot": True, "fewshotw": False} if sys.platform == "win32" else {"fewshot": False}
programs = [
    EXE(modules, analysis.scripts, exclude_binaries=True, name=name, console=console, icon=icon, upx=False)
    for name, console in consoles.items()
]
folder = COLLECT(*programs, libraries, files, name="Fewshot", upx=False)

if sys.platform == "darwin":
    project_files = {
        "CFBundleTypeName": "Fewshot project",
        "CFBundleTypeExtensions": ["fewshot"],
        "CFBundleTypeRole": "Editor",
        "LSHandlerRank": "Owner",
    }
    BUNDLE(
        folder,
        name="Fewshot.app",
        icon=icon,
        bundle_identifier="fewshot-gui",
        version=version("fewshot-gui"),
        info_plist={"CFBundleDocumentTypes": [project_files], "LSMinimumSystemVersion": "14.0"},
    )

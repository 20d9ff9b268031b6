#!/bin/sh
# Runs the Windows version of Fewshot on Linux, under Wine. See docs/development/building.md.
#
#   packaging/wine/run.sh test [ARGS]      the tests; ARGS go to pytest
#   packaging/wine/run.sh bundle [ARGS]    build the Windows installer; ARGS go to packaging/build.py
#   packaging/wine/run.sh python [ARGS]    the Windows Python
#   packaging/wine/run.sh wine PROGRAM     any Windows program, such as the bundle
#
# Needs micromamba, uv, and Debian's wine wine64 gcc-mingw-w64-x86-64 xvfb xauth nsis.
# The first run sets everything up in FEWSHOT_WINE (default: build/wine).
set -eu
here=$(cd "$(dirname "$0")" && pwd)
root=$(cd "$here/../.." && pwd)
home=${FEWSHOT_WINE:-$root/build/wine}
python=$home/python
packages=$python/Lib/site-packages

[ -n "${DISPLAY:-}" ] || exec xvfb-run --auto-servernum --server-args="-screen 0 1600x1000x24" "$0" "$@"

export FEWSHOT_WINE="$home"  # by which the tests know Wine
export WINEPREFIX="$home/prefix" WINEDEBUG="${WINEDEBUG:--all}"
export WINEDLLOVERRIDES='mscoree=;mshtml=;winedbg.exe=d;winemenubuilder.exe=d;ucrtbase=n,b'  # no prompts; conda's C runtime
export KMP_AFFINITY=disabled  # torch's OpenMP asks for a processor layout that Wine does not give
export QT_QPA_PLATFORM=windows:darkmode=0
export HF_HUB_DISABLE_SYMLINKS=1  # Wine reports success, and makes none
export LC_ALL=C.UTF-8  # Wine takes the encoding of file names from the locale
export FEWSHOT_TEST_SHARE='\\server\share'  # a link to drive C, which Wine follows with no network

set_up() {
    mkdir -p "$home"
    missing=$WINEPREFIX/drive_c/windows/system32/bcryptprimitives.dll
    if [ ! -f "$missing" ]; then
        wine winecfg -v win10
        wine reg add 'HKLM\Software\Microsoft\WindowsRuntime\ActivatableClassId\Windows.UI.ViewManagement.UISettings' \
            /f /v DllPath /d bcryptprimitives.dll
        x86_64-w64-mingw32-gcc -shared -o "$missing" "$here/missing.c" -ladvapi32
    fi
    mkdir -p "$WINEPREFIX/dosdevices/unc/server"
    ln -sfn "$WINEPREFIX/drive_c" "$WINEPREFIX/dosdevices/unc/server/share"
    [ -f "$python/python.exe" ] ||
        micromamba create --yes --quiet --platform win-64 --prefix "$python" --channel conda-forge python=3.11
    # Wine's C runtime lacks functions that numpy calls, and a bundle takes the system's.
    runtime=$WINEPREFIX/drive_c/windows/system32/ucrtbase.dll
    cmp -s "$python/ucrtbase.dll" "$runtime" || cp --remove-destination "$python/ucrtbase.dll" "$runtime"
    if ! cmp -s "$root/pyproject.toml" "$home/installed.toml"; then
        torch=$(cd "$root" && python3 -c 'import start; print(*start.TORCH)')
        # Later versions of Qt need icuuc.dll, which Windows has and Wine 8 lacks.
        uv pip install --quiet --target "$packages" --python-platform windows --python-version 3.11 \
            --only-binary :all: --editable "${root}[dev,bundle]" $torch PySide6-Essentials==6.8.3
        cp "$root/pyproject.toml" "$home/installed.toml"
    fi
}

# Wine's processes share Linux's copy of the trunk, so none of them needs a network.
windows_python() {
    HF_HOME="Z:${HF_HOME:-$HOME/.cache/huggingface}" PYTHONPATH="Z:$root" WINEPATH="Z:$python;Z:$python/Library/bin" \
        wine "$python/python.exe" "$@"
}

verb=${1:-}
[ $# -eq 0 ] || shift
case $verb in
    test) set_up; cd "$root"; windows_python -m pytest "$@" ;;
    bundle) set_up; cd "$root"; windows_python packaging/build.py --only freeze "$@" &&
        python3 packaging/build.py --only pack --system windows "$@" ;;
    python) set_up; windows_python "$@" ;;
    wine) set_up; wine "$@" ;;
    *) sed -n '2,10s/^# \{0,1\}//p' "$0" >&2 && exit 2 ;;
esac

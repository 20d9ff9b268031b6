"""File operations whose obvious form goes wrong on Windows."""

import ntpath
import os
import secrets
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_WINDOWS = os.name == "nt"
_EXTENDED, _EXTENDED_SHARE = "\\\\?\\", "\\\\?\\UNC\\"
_SHARING_ERRORS = 32, 33  # ERROR_SHARING_VIOLATION, ERROR_LOCK_VIOLATION
_NO_PRIVILEGE = 1314  # ERROR_PRIVILEGE_NOT_HELD


def long_path(path: Path) -> Path:
    """Return the form of a path that may pass Windows' 260 characters. Use it, but never show it."""
    return Path(extended(os.fspath(path))) if _WINDOWS else path


def extended(path: str) -> str:
    """Return a Windows path with the prefix that lifts the limit on its length."""
    if path.startswith(_EXTENDED):
        return path
    full = ntpath.abspath(path)  # behind the prefix, Windows resolves neither ".." nor "/"
    return _EXTENDED_SHARE + full[2:] if full.startswith("\\\\") else _EXTENDED + full


def unextended(path: str) -> str:
    """Return a path as the user knows it, without the prefix of `extended`."""
    share = path.removeprefix(_EXTENDED_SHARE)
    return "\\\\" + share if share != path else path.removeprefix(_EXTENDED)


def real_path(path: str | os.PathLike[str]) -> str:
    """Return a path with its links followed, or as it is where Windows cannot give its final form."""
    try:
        return os.path.realpath(path)
    except OSError:
        return os.fspath(path)


def decode_path(stored: bytes) -> str:
    """Return a path's text. On Windows, `os.fsdecode` refuses the bytes that a name from Linux may have."""
    try:
        return os.fsdecode(stored)
    except UnicodeDecodeError:
        return stored.decode("utf-8", "surrogateescape")


@contextmanager
def scratch_folder(parent: Path, prefix: str = ".fewshot-") -> Iterator[Path]:
    """Yield a new hidden folder in `parent`, for files that are moved out once whole. Then delete it.

    `tempfile` will not do. On Windows its folders pass an owner-only ACL to their files, which keep it when
    moved, and it retries without end where it may not write.
    """
    folder = long_path(parent / f"{prefix}{secrets.token_hex(6)}")
    folder.mkdir()
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def is_writable(path: Path) -> bool:
    """Return whether a file can be changed, or a folder added to. `os.access` ignores Windows' ACLs."""
    if not os.access(path, os.W_OK):
        return False
    try:
        if path.is_dir():
            with scratch_folder(path):
                pass
        elif _WINDOWS:  # elsewhere, closing a file drops the locks that SQLite holds on it
            path.open("r+b").close()
    except OSError:
        return False
    return True


def is_open_elsewhere(error: OSError) -> bool:
    """Return whether Windows refused because another program has the file open."""
    return getattr(error, "winerror", None) in _SHARING_ERRORS


def require_closed(path: Path) -> None:
    """Raise if another program keeps a file, or one in a folder, from being replaced, as Excel does.

    Replacing it would fail too, but with "Access is denied", which does not tell the cause.
    """
    if not _WINDOWS:
        return
    path = long_path(path)
    for file in filter(Path.is_file, path.rglob("*") if path.is_dir() else [path]):
        file.rename(file)  # changes nothing, and asks for the same rights


def link(new: Path, original: Path) -> None:
    """Make a symbolic link, or a hard link where Windows keeps symbolic ones for administrators."""
    try:
        new.symlink_to(original)
    except OSError as error:
        if getattr(error, "winerror", None) != _NO_PRIVILEGE:
            raise
        new.hardlink_to(long_path(original))


def file_version(status: os.stat_result, path: str | Path | None = None) -> int:
    """Return a number that changes when a file is rewritten, or another file takes its name.

    Size and modification time are not enough: instruments and archives give many files the same ones.
    Windows gives the time of the last change only for the `path`, and `st_ctime` is that of creation there.
    """
    changed = status.st_ctime_ns
    if sys.platform == "win32" and path is not None:
        changed += _change_time(os.fspath(path))
    return hash((status.st_size, status.st_mtime_ns, changed, status.st_ino))


if sys.platform == "win32":
    import ctypes
    from ctypes import wintypes

    _READ_ATTRIBUTES, _SHARE_ALL, _OPEN_EXISTING, _BASIC_INFO = 0x80, 7, 3, 0
    _kernel = ctypes.WinDLL("kernel32")
    _kernel.CreateFileW.restype = wintypes.HANDLE

    def _change_time(path: str) -> int:
        """Return NTFS's time of a file's last change, which no copying program keeps, or else 0."""
        opened = _kernel.CreateFileW(path, _READ_ATTRIBUTES, _SHARE_ALL, None, _OPEN_EXISTING, 0, None)
        handle = wintypes.HANDLE(opened)
        if handle.value == wintypes.HANDLE(-1).value:
            return 0
        info = (ctypes.c_int64 * 5)()  # FILE_BASIC_INFO: created, read, written, changed, attributes
        _kernel.GetFileInformationByHandleEx(handle, _BASIC_INFO, info, ctypes.sizeof(info))
        _kernel.CloseHandle(handle)
        return int(info[3])

"""Files that a Windows program drags without a path, as Chrome, Edge and Outlook do."""

import struct

from PySide6.QtCore import QMimeData

from fewshot_gui.items import Picture

DESCRIPTORS = 'application/x-qt-windows-mime;value="FileGroupDescriptorW"'
CONTENTS = 'application/x-qt-windows-mime;value="FileContents"'

# FILEGROUPDESCRIPTORW is a count, then for each file 72 bytes of attributes and a name of 260 characters.
_COUNT_BYTES = 4
_DESCRIPTOR = struct.Struct("72x520s")


def virtual_files(data: QMimeData) -> list[Picture]:
    """Return the files in a drop. A dragged link arrives as a shortcut file, which is left out."""
    group = bytes(data.data(DESCRIPTORS).data())
    count = int.from_bytes(group[:_COUNT_BYTES], "little")
    files = []
    for index in range(min(count, (len(group) - _COUNT_BYTES) // _DESCRIPTOR.size)):
        (padded,) = _DESCRIPTOR.unpack_from(group, _COUNT_BYTES + index * _DESCRIPTOR.size)
        name = padded.decode("utf-16-le", errors="replace").partition("\0")[0]
        content = bytes(data.data(f"{CONTENTS};index={index}").data())
        if content and not name.lower().endswith(".url"):
            files.append(Picture(name, content))
    return files

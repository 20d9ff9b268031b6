"""The folder that the projects of format 4 were made on. Its bytes depend on no library."""

import struct
import zlib

SIDE = 16
BANDS = [None, None, None, "left", "left", None, "right", "right", "right", "left", "left", None]
"""Where each frame is bright. Three frames make a visit, and the last visit is at the second station."""


def frame_bytes(number):
    """Return a grey PNG whose EXIF holds the time at which it was taken."""
    bright = {None: (), "left": range(4), "right": range(12, 16)}[BANDS[number]]
    rows = b"".join(
        b"\0" + bytes((number + 1) * (x + 3 * y + 3) % 23 + (200 if x in bright else 0) for x in range(SIDE))
        for y in range(SIDE)
    )
    uncompressed = b"\x78\x01\x01" + struct.pack("<HH", len(rows), len(rows) ^ 0xFFFF) + rows
    exif = (
        b"II*\0\x08\0\0\0"
        + struct.pack("<HHHIII", 1, 0x8769, 4, 1, 26, 0)
        + struct.pack("<HHHIII", 1, 0x9003, 2, 20, 44, 0)
        + f"2024:03:01 {10 + number // 3}:00:0{number % 3}\0".encode()
    )
    chunks = (
        b"IHDR" + struct.pack(">IIBBBBB", SIDE, SIDE, 8, 0, 0, 0, 0),
        b"eXIf" + exif,
        b"IDAT" + uncompressed + struct.pack(">I", zlib.adler32(rows)),
        b"IEND",
    )
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks
    )


def write_frames(folder):
    for number in range(len(BANDS)):
        station = folder / ("north" if number < 9 else "south")
        station.mkdir(parents=True, exist_ok=True)
        (station / f"{number}.png").write_bytes(frame_bytes(number))
    return folder

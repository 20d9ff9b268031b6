"""How much faster than it plays a clip is read, and the memory that this takes.

python benchmarks/clips.py CLIP [--copies 3]
"""

import argparse
import os
import resource
import shutil
import tempfile
import time
from pathlib import Path

import cv2

from fewshot_gui import Project
from fewshot_gui.images.clips import read_clip


def add_copy(clip: Path, folder: Path, number: int) -> Path:
    """Copy a clip with an empty box at its end, so that the cache takes it for another."""
    copy = Path(shutil.copy(clip, folder / f"{number}{clip.suffix}"))
    with copy.open("ab") as file:
        file.write(b"\0\0\0\x10free" + os.urandom(8))
    return copy


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("clip", type=Path)
    parser.add_argument("--copies", type=int, default=3, help="0 measures only the decoding")
    arguments = parser.parse_args()
    capture = cv2.VideoCapture(str(arguments.clip))
    length = capture.get(cv2.CAP_PROP_FRAME_COUNT) / capture.get(cv2.CAP_PROP_FPS)
    capture.release()
    with tempfile.TemporaryDirectory() as scratch:
        copy, start = add_copy(arguments.clip, Path(scratch), 0), time.perf_counter()
        frames = len(read_clip(copy).seconds)
        speed, peak = (
            length / (time.perf_counter() - start),
            resource.getrusage(resource.RUSAGE_SELF).ru_maxrss,
        )
        print(f"{length:.0f} s, {frames} frames: decoded at {speed:.1f} times, in {peak // 1024} MB")
    for camera_traps in (False, True) if arguments.copies else ():
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            add_copy(Path(__file__).parents[1] / "tests/images/scene.heic", folder, 0)
            with Project.create(folder / "labels.fewshot", folder, camera_traps=camera_traps) as project:
                project.embed()  # loads the trunk
                for number in range(arguments.copies):
                    add_copy(arguments.clip, folder, number)
                start = time.perf_counter()
                project.embed()
                speed = arguments.copies * length / (time.perf_counter() - start)
                print(
                    f"Decoded and embedded{' as a camera trap' if camera_traps else ''} at {speed:.1f} times"
                )


if __name__ == "__main__":
    main()

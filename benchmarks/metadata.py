"""Seconds of processor time for a large table of metadata, on a folder of tiny images that is not embedded.

python benchmarks/metadata.py [--rows 100000] [--columns 100]
"""

import argparse
import io
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

from fewshot_gui import Project, export, import_metadata


@contextmanager
def timed(what: str) -> Iterator[None]:
    started = time.process_time()
    yield
    print(f"| {what} | {time.process_time() - started:.3f} |", flush=True)


def make(root: Path, rows: int, columns: int) -> list[str]:
    """Write the images, and a table with one column of stations and the others of distinct numbers."""
    random, paths = np.random.default_rng(0), [f"{row // 1000:03}/{row:07}.png" for row in range(rows)]
    Image.new("L", (8, 8)).save(picture := io.BytesIO(), "PNG")
    with (root / "table.csv").open("w", encoding="ascii") as table:
        print("file", "station", *(f"x{number}" for number in range(1, columns)), sep=",", file=table)
        for row, path in enumerate(paths):
            if not row % 1000:
                (root / "images" / path).parent.mkdir(parents=True)
            (root / "images" / path).write_bytes(picture.getvalue() + path.encode())
            numbers = ",".join(map(str, random.integers(10**6, size=columns - 1).tolist()))
            print(f"{path},S{row % 40},{numbers}", file=table)
    return paths


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--columns", type=int, default=100)
    arguments = parser.parse_args()
    with TemporaryDirectory() as scratch:
        paths, file = make(root := Path(scratch), arguments.rows, arguments.columns), root / "p.fewshot"
        Project.create(file, root / "images", model="pixels").close()
        with timed("Open, without metadata"):
            project = Project.open(file)
        with project, timed("Import"):
            import_metadata(project, root / "table.csv")
        with timed("Open, with it"):
            project = Project.open(file)
        with project:
            project.pipeline.images.files.hash_files(range(len(paths)))  # as embedding does
            for name in ("station", "x1", "image size"):
                with timed(f"Column {name!r}"):
                    project.pipeline.metadata.column(name)
            for what, path in (("first", paths[0]), ("next", paths[-1])):
                with timed(f"All values of the {what} image"):
                    project.metadata(path)
            with timed("Export CSV"):
                export(project, root / "out.csv")
        print(f"The project file has {file.stat().st_size / 1e6:.0f} MB.")


if __name__ == "__main__":
    main()

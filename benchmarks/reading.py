"""How fast a folder is read, beside transformers' DINOv2-S in float32, and how the cache scales.

python benchmarks/reading.py [--models default fast best] [--cached 1000000]
"""

import argparse
import os
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from importlib.metadata import version
from pathlib import Path
from unittest.mock import patch

import numpy as np
from baseline import BATCH, DATA, embed

from fewshot_gui import Project
from fewshot_gui.backbones import Cache, Embedder, Known, embed_files, load_model
from fewshot_gui.backbones.onnx_runtime import OnnxRuntime
from fewshot_gui.backbones.onnx_writer import Writer
from fewshot_gui.images import Scan
from fewshot_gui.parallel import usable_cores
from fewshot_gui.progress import ignore

ROUNDS = 3

Read = Callable[[Sequence[Path]], object]


def our_way(embedder: Embedder) -> Read:
    def read(files: Sequence[Path]) -> None:
        errors = [result.error for result in embedder.embed(enumerate(files)) if result.error]
        assert not errors, errors

    return read


def fresh_copies(originals: Sequence[Path], folder: Path) -> Iterator[list[Path]]:
    """The same pictures again and again, with other trailing bytes so that no cache knows them."""
    while True:
        copies = Path(tempfile.mkdtemp(dir=folder))
        files = [copies / f"{number}{file.suffix}" for number, file in enumerate(originals)]
        for original, file in zip(originals, files, strict=True):
            file.write_bytes(original.read_bytes() + os.urandom(8))
        yield files


def seconds(job: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    job(*arguments)
    return time.perf_counter() - start


def int8_products() -> Read:
    """Return a reader that only does as many int8 multiplications as the default trunk, on every core.

    They are long products whose weights stay in the processor's cache, which is its best case.
    """
    tokens, width, blocks = 101, 384, 12
    trunk = blocks * tokens * (12 * width**2 + 2 * tokens * width) + (tokens - 1) * 3 * 14**2 * width
    side, graph = 384, Writer(quantised=True)
    rows, weights = graph.op("Reshape", "pixels", [-1, 2 * side]), np.ones((2 * side, side), np.int8)
    sums = graph.op("MatMulIntegerToFloat", rows, weights, 1.0, 1.0)
    product = OnnxRuntime(graph.finish("pixels", side, sums))
    pixels, each = np.ones((side, side, 3), np.uint8), 3 * side**3

    def read(files: Sequence[Path]) -> None:
        with ThreadPoolExecutor(usable_cores()) as threads:
            list(threads.map(product, [pixels] * round(len(files) * trunk / each)))

    return read


def reading(models: Sequence[str], scratch: Path) -> None:
    small = sorted((DATA / "train").glob("*/*/*"))
    inputs = {
        "small images": small[:: len(small) // 128][:128],
        "camera JPEGs": sorted((DATA / "camera").glob("*.jpg")) * 8,
    }
    with ExitStack() as stack:
        cache = Cache(scratch / "cache")
        ways = {name: our_way(stack.enter_context(Embedder(load_model(name), cache))) for name in models}
        for name, read in ways.items():
            first = seconds(read, next(fresh_copies(small[:1], scratch)))
            print(f"{name}: the first image takes {first:.1f} s, with compiling and checking the trunk")
        products = int8_products()
        limit = len(inputs["small images"]) / min(seconds(products, inputs["small images"]) for _ in range(8))
        print(f"The default trunk's multiplications alone allow {limit:.0f} images a second, in int8")
        ways["transformers"] = embed
        ways["transformers"](small[:BATCH])

        print(f"transformers {version('transformers')}, torch {version('torch')}")
        print("\n| Images | Model | Images a second | Ratio to transformers (range) |\n|---|---|---|---|")
        for kind, originals in inputs.items():
            copies, rates = fresh_copies(originals, scratch), defaultdict(list)
            for _ in range(ROUNDS):  # in turns, so that a busy moment does not fall on one of them alone
                for name, read in ways.items():
                    rates[name].append(len(originals) / seconds(read, next(copies)))
            for name, rate in rates.items():
                low, ratio, high = np.percentile(np.divide(rate, rates["transformers"]), [0, 50, 100])
                print(f"| {kind} | {name} | {np.median(rate):.1f} | {ratio:.1f}x ({low:.1f} to {high:.1f}) |")


def serial_milliseconds(model: str, scratch: Path) -> float:
    """Return the main process's time for an image of a large folder, which no number of cores divides."""
    folder = Path(tempfile.mkdtemp(dir=scratch))
    os.environ["FEWSHOT_CACHE"] = str(folder)
    embed_files(load_model(model), sorted((DATA / "camera").glob("*.jpg"))[:1])  # compiles the trunk
    with Project.create(folder / "p.fewshot", DATA / "large" / "plankton121", model=model) as project:
        source, start = project.pipeline.images.source, time.process_time()
        source.embed(ignore)
        return 1000 * (time.process_time() - start) / len(source.items)


def serial_part(scratch: Path) -> None:
    """The default trunk runs without the interpreter's lock, so a wait stands in for it."""
    print("\n| Model | The main process's time an image, ms |\n|---|---|")
    print(f"| pixels | {serial_milliseconds('pixels', scratch):.2f} |")
    width = sum(load_model("default").parts)
    for device, seconds_each in ("a core", 0.01), ("a GPU", 0.0):

        def wait(_: object, images: np.ndarray, seconds_each: float = seconds_each) -> np.ndarray:
            time.sleep(seconds_each * len(images))
            return np.ones((len(images), width), np.float32)

        with patch.object(OnnxRuntime, "run_batch", wait):
            print(f"| default, waiting as for {device} | {serial_milliseconds('default', scratch):.2f} |")


def reopening(count: int, scratch: Path) -> None:
    """Made-up files with random embeddings of the default model's width, in the system's file cache."""
    random, model = np.random.default_rng(0), load_model("default")
    paths = [f"site {row // 1000:04}/IMG_{row:07}.jpg" for row in range(count)]
    scan = Scan(paths, random.integers(10**7, size=count), random.integers(10**18, size=count), ())
    digests = np.frombuffer(random.bytes(16 * count), "V16")
    cache = Cache(scratch / "large")
    cache.files.remember(scratch, scan, Known(digests, np.zeros(count)))
    with cache.embeddings(model) as embeddings:
        block = random.normal(size=(10_000, sum(model.parts))).astype(np.float16)
        for start in range(0, count, len(block)):
            embeddings.extend(digests[start : start + len(block)], block[: count - start])

    cache = Cache(cache.folder)
    with cache.embeddings(model) as embeddings:
        recall, find = seconds(cache.recall, scratch, scan), seconds(embeddings.slots, digests)
        blocks = np.array_split(embeddings.slots(digests), max(1, count // len(block)))
        load = sum(seconds(embeddings.load, slots) for slots in blocks)
    print("\n| Images | Recognise the files | Find and verify their embeddings | Load them | On disk |")
    print("|---|---|---|---|---|")
    print(f"| {count:,} | {recall:.2f} s | {find:.2f} s | {load:.2f} s | {cache.size() / 1e9:.2f} GB |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--models", nargs="*", default=["default", "fast", "best"], help="none skips reading")
    parser.add_argument("--cached", type=int, default=100_000, help="images in the cache that is reopened")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.models:
            reading(arguments.models, Path(scratch))
        serial_part(Path(scratch))
        reopening(arguments.cached, Path(scratch))


if __name__ == "__main__":
    main()

"""The process dies at 200 random moments, while it labels, imports and embeds."""

import multiprocessing
import os
import random
import signal
import sys
import time
from itertools import count

import pytest
from PIL import Image

from fewshot_gui import Project, import_labels
from fewshot_gui.backbones.card import Card, Feature, write_card
from tests.project.plain import snapshot_of

pytestmark = pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="needs SIGKILL and a fork server")

PATHS = [f"{number}.png" for number in range(12)]


def edit_for_ever(file, first, returned):
    """Edit n gives every image the class "n", by a label or an import. Each third follows a new image."""
    with Project.open(file) as project:
        returned.send(None)
        for number in count(first):
            if number % 3 == 0:
                Image.effect_noise((16, 16), 50).save(file.with_name("new.png"))
                file.with_name("new.png").replace(project.folder / "changing.png")
                project.embed()
            if number % 2:
                project.label(PATHS, str(number % 50))
            else:
                table = file.with_name("labels.csv")
                table.write_text("path,label\n" + "".join(f"{path},{number % 50}\n" for path in PATHS))
                import_labels(project, table, on_conflict="replace")
            returned.send(number)


def labels_in(file):
    with Project.open(file) as project:
        return {each.name: len(each.examples) for each in snapshot_of(project).classes if each.examples}


def test_every_edit_that_returned_survives_and_none_is_half_made(tmp_path):
    (folder := tmp_path / "images").mkdir()
    for shade, path in enumerate(PATHS):
        Image.new("L", (16, 16), 20 * shade).save(folder / path)
    (model := tmp_path / "model").mkdir()
    write_card(model / "card.json", Card("Tiny", "fewshot-small", 28, (Feature("mean", 1),)))
    with Project.create(file := tmp_path / "p.fewshot", folder, model=model) as project:
        project.embed()
        project.label(PATHS, "0")

    context, moments, last = multiprocessing.get_context("forkserver"), random.Random(0), 0
    imported_on_use = ["fewshot_gui.backbones.onnx_runtime", "numpy.ma"]
    imported_on_use += [name for name in sys.modules if name.startswith("PIL.") and name.endswith("Plugin")]
    context.set_forkserver_preload([__name__, *imported_on_use])  # once, and not in each of 200 processes
    for _ in range(200):
        receiving, sending = context.Pipe(duplex=False)
        process = context.Process(target=edit_for_ever, args=(file, last + 1, sending))
        process.start()
        sending.close()
        with receiving:
            receiving.recv()
            # An edit is the unit of time, so that the moment falls among edits on a machine of any speed.
            start, last = time.perf_counter(), receiving.recv()
            time.sleep(moments.random() * (time.perf_counter() - start))
            os.kill(process.pid, signal.SIGKILL)
            process.join()
            assert process.exitcode == -signal.SIGKILL
            with pytest.raises(EOFError):  # noqa: PT012 - it reads to the end
                while True:
                    last = receiving.recv()
        stored = labels_in(file)
        assert stored in ({str(last % 50): len(PATHS)}, {str((last + 1) % 50): len(PATHS)})
        last += str(last % 50) not in stored
    with Project.open(file) as project:
        project.embed()
        assert {each.status for each in project.predictions()} <= {"confirmed", "predicted", "unknown"}

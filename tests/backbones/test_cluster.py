import os
import subprocess
import sys
from contextlib import ExitStack

import dask
import numpy as np
import pytest
from distributed import Client, LocalCluster

from fewshot_gui.backbones import embed_files
from fewshot_gui.backbones.cluster import read_on_cluster
from fewshot_gui.cli import main
from fewshot_gui.errors import FewshotError
from fewshot_gui.images import scan

pytestmark = pytest.mark.skipif(
    sys.platform == "win32" and "FEWSHOT_WINE" in os.environ, reason="Dask's clock never starts under Wine"
)

LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}


def start_scheduler():
    return LocalCluster(n_workers=0, processes=False, protocol="tcp", **LOOPBACK)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """The address of a scheduler, and its two worker processes, each with a cache of its own."""
    with ExitStack() as stack:
        address = stack.enter_context(start_scheduler()).scheduler_address
        command = [sys.executable, "-m", "distributed.cli.dask_worker", address, "--host=127.0.0.1"]
        command += ["--nthreads=1", "--no-nanny", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
        workers = []
        for _ in range(2):
            home = tmp_path_factory.mktemp("worker")
            environment = os.environ | {"FEWSHOT_CACHE": str(home), "DASK_TEMPORARY_DIRECTORY": str(home)}
            workers.append(stack.enter_context(subprocess.Popen(command, env=environment)))
            stack.callback(workers[-1].kill)
        with Client(address) as client:
            client.wait_for_workers(2, timeout=60)
        yield address, workers


def test_nothing_is_lost_with_a_worker_and_the_embeddings_equal_local_ones(
    cluster, model, cache, folder, monkeypatch
):
    address, workers = cluster
    monkeypatch.setattr("fewshot_gui.backbones.cluster._BATCH", 2)
    (folder / "empty.jpg").touch()
    found = scan(folder)

    errors = {}
    for read in read_on_cluster(address, model, cache, folder, found.paths):
        errors[read.key] = read.error
        if len(errors) == 15:
            workers[0].kill()

    assert errors == dict.fromkeys(found.paths) | {"empty.jpg": "the file is empty"}
    readable = [row for row, path in enumerate(found.paths) if not errors[path]]
    digests = cache.recall(folder, found).digests[readable]
    local = embed_files(model, [folder / found.paths[row] for row in readable])
    with cache.embeddings(model) as embeddings:
        np.testing.assert_array_equal(embeddings.load(embeddings.slots(digests)), local)
    assert all(map(cache.thumbnails.get, digests.tolist()))


def test_the_command_fills_this_machines_cache(cluster, model, folder, capsys):
    command = ["embed", str(folder), "--model", model.name]
    assert main([*command, "--scheduler", cluster[0]]) == main(command) == 0
    assert "0 read, 48 already in the cache" in capsys.readouterr().err


def test_a_folder_that_the_workers_cannot_see_is_an_error(cluster, model, cache, tmp_path):
    with pytest.raises(FewshotError, match="cannot see this folder"):
        list(read_on_cluster(cluster[0], model, cache, tmp_path / "unmounted", ["a.jpg"]))


def test_a_scheduler_that_is_gone_gets_one_line(model, cache, folder):
    with start_scheduler() as scheduler:
        address = scheduler.scheduler_address
    with (
        dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}),
        pytest.raises(FewshotError, match="no Dask scheduler answers"),
    ):
        list(read_on_cluster(address, model, cache, folder, ["a.jpg"]))

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from huggingface_hub import close_session, constants

from fewshot_gui.backbones.download import Release, fetch
from fewshot_gui.errors import FewshotError
from fewshot_gui.progress import ignore

WEIGHTS = bytes(range(256)) * 100
RELEASE = Release("tests/trunk", "a" * 40, hashlib.sha256(WEIGHTS).hexdigest())


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests += 1
        self.send_response(200)
        self.send_header("X-Repo-Commit", RELEASE.revision)
        self.send_header("ETag", RELEASE.sha256)
        self.send_header("Content-Length", str(len(WEIGHTS)))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(WEIGHTS)

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def hub(tmp_path, monkeypatch):
    """A stand-in for the Hub on loopback, and a machine that has downloaded nothing."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.requests = 0
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        address = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", address + "/{repo_id}/{filename}")
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        monkeypatch.setattr(constants, "DOWNLOAD_CHUNK_SIZE", 10_000)
        monkeypatch.setenv("FEWSHOT_HOME", str(tmp_path / "home"))
        yield server
        server.shutdown()
        close_session()


def test_the_first_use_downloads_with_progress_and_the_second_asks_nobody(hub):
    steps = []
    assert fetch(RELEASE, steps.append).read_bytes() == WEIGHTS
    assert [(step.done, step.total) for step in steps] == [(n, 25_600) for n in (10_000, 20_000, 25_600)]

    hub.requests = 0
    assert fetch(RELEASE, ignore).read_bytes() == WEIGHTS
    assert hub.requests == 0


def test_a_report_cancels_the_download():
    def cancel(progress):
        raise InterruptedError

    with pytest.raises(InterruptedError):
        fetch(RELEASE, cancel)


def test_without_a_network_the_message_names_a_folder_that_works(hub, monkeypatch, tmp_path):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(
        FewshotError, match=r"fetch https://huggingface.co/tests/trunk/\S+safetensors"
    ) as failure:
        fetch(RELEASE, ignore)

    folder = tmp_path / str(failure.value).partition("put it in the folder ")[2]
    folder.mkdir(parents=True)
    (folder / "model.safetensors").write_bytes(WEIGHTS[:-1])
    with pytest.raises(FewshotError, match="not the published weights"):
        fetch(RELEASE, ignore)

    (folder / "model.safetensors").write_bytes(WEIGHTS)
    assert fetch(RELEASE, ignore).parent == folder
    assert hub.requests == 0

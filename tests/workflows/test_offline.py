import os
import subprocess
import sys

import pytest

# Loaded into the window's process and the engine's. Native libraries would bypass a hook in Python.
LISTENER = r"""
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <sys/socket.h>

int socket(int family, int type, int protocol) {
    if (family == AF_INET || family == AF_INET6) fputs("NETWORK\n", stderr);
    return ((int (*)(int, int, int))dlsym(RTLD_NEXT, "socket"))(family, type, protocol);
}
"""

USE = """
import sys, time
from pathlib import Path
from fewshot_gui.engine import edits
from fewshot_gui.ui.application import open_window
from fewshot_gui.engine.process import EngineProcess

program, window = open_window(EngineProcess(), Path(sys.argv[1]))
def settle():
    while window.app.engine.busy or not window.app.project or window.app.project.snapshot.reading.progress:
        program.processEvents()
        time.sleep(0.01)  # spinning would take the processor from the engine
settle()
project, panels = window.app.project, window.panels
project.send(edits.label([project.snapshot.listing.paths[0]], "a"))
for page in range(panels.pages.count()):
    panels.pages.setCurrentIndex(page)
    settle()
project.selection.select([1])
panels.inspector.heat.switch.toggle()
settle()
print(panels.inspector.heat.towards.text())
project.close()
window.app.engine.stop()
"""


@pytest.mark.skipif(sys.platform != "linux", reason="uses LD_PRELOAD")
def test_with_the_trunk_present_the_application_opens_no_network_socket(project, kinds, tmp_path):
    (project.folder / "new.jpg").write_bytes(
        (project.folder / next(iter(kinds.values()))[0]).read_bytes() + os.urandom(8)
    )
    build = ["cc", "-shared", "-fPIC", "-xc", "-", "-ldl", "-o", tmp_path / "listener.so"]
    subprocess.run(build, input=LISTENER, text=True, check=True)

    def run(script):
        environment = os.environ | {
            "LD_PRELOAD": str(tmp_path / "listener.so"),
            "QT_QPA_PLATFORM": "offscreen",
        }
        command = [sys.executable, "-c", script, project.folder]
        return subprocess.run(
            command, env=environment, capture_output=True, text=True, check=True, timeout=400
        )

    assert "NETWORK" in run("import socket; socket.socket().close()").stderr
    used = run(USE)
    assert used.stdout == "for a\n"
    assert "NETWORK" not in used.stderr

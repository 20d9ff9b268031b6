"""`fewshot --self-test`"""

import faulthandler
import os
import sys
import tempfile
import time
from argparse import Namespace
from pathlib import Path

from fewshot_gui.engine.log import log_file
from fewshot_gui.errors import FewshotError

SUMMARY = "sort the demo through the real window, and exit with 0 if that works"

_GIVE_UP_SECONDS = 900


def run(arguments: Namespace) -> int:
    """Run in new data and cache folders, so that it is a first start and touches nothing of the user's."""
    from fewshot_gui import ui
    from fewshot_gui.images.demo import demo_classes

    started = time.monotonic()

    def say(text: str) -> None:
        print(f"{time.monotonic() - started:5.1f} s  {text}", flush=True)

    # This timer needs no lock of Python's, so it also ends a window that has frozen, and prints where.
    faulthandler.dump_traceback_later(_GIVE_UP_SECONDS, exit=True)
    with tempfile.TemporaryDirectory(prefix="fewshot-", ignore_cleanup_errors=True) as name:
        scratch = Path(name)
        os.environ |= {"FEWSHOT_HOME": str(scratch / "home"), "FEWSHOT_CACHE": str(scratch / "cache")}
        try:
            ui.run_self_test(demo_classes(), scratch, say)
        except FewshotError:
            if log_file().exists():
                print(log_file().read_text(encoding="utf-8"), file=sys.stderr)
            raise
        finally:
            faulthandler.cancel_dump_traceback_later()
    say("The self-test passed.")
    return 0

"""Where the bundle's programs start."""

import multiprocessing
import os
import sys

if __name__ == "__main__":
    if sys.stderr is None:  # a Windows program with no console; libraries write to these regardless
        sys.stdout = sys.stderr = open(os.devnull, "w", encoding="utf-8")  # noqa: PTH123, SIM115
    multiprocessing.freeze_support()  # the engine is this same program, and never returns from here

    from fewshot_gui import workers

    if sys.argv[1:] == [workers.WORKER_FLAG]:
        workers.serve()
        sys.exit()

    from fewshot_gui.cli import main

    sys.exit(main())

"""The seconds from starting a program to a sorted demo, with empty data and cache folders.

python benchmarks/first_start.py dist/linux/Fewshot/fewshot
"""

import subprocess
import sys
import time
from statistics import median

RUNS = 3


def seconds_to_sorted(program: list[str]) -> float:
    """Return the time at which the self-test, which clicks and drags without pause, has the demo sorted."""
    started = time.perf_counter()
    with subprocess.Popen([*program, "--self-test"], stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        times = [time.perf_counter() - started for line in process.stdout if "Sorted the demo" in line]
    if process.returncode:
        sys.exit("The self-test failed.")
    return times[0]


if __name__ == "__main__":
    times = [seconds_to_sorted(sys.argv[1:] or sys.exit(__doc__)) for _ in range(RUNS)]
    print(f"{median(times):.1f} s to a sorted demo (runs: {', '.join(f'{each:.1f}' for each in times)})")

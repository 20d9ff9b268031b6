import struct
import subprocess
import sys

import pytest

from fewshot_gui import Project

CAPPED = """
import resource, sys
from fewshot_gui.cli import main
from fewshot_gui import exchange

in_use = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (in_use + 2**29, -1))
sys.exit(main(sys.argv[1:]))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="caps the address space")
def test_input_past_a_limit_is_refused_by_name_within_half_a_gigabyte(tmp_path):
    (folder := tmp_path / "images").mkdir()
    header = struct.pack("<2sI4xIIiiHH24x", b"BM", 0, 54, 40, 60_000, 60_000, 1, 24)
    (folder / "wide.bmp").write_bytes(header)
    for huge in (folder / "heavy.tif", tmp_path / "heavy.csv"):
        with huge.open("wb") as file:
            file.truncate(2**30 + 1)
    (tmp_path / "long.csv").write_text("path,label\n" + "a,b\n" * 2_000_001)
    (tmp_path / "many.csv").write_text("path,label\n" + "".join(f"wide.bmp,{n}\n" for n in range(1001)))
    Project.create(tmp_path / "p.fewshot", folder).close()

    def refusal(*words):
        command = [sys.executable, "-c", CAPPED, *words]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert (result.returncode, "Traceback" in result.stderr) == (1, False)
        return result.stderr

    said = refusal("embed", "images")
    assert "wide.bmp: too large: more than 300 megapixels" in said
    assert "heavy.tif: too large" in said
    for name, limit in (
        ("heavy.csv", "1 GiB"),
        ("long.csv", "2,000,000 rows"),
        ("many.csv", "limit is 1,000"),
    ):
        assert limit in refusal("import", "p.fewshot", name)

import ast
import re
from collections import Counter
from pathlib import Path

import fewshot_gui


def test_each_class_has_its_own_name():
    files = Path(fewshot_gui.__file__).parent.rglob("*.py")
    statements = [node for file in files for node in ast.parse(file.read_bytes()).body]
    names = Counter(node.name for node in statements if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []


def test_only_the_runner_starts_background_work():
    others = {
        "parallel.py": "a pool that spreads one task over the cores",
        "workers.py": "waits for that task's worker processes",
        "backbones/gpu.py": "the one thread that may use the GPU",
        "backbones/faster_device.py": "times the GPU beside that task",
        "engine/server.py": "reads the window's pipe",
    }
    package = Path(fewshot_gui.__file__).parent
    sources = {
        file.relative_to(package).as_posix(): file.read_text("utf-8") for file in package.rglob("*.py")
    }
    starters = {name for name, text in sources.items() if re.search(r"\b(Thread|ThreadPoolExecutor)\(", text)}
    assert {name for name in starters if not name.startswith("ui/")} - others.keys() == {"index/runner.py"}

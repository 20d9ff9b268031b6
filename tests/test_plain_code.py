import ast
from collections import Counter
from pathlib import Path

import fewshot_gui


def test_each_class_has_its_own_name():
    files = Path(fewshot_gui.__file__).parent.rglob("*.py")
    statements = [node for file in files for node in ast.parse(file.read_bytes()).body]
    names = Counter(node.name for node in statements if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []

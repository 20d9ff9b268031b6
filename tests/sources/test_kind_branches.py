"""Code outside `sources` works on items. These are the exceptions, listed so that a new one is noticed."""

import ast
from dataclasses import fields
from pathlib import Path

import fewshot_gui
from fewshot_gui.items import ItemKind

ABILITIES = {field.name for field in fields(ItemKind) if field.type is bool}
SETTINGS = {"objects", "camera_traps", "can_inspect"}

DECLARE_WHAT_A_TABLE_MAY_REQUIRE = {"ui/requirements.py"} | {
    f"exchange/formats/{name}.py"
    for name in ("camtrap_dp", "detections", "megadetector", "record_table", "survey")
}
USE_THE_WORD_FOR_SOMETHING_ELSE = {"cli/demo.py", "outlines/cache.py", "project/choice.py"}
BRANCH_ON_THE_KIND = {
    # They hold the items, whether those are files or parts of files.
    "index/indexer.py",
    "items/item_table.py",
    "items/kind.py",
    "project/targets.py",
    "storage/edit.py",
    "storage/merging.py",
    "storage/state.py",
    # They choose the kind, or refuse what it cannot do.
    "cli/import_.py",
    "exchange/colleagues/__init__.py",
    "exchange/format.py",
    "project/edits/adapting.py",
    "project/edits/automatic_adapting.py",
    "project/edits/borrowing.py",
    "project/edits/boxes.py",
    "project/edits/camera_traps.py",
    "project/edits/model.py",
    "project/judging.py",
    "project/outlines.py",
    "project/project.py",
    "project/queries/camera_traps.py",
    # They read the same file differently.
    "exchange/colleagues/merging.py",
    "exchange/colleagues/pairing.py",
    "exchange/formats/coco.py",
    "exchange/formats/cvat.py",
    "exchange/formats/label_images.py",
    "exchange/formats/yolo.py",
    "exchange/importing.py",
    "exchange/matched.py",
    "exchange/metadata.py",
    # They write other contents.
    "cli/classify.py",
    "exchange/clips.py",
    "exchange/exporting.py",
    "exchange/formats/camera_traps.py",
    "exchange/formats/fields.py",
    "exchange/formats/html_report.py",
    "exchange/formats/onnx_tracing.py",
    "exchange/privacy.py",
    # They learn, compare, count or ask differently.
    "project/preparation.py",
    "project/queries/methods.py",
    "project/queries/verifying.py",
    "project/results.py",
    "project/signatures.py",
    # They show another control, hint or number.
    "ui/labelling.py",
    "ui/review/needs.py",
    "ui/review/one_image.py",
    "ui/sequences/settings.py",
}


def asks_for_the_kind(node):
    if isinstance(node, ast.Attribute):
        return isinstance(node.ctx, ast.Load) and node.attr in ABILITIES | SETTINGS
    return isinstance(node, ast.Compare) and ast.unparse(node).endswith(
        (".parts is None", ".parts is not None")
    )


def test_no_further_file_asks_for_the_kind_of_item():
    package = Path(fewshot_gui.__file__).parent
    asking = {
        file.relative_to(package).as_posix()
        for file in package.rglob("*.py")
        if file.parent.name != "sources"
        and any(map(asks_for_the_kind, ast.walk(ast.parse(file.read_bytes()))))
    }
    assert asking - DECLARE_WHAT_A_TABLE_MAY_REQUIRE - USE_THE_WORD_FOR_SOMETHING_ELSE == BRANCH_ON_THE_KIND

"""The plain records that every layer shares: box, image, item, class and answer."""

# mypy: implicit-reexport
# ruff: noqa: F401

from fewshot_gui.items.answers import ACCEPTED, AUDIT, CONFIRMED, IMPORT, PERSON, PREDICTED, REJECTED, Answer
from fewshot_gui.items.arrays import Floats, Mask, Rows
from fewshot_gui.items.box import WHOLE, Box
from fewshot_gui.items.file_table import NO_SLOT, FileKey, FileTable, LeftOut, Scan, short_digests
from fewshot_gui.items.item_table import ItemTable
from fewshot_gui.items.kind import ItemKind, counted
from fewshot_gui.items.objects import ImageStatus
from fewshot_gui.items.paths import Paths
from fewshot_gui.items.records import OUTSIDE, Class, Example, Image, Item, Picture
from fewshot_gui.items.status import Mark, Status, is_by_person, is_guess, is_known

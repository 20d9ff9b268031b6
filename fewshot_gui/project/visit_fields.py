"""A visit's own fields, such as sex, age and behaviour. Each of its frames holds the values."""

from collections.abc import Iterable, Mapping

from fewshot_gui.errors import FewshotError
from fewshot_gui.items import ItemTable
from fewshot_gui.items.answers import VisitField
from fewshot_gui.items.camera_traps import FieldChoices
from fewshot_gui.items.classes import one_line
from fewshot_gui.storage.edit import Edit
from fewshot_gui.storage.state import State

SEXES = "female", "male"  # these two lists are Camtrap DP's
AGES = "adult", "subadult", "juvenile"

_LONGEST = 500  # characters of a name or a value


def values_in_use(state: State) -> dict[str, set[str]]:
    """Return the values that each field has anywhere in the project, in order of name."""
    values: dict[str, set[str]] = {}
    for fields in state.visit_fields.values():
        for field in fields.values():
            values.setdefault(field.name, set()).add(field.value)
    return dict(sorted(values.items()))


def fields_of(state: State, items: ItemTable, rows: Iterable[int]) -> dict[str, list[str]]:
    """Return the distinct values that some frames have for each field."""
    values: dict[str, dict[str, None]] = {}
    for row in rows if state.visit_fields else ():
        image = state.image_with.get(items.digest(row)) or state.image_at.get(items.paths[row], 0)
        for field in state.current_fields(image):
            values.setdefault(field.name, {})[field.value] = None
    return {name: list(distinct) for name, distinct in values.items()}


def choices_for(state: State, items: ItemTable, row: int) -> FieldChoices:
    options = {"sex": list(SEXES), "age": list(AGES), "behaviour": []}
    for name, values in values_in_use(state).items():
        usual = options.pop(name.casefold(), [])
        options[name] = [*usual, *sorted(values.difference(usual))]
    values_here = {name: found[0] for name, found in fields_of(state, items, [row]).items()}
    return FieldChoices(values_here, dict(sorted(options.items())))


def store_fields(edit: Edit, images: Iterable[int], fields: Mapping[str, str | None]) -> None:
    """Give some frames these values. A blank one is taken back, and a name keeps its first spelling."""
    spellings = {name.casefold(): name for name in values_in_use(edit.state)}
    cleaned = {_clean(name): _clean(value or "") for name, value in fields.items()}
    if "" in cleaned:
        raise FewshotError("A field needs a name.")
    for image in images:
        revision = edit.stored_image(image).revision
        for name, value in cleaned.items():
            field = VisitField(image, spellings.setdefault(name.casefold(), name), value, revision)
            if value:
                edit.put(field)
            else:
                edit.remove(field)


def _clean(text: str) -> str:
    if len(text) > _LONGEST:
        raise FewshotError(f"A field's name or value can have at most {_LONGEST} characters.")
    return one_line(text)

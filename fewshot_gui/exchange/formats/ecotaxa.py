"""EcoTaxa's archive: a zip of images and of tables named `ecotaxa*.tsv`, whose second row gives the types."""

import math
import re
import zipfile
from collections import Counter, UserString
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from fewshot_gui.errors import FewshotError
from fewshot_gui.exchange.copying import ImageCopier
from fewshot_gui.exchange.format import Format
from fewshot_gui.exchange.formats.fields import FILE_METADATA, ExportedMetadata
from fewshot_gui.exchange.reading.annotations import LabelSet
from fewshot_gui.exchange.reading.cells import text_of
from fewshot_gui.exchange.reading.references import names_image
from fewshot_gui.exchange.reading.source import Source, open_archive
from fewshot_gui.exchange.reading.table_labels import read_labels
from fewshot_gui.exchange.reading.tables import Table, column_key, joined_tables, read_csv
from fewshot_gui.exchange.selection import ExportedImage, Selection
from fewshot_gui.exchange.staging import Staged
from fewshot_gui.exchange.text import escape_formula, write_table
from fewshot_gui.items import is_by_person
from fewshot_gui.items.column import parse_numbers
from fewshot_gui.items.paths import printable
from fewshot_gui.locations import folder_name

FILE, ID, SAMPLE = "img_file_name", "object_id", "sample_id"
CATEGORY, STATUS = "object_annotation_category", "object_annotation_status"

_TABLE = "ecotaxa_export.tsv"
_DATE, _TIME = "object_date", "object_time"
_SUFFIXES = {"JPEG": (".jpg", ".jpeg", ".JPG", ".JPEG"), "PNG": (".png", ".PNG")}  # that EcoTaxa takes
_PREFIXES = ("object_", "sample_", "acq_", "process_")
_USUAL_NAMES = {"sample": SAMPLE, "sampleid": SAMPLE, "lat": "object_lat", "latitude": "object_lat"}
_USUAL_NAMES |= dict.fromkeys(("lon", "long", "longitude"), "object_lon")
_ALWAYS_TEXT = (ID, SAMPLE, "acq_id", "process_id", "acq_instrument", "object_link", _DATE, _TIME)
_ALWAYS_NUMBERS = ("object_lat", "object_lon", "object_depth_min", "object_depth_max")
_HEMISPHERES = {"object_lat": ("N", "S", 90), "object_lon": ("E", "W", 180)}
_MOST_FREE_COLUMNS = {"object text": 20, "object number": 500, "sample": 30, "acq": 30, "process": 30}
_DECIMAL_OR_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_DIGITS_ONLY = {_DATE: re.compile(r"\d{4}-?\d\d-?\d\d"), _TIME: re.compile(r"\d\d:?\d\d(:?\d\d)?|\d{1,6}")}
_PLAIN_NUMBER = re.compile(r"-?(?!0\d)(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|NA|NaN|nan")
_CALLS_NOTHING = re.compile(r"[-+@][^(|!=]*")  # in a spreadsheet


@dataclass(frozen=True)
class _Field:
    """A column of the metadata, as EcoTaxa wants it."""

    source: str
    is_number: bool
    convert: Callable[[str], str] = str


def write(selection: Selection, staged: Staged) -> None:
    metadata, scratch = ExportedMetadata(selection), staged.path.with_name("parts")
    fields = _within_limits(_fields(metadata), selection)
    # EcoTaxa requires the id of each kind of record that has a column.
    parent_ids = [
        f"{kind}_id" for kind in ("acq", "process") if any(name.startswith(kind) for name in fields)
    ]
    header = list(dict.fromkeys([FILE, ID, SAMPLE, CATEGORY, STATUS, _DATE, _TIME, *parent_ids, *fields]))
    copier, ids = ImageCopier(selection, staged, _SUFFIXES), set[str]()

    def rows(archive: zipfile.ZipFile) -> Iterator[list[object]]:
        yield [*header]
        yield ["[f]" if name in fields and fields[name].is_number else "[t]" for name in header]
        for image in selection:
            copy = copier.copy(image, scratch)
            if not copy:
                continue
            values = metadata.of(image.row)
            given = {
                name: field.convert(values[field.source])
                for name, field in fields.items()
                if values[field.source]
            }
            if given.get(ID) in ids:  # EcoTaxa would take them for pictures of one object
                del given[ID]
            row = _own_cells(image, selection) | given
            for name in parent_ids:
                row.setdefault(name, row[SAMPLE])
            row[FILE] = _add_image(archive, copy, image.path)
            ids.add(row[ID])
            yield [_cell(row.get(name, "")) for name in header]

    scratch.mkdir()
    table = scratch / _TABLE
    with zipfile.ZipFile(staged.path, "w", strict_timestamps=False) as archive:
        write_table(table, rows(archive))  # without a byte order mark, EcoTaxa would read it as Latin-1
        archive.write(table, _TABLE, zipfile.ZIP_DEFLATED)


def _cell(text: str) -> object:
    """Return text for `write_table`. EcoTaxa keeps a guarding apostrophe, so only a real formula gets one."""
    return UserString(text) if _CALLS_NOTHING.fullmatch(text) else text


def _own_cells(image: ExportedImage, selection: Selection) -> dict[str, str]:
    """Return what the project knows of an image, without its metadata."""
    cells = {ID: printable(image.path), SAMPLE: image.subfolder or folder_name(selection.snapshot.folder)}
    for label in image.labels[:1]:
        cells |= {CATEGORY: label.name, STATUS: "validated" if is_by_person(label.status) else "predicted"}
    if image.captured:
        cells |= {_DATE: f"{image.captured:%Y%m%d}", _TIME: f"{image.captured:%H%M%S}"}
    return cells


def _add_image(archive: zipfile.ZipFile, copy: Path, path: str) -> str:
    """Move a copy into the archive, and return its path for the table. `a.tif` becomes `a.tif.png`."""
    name = printable(path if path.endswith(copy.suffix) else path + copy.suffix)
    archive.write(copy, name)
    copy.unlink()
    return name if escape_formula(name) == name else f"./{name}"


def _fields(metadata: ExportedMetadata) -> dict[str, _Field]:
    """Return the metadata's columns by their names in EcoTaxa. Columns that have such a name come first."""
    fields: dict[str, _Field] = {}
    for source in sorted(metadata.names, key=lambda name: not name.startswith(_PREFIXES)):
        if source.startswith(("object_annotation_", "img_")):
            continue  # they describe the archive that was imported
        name = source if source.startswith(_PREFIXES) else _USUAL_NAMES.get(column_key(source))
        name = name or "object_" + re.sub(r"\W+", "_", source).strip("_").lower()
        values = metadata.distinct(source)
        field = _field(name, source, values)
        if field is None:
            name, field = f"{name}_text", _Field(source, False)
        while name in fields or name in (CATEGORY, STATUS):
            name += "_2"
        fields[name] = field
    return fields


def _field(name: str, source: str, values: list[str]) -> _Field | None:
    """Return how a column is written, or None if EcoTaxa would refuse its values under that name."""
    if name in _DIGITS_ONLY:
        return _Field(source, False, _digits) if all(map(_DIGITS_ONLY[name].fullmatch, values)) else None
    if name in _ALWAYS_TEXT:
        return None if name == ID and source != ID else _Field(source, False)
    numbers = _degrees(name, values) if name in _HEMISPHERES else _numbers(values)
    if all(text in numbers or text in ("NA", "NaN", "nan") for text in values):
        return _Field(source, True, lambda text: numbers.get(text, text))
    return None if name in _ALWAYS_NUMBERS else _Field(source, False)


def _numbers(values: list[str]) -> dict[str, str]:
    """Return those of a column's values that are numbers, each written with a decimal point."""
    if all(map(_PLAIN_NUMBER.fullmatch, values)):
        return {text: text for text in values}
    with_comma = [text for text in values if "," in text]
    if with_comma and all(map(_DECIMAL_OR_THOUSANDS.fullmatch, with_comma)):
        return {}
    numbers = parse_numbers(values)
    if numbers is None:
        return {}
    return {
        text: f"{number:.15g}" for text, number in zip(values, numbers, strict=True) if math.isfinite(number)
    }


def _degrees(name: str, values: list[str]) -> dict[str, str]:
    """Return those values that are a latitude or a longitude, such as `7,3 W`, in signed decimal degrees."""
    positive, negative, limit = _HEMISPHERES[name]
    degrees = {}
    for text in values:
        number = text.upper().replace(",", ".").strip(f"{positive}{negative}° ")
        with suppress(ValueError):
            if abs(float(number)) <= limit:
                signed = -abs(float(number)) if negative in text.upper() else float(number)
                degrees[text] = f"{signed:.15g}"
    return degrees


def _within_limits(fields: dict[str, _Field], selection: Selection) -> dict[str, _Field]:
    """Return as many fields of each kind as EcoTaxa takes, and note the rest."""
    used: Counter[str] = Counter()
    kept = {}
    for name, field in fields.items():
        kind = name.partition("_")[0]
        if kind == "object":
            kind += " number" if field.is_number else " text"
        is_free = name not in (*_ALWAYS_TEXT, *_ALWAYS_NUMBERS)
        if is_free:
            used[kind] += 1
        if not is_free or used[kind] <= _MOST_FREE_COLUMNS[kind]:
            kept[name] = field
    for kind, count in used.items():
        limit = _MOST_FREE_COLUMNS[kind]
        if count > limit:
            selection.add_note(
                f"EcoTaxa takes {limit} {kind} columns, so the last {count - limit} are left out"
            )
    return kept


def _digits(moment: str) -> str:
    """Return a date as YYYYMMDD, or a time as HHMMSS."""
    if moment.count(":") == 1:
        moment += ":00"
    return re.sub(r"[-:]", "", moment)


def detect(source: Source) -> bool:
    if source.suffix != ".zip":
        return False
    with open_archive(source.path) as archive:
        return any(is_table_name(PurePosixPath(name).name) for name in archive.namelist())


def read(source: Source) -> LabelSet:
    return read_labels(read_tables(source), source)


def read_tables(source: Source) -> Table:
    """Return the tables of an archive or a folder as one, with paths that start from its top."""
    if source.is_folder:
        files = [file for file in source.files(".tsv") if is_table_name(file.name)]
        tables = {file.relative_to(source.path).as_posix(): read_csv(file, source.matcher) for file in files}
    else:
        with open_archive(source.path) as archive:
            names = sorted(name for name in archive.namelist() if is_table_name(PurePosixPath(name).name))
            tables = {name: read_csv(zipfile.Path(archive, name), source.matcher) for name in names}
    if not tables:
        raise FewshotError(f"{source.path}: holds no table named ecotaxa*.tsv. Give the table's own file.")
    for name, table in tables.items():
        column = table.find(column_key(FILE))
        if column is None:
            continue
        for row in table.rows:
            path = text_of(row[column])
            stem = path.rpartition(".")[0]
            # Without the added suffix, it names both the original and the converted file.
            row[column] = path and str(PurePosixPath(name).parent / (stem if names_image(stem) else path))
    return joined_tables(str(source.path), list(tables.values()))


def is_table_name(name: str) -> bool:
    return name.lower().startswith("ecotaxa") and name.lower().endswith(".tsv")


FORMAT = Format(
    "EcoTaxa",
    "A zip of the images and a table of their labels and metadata, to upload to EcoTaxa",
    write,
    ".zip",
    include="all",
    one_label_only=True,
    options=(FILE_METADATA,),
    detect=detect,
    read=read,
)

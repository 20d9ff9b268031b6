"""EcoTaxa's archive: a zip of images and of tables named `ecotaxa*.tsv`, whose second row gives the types."""

import itertools
import math
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from fewshot_gui.errors import FewshotError
from fewshot_gui.exchange.annotations import ReadOptions
from fewshot_gui.exchange.cells import text_of
from fewshot_gui.exchange.columns import Table, column_key, joined_tables, names_image
from fewshot_gui.exchange.copying import Copier
from fewshot_gui.exchange.format import Format
from fewshot_gui.exchange.formats import csv_table
from fewshot_gui.exchange.metadata_columns import FILE_METADATA, ExportedMetadata, as_cell
from fewshot_gui.exchange.selection import ExportedImage, Selection
from fewshot_gui.exchange.staging import Staged
from fewshot_gui.exchange.text import MAX_SOURCE_BYTES, escape_formula, printable, write_table
from fewshot_gui.items.column import parse_numbers
from fewshot_gui.locations import folder_name

FILE, ID, SAMPLE = "img_file_name", "object_id", "sample_id"
CATEGORY, STATUS = "object_annotation_category", "object_annotation_status"

_TABLE = "ecotaxa_export.tsv"
_DATE, _TIME = "object_date", "object_time"
_SUFFIXES = (".jpg", ".jpeg", ".png")  # that EcoTaxa takes
_PREFIXES = ("object_", "sample_", "acq_", "process_")
_USUAL_NAMES = {"sample": SAMPLE, "sampleid": SAMPLE, "lat": "object_lat", "latitude": "object_lat"}
_USUAL_NAMES |= dict.fromkeys(("lon", "long", "longitude"), "object_lon")
_DEGREES = ("object_lat", "object_lon")
_DECIMAL_OR_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_ALWAYS_TEXT = (ID, SAMPLE, "acq_id", "process_id", _DATE, _TIME)
_DIGITS_ONLY = {_DATE: re.compile(r"\d{4}-?\d\d-?\d\d"), _TIME: re.compile(r"\d\d:?\d\d(:?\d\d)?|\d{1,6}")}
_PLAIN_NUMBER = re.compile(r"-?(?!0\d)(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|NA|NaN|nan")


@dataclass(frozen=True)
class _Field:
    """A column of the metadata, as EcoTaxa wants it."""

    source: str
    is_number: bool
    convert: Callable[[str], str] = str


def write(selection: Selection, staged: Staged) -> None:
    metadata, scratch = ExportedMetadata(selection), staged.path.with_name("parts")
    fields, copier, ids = _fields(metadata), Copier(selection), set[str]()
    header = list(dict.fromkeys([FILE, ID, SAMPLE, CATEGORY, STATUS, _DATE, _TIME, *fields]))

    def rows(archive: zipfile.ZipFile) -> Iterator[list[object]]:
        yield [*header]
        yield ["[f]" if name in fields and fields[name].is_number else "[t]" for name in header]
        for item in selection:
            if not (file := copier.copy(item, scratch)):
                continue
            values = metadata.of(item.row)
            given = {
                name: each.convert(text) for name, each in fields.items() if (text := values[each.source])
            }
            if given.get(ID) in ids:  # EcoTaxa would take them for pictures of one object
                del given[ID]
            row = _own_cells(item, selection) | given
            name = _add_image(archive, file, item.path)
            row[FILE] = name if escape_formula(name) == name else f"./{name}"  # which needs no escape
            ids.add(row[ID])
            yield [as_cell(row.get(name, "")) for name in header]

    scratch.mkdir()
    with zipfile.ZipFile(staged.path, "w", strict_timestamps=False) as archive:
        # EcoTaxa reads a table without a byte order mark as Latin-1.
        texts = [*selection.classes, *selection.snapshot.listing.paths, selection.snapshot.folder.name]
        write_table(table := scratch / _TABLE, rows(archive), itertools.chain(texts, metadata.texts()), table)
        archive.write(table, _TABLE, zipfile.ZIP_DEFLATED)


def _own_cells(item: ExportedImage, selection: Selection) -> dict[str, str]:
    """Return what the project knows of an image, without its metadata."""
    status = "validated" if item.labels and item.labels[0].status == "confirmed" else "predicted"
    cells = {
        ID: printable(item.path),
        SAMPLE: item.path.rpartition("/")[0] or folder_name(selection.snapshot.folder),
    }
    if item.label:
        cells |= {CATEGORY: item.label, STATUS: status}
    if item.captured:
        cells |= {_DATE: f"{item.captured:%Y%m%d}", _TIME: f"{item.captured:%H%M%S}"}
    return cells


def _add_image(archive: zipfile.ZipFile, copy: Path, path: str) -> str:
    """Move a copy into the archive, and return its path there. `a.tif` becomes `a.tif.png`."""
    suffix = copy.suffix
    if suffix.lower() not in _SUFFIXES:
        with Image.open(copy) as image:
            converted = image.convert("RGB")
        converted.save(copy, "PNG")
        suffix = ".png"
    name = printable(path if path.endswith(suffix) else path + suffix)
    archive.write(copy, name)
    copy.unlink()
    return name


def _fields(metadata: ExportedMetadata) -> dict[str, _Field]:
    """Return the metadata's columns by their names in EcoTaxa. Columns that have such a name come first."""
    fields: dict[str, _Field] = {}
    for source in sorted(metadata.names, key=lambda name: not name.startswith(_PREFIXES)):
        if source.startswith(("object_annotation_", "img_")):
            continue  # they describe the archive that was imported
        name = source if source.startswith(_PREFIXES) else _USUAL_NAMES.get(column_key(source))
        name = name or "object_" + re.sub(r"\W+", "_", source).strip("_").lower()
        values, pattern = metadata.distinct(source), _DIGITS_ONLY.get(name)
        if (pattern and not all(map(pattern.fullmatch, values))) or (name == ID != source):
            name += "_text"
        while name in fields or name in (CATEGORY, STATUS):
            name += "_2"
        fields[name] = _field(name, source, values)
    return fields


def _field(name: str, source: str, values: list[str]) -> _Field:
    if name in _DIGITS_ONLY:
        return _Field(source, False, _digits)
    if name in _ALWAYS_TEXT or all(map(_PLAIN_NUMBER.fullmatch, values)):
        return _Field(source, name not in _ALWAYS_TEXT)
    if (numbers := _numbers(name, values)) is not None:
        plain = {
            text: f"{number:.15g}"
            for text, number in zip(values, numbers, strict=True)
            if math.isfinite(number)
        }
        if all(text in plain or _PLAIN_NUMBER.fullmatch(text) for text in values):  # such as decimal commas
            return _Field(source, True, lambda text: plain.get(text, text))
    return _Field(source, False)


def _numbers(name: str, values: list[str]) -> NDArray[np.float64] | None:
    """Return a column's numbers, or None if it has none, or its commas could as well separate thousands."""
    if name in _DEGREES:  # which have no thousands
        return parse_numbers([text.replace(",", ".") for text in values])
    with_comma = [text for text in values if "," in text]
    is_ambiguous = with_comma and all(map(_DECIMAL_OR_THOUSANDS.fullmatch, with_comma))
    return None if is_ambiguous else parse_numbers(values)


def _digits(moment: str) -> str:
    """Return a date as YYYYMMDD, or a time as HHMMSS."""
    return re.sub(r"[-:]", "", moment + ":00" * (moment.count(":") == 1))


def tables_in(folder: Path, *, nested: bool = True) -> list[Path]:
    return sorted(filter(_is_table, folder.glob("**/*.tsv" if nested else "*.tsv")))


def read_table_of(source: Path, options: ReadOptions) -> Table:
    """Return the tables of an archive or a folder as one, with paths that start from its top."""
    if source.is_dir():
        files = {each.relative_to(source).as_posix(): each for each in tables_in(source)}
        tables = {name: csv_table.table_in(file, options) for name, file in files.items()}
    else:
        tables = _read_archive(source, options)
    if not tables:
        raise FewshotError(f"{source}: holds no table named ecotaxa*.tsv. Give the table's own file.")
    for name, table in tables.items():
        if (at := table.find(column_key(FILE))) is not None:
            for row in table.rows:
                stem = (path := text_of(row[at])).rpartition(".")[0]
                # Without the added suffix, it names both the original and the converted file.
                row[at] = path and str(PurePosixPath(name).parent / (stem if names_image(stem) else path))
    return joined_tables(str(source), list(tables.values()))


def _read_archive(path: Path, options: ReadOptions) -> dict[str, Table]:
    try:
        with zipfile.ZipFile(path) as archive:
            members = [each for each in archive.infolist() if _is_table(PurePosixPath(each.filename))]
            if sum(each.file_size for each in members) > MAX_SOURCE_BYTES:
                raise FewshotError(f"{path}: more than {MAX_SOURCE_BYTES >> 30} GiB of tables. Split it.")
            names = sorted(each.filename for each in members)
            return {name: csv_table.table_in(zipfile.Path(archive, name), options) for name in names}
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError) as error:
        raise FewshotError(
            f"{path}: not a readable zip archive ({error}). Unpack it, or copy it again."
        ) from error


def _is_table(path: Path | PurePosixPath) -> bool:
    return path.name.lower().startswith("ecotaxa") and path.suffix.lower() == ".tsv"


FORMAT = Format(
    "EcoTaxa",
    "A zip of the images and a table of their labels and metadata, to upload to EcoTaxa",
    write,
    ".zip",
    include="all",
    one_label_only=True,
    options=(FILE_METADATA,),
)

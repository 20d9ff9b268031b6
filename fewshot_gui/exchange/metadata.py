"""Importing a table of facts about the images, such as their station or depth, as one undo step."""

import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from fewshot_gui.arguments import check_arguments
from fewshot_gui.errors import FewshotError, explained
from fewshot_gui.exchange.formats import ecotaxa
from fewshot_gui.exchange.formats.fields import PREFIX
from fewshot_gui.exchange.importing import source_for
from fewshot_gui.exchange.matched import MatchedLabels
from fewshot_gui.exchange.metadata_keys import RowMatches, match_rows
from fewshot_gui.exchange.reading.annotations import LabelSet
from fewshot_gui.exchange.reading.source import Source
from fewshot_gui.exchange.reading.table_labels import read_labels
from fewshot_gui.exchange.reading.tables import Table, column_key, read_table
from fewshot_gui.exchange.storing import LabelImport
from fewshot_gui.items import PREDICTED
from fewshot_gui.items.column import doubtful_date, doubtful_number
from fewshot_gui.items.imported import ImportedMetadata, Layout
from fewshot_gui.items.paths import printable
from fewshot_gui.locations import absolute, beside, folder_name
from fewshot_gui.progress import Report, ignore
from fewshot_gui.project import Project
from fewshot_gui.storage.metadata import TableImages, add_table

MAX_COLUMNS = 1000

_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xlsm")


@check_arguments
def import_metadata(
    project: Project,
    source: str | os.PathLike[str],
    *,
    key_column: str | int | Sequence[str | int] | None = None,
    report: Report = ignore,
) -> ImportedMetadata:
    """Give the images the columns of a CSV, TSV or Excel table, or of EcoTaxa's table, folder or archive.

    A row describes an image, a subfolder or a sample. `key_column`, a name or a number from 1, says which
    column names it, if that is in doubt. It may be several, such as a plate and a well.
    EcoTaxa's validated annotations label the images that have no label.
    """
    path, pipeline = absolute(source), project.pipeline
    pipeline.refresh(report)
    given = source_for(project, path, Layout())
    table = _read(given)
    given = replace(given, has_paths_within=given.is_folder)
    keys = [key_column] if isinstance(key_column, str | int) else key_column or ()
    files = pipeline.images.items.files
    matches = match_rows(table, given, [table.require(str(key)) for key in keys], pipeline.metadata, report)
    if not (matches.by_path or matches.by_folder):
        cause = "".join(f" The first is {row.path!r}: {row.reason}." for row in matches.unmatched[:1])
        raise FewshotError(f"{path}: no row fits an image.{cause} Check that it is the right file.")

    used = sorted({*matches.by_path.values(), *matches.by_folder.values()})
    stored_row = {row: position for position, row in enumerate(used)}
    key, *other_keys = map(table.title, matches.keys)
    columns = dict(_columns(table, matches, used, pipeline.metadata.imported))
    if not columns:
        raise FewshotError(f"{path}: has no values beside {key!r}. Add a column to it.")
    rows = [row for row, file in enumerate(files.paths) if file in matches.by_path]
    files.hash_files(rows, report)
    paths = [files.paths[row] for row in rows]
    folders = {folder: stored_row[row] for folder, row in matches.by_folder.items()}
    images = TableImages(
        paths, files.digests[rows], [stored_row[matches.by_path[file]] for file in paths], folders
    )

    validated = None if given.objects else _validated_labels(table, matches, given)
    labels = validated and MatchedLabels(pipeline, given, validated, report)
    with pipeline.edit(f"Import {printable(path.name)}") as edit:
        add_table(edit, printable(path.name), images, columns)
        labelled = LabelImport(pipeline, edit, labels, "keep").store() if labels else None
    unmatched = tuple(matches.unmatched)
    return ImportedMetadata(
        tuple(columns), len(paths), unmatched, key, labelled, table.note, tuple(other_keys)
    )


def tables_beside(folder: Path, subfolders: tuple[str, ...]) -> list[Path]:
    """Return what may be a folder's metadata: its own tables, and those beside it that have its name."""
    found = []
    first_subfolders = [folder / subfolder for subfolder in subfolders[:8] if subfolder]
    if any(ecotaxa.is_table_name(file.name) for place in first_subfolders for file in place.glob("*.tsv")):
        found.append(folder)
    for parent, start in ((folder, ""), (beside(folder), folder_name(folder).casefold())):
        with suppress(OSError), os.scandir(parent) as entries:
            names = sorted(entry.name for entry in entries if entry.name.lower().endswith(_SUFFIXES))
            found += [
                parent / name for name in names if name.casefold().startswith(start) and name[0] not in ".~"
            ]
    return found


def _read(source: Source) -> Table:
    try:
        table = (
            ecotaxa.read_tables(source) if source.is_folder or source.suffix == ".zip" else read_table(source)
        )
    except OSError as error:
        raise explained(error) from error
    if len(table.header) > MAX_COLUMNS:
        raise FewshotError(
            f"{table.source}: {len(table.header):,} columns, and the limit is {MAX_COLUMNS:,}. Delete some."
        )
    return table


def _columns(
    table: Table, matches: RowMatches, rows: list[int], imported: Collection[str]
) -> Iterator[tuple[str, list[str]]]:
    """Yield each column's name and texts, apart from that of the files.

    A blank column is left out, unless it was imported before and so clears those values.
    """
    taken: set[str] = set()
    for column, cells in enumerate(zip(*(table.rows[row] for row in rows), strict=True)):
        name = " ".join(table.header[column].removeprefix(PREFIX).split()) or f"column {column + 1}"
        texts = [str(cell).strip().replace("\N{NO-BREAK SPACE}", " ") for cell in cells]
        is_file = column in matches.file_columns and table.header[column] != ecotaxa.ID
        if not is_file and (any(texts) or name in imported):
            while name in taken:
                name = f"{name} (column {column + 1})"
            taken.add(name)
            yield name, _without_doubt(texts, table, name)


def _without_doubt(texts: list[str], table: Table, name: str) -> list[str]:
    """Return a column's texts, or raise if its dates or numbers can be read in two ways.

    A spreadsheet splits cells by semicolons where the comma is the decimal mark, and else by commas.
    """
    distinct = dict.fromkeys(texts)
    date, number = doubtful_date(distinct), doubtful_number(distinct)
    if date:
        raise FewshotError(
            f"{table.source}: {date!r} under {name!r} could have the day or the month first. "
            "Write the dates as 2024-03-01."
        )
    if number and table.separator == ";":
        return [text.replace(",", ".") for text in texts]
    if number and table.separator != ",":
        raise FewshotError(
            f"{table.source}: the comma in {number!r} under {name!r} could mark decimals or thousands. "
            "Write the numbers as 1250 or 1.25."
        )
    return texts


def _validated_labels(table: Table, matches: RowMatches, source: Source) -> LabelSet | None:
    """Return the labels of an EcoTaxa table, if a person has validated any."""
    if not (
        matches.file_columns and {column_key(ecotaxa.CATEGORY), column_key(ecotaxa.STATUS)} <= {*table.keys}
    ):
        return None
    layout = Layout(table.title(matches.keys[0]), (ecotaxa.CATEGORY,))
    labels = read_labels(table, replace(source, layout=layout))
    return labels if any(annotation.status != PREDICTED for annotation in labels.annotations) else None

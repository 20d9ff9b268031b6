"""Importing a table of facts about the images, such as their station or depth, as one undo step."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from fewshot_gui.arguments import check_arguments
from fewshot_gui.errors import FewshotError
from fewshot_gui.exchange.annotations import PREDICTED, LabelSet, Layout, ReadOptions
from fewshot_gui.exchange.columns import Table, column_key
from fewshot_gui.exchange.formats import ecotaxa
from fewshot_gui.exchange.formats.any_table import read_any_table
from fewshot_gui.exchange.imported import Imported
from fewshot_gui.exchange.matched_labels import match_labels
from fewshot_gui.exchange.metadata_columns import PREFIX
from fewshot_gui.exchange.metadata_keys import KeyMatcher, Matches
from fewshot_gui.exchange.tables import read_table
from fewshot_gui.exchange.text import printable
from fewshot_gui.images import LeftOut
from fewshot_gui.locations import absolute, beside, folder_name
from fewshot_gui.progress import Report, ignore
from fewshot_gui.project import Project
from fewshot_gui.storage.metadata import TableImages, add_table

MAX_COLUMNS = 1000

_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xlsm")


@dataclass(frozen=True)
class ImportedMetadata:
    """What an import of metadata did. As text, it is one line for the user."""

    columns: tuple[str, ...]
    matched: int  # images
    unmatched: tuple[LeftOut, ...]  # rows of the table
    key: str  # the column that named the images, or their subfolders or samples
    labels: Imported | None = None  # of EcoTaxa's validated annotations
    assumed: str = ""

    def __str__(self) -> str:
        def count(number: int, noun: str) -> str:
            return f"{number:,} {noun}{'s' * (number != 1)}"

        parts = [f"{count(len(self.columns), 'column')} for {count(self.matched, 'image')}, by {self.key!r}"]
        parts += [f"{count(len(self.unmatched), 'row')} not matched"] * bool(self.unmatched)
        parts += [f"labels: {self.labels}"] * bool(self.labels)
        return "; ".join(filter(None, [*parts, self.assumed]))


@check_arguments
def import_metadata(
    project: Project,
    source: str | os.PathLike[str],
    *,
    key_column: str | int | None = None,
    report: Report = ignore,
) -> ImportedMetadata:
    """Give the images the columns of a CSV, TSV or Excel table, or of EcoTaxa's table, folder or archive.

    A row describes an image, a subfolder or a sample. `key_column`, a name or a number from 1, says which
    column names it, if that is in doubt. EcoTaxa's validated annotations label the images that have no label.
    """
    path, pipeline = absolute(source), project.pipeline
    pipeline.refresh(report)
    catalog = pipeline.images.files
    matcher = KeyMatcher(project.folder, catalog.paths, pipeline.metadata)
    table, assumed = read_any_table(path, matcher.reading_options())
    place_of_table = path / "table" if path.is_dir() else path
    found = matcher.match(table, place_of_table, None if key_column is None else str(key_column), report)
    if not found.records:
        first = found.unmatched[0] if found.unmatched else None
        cause = f" The first is {first.path!r}: {first.reason}." if first else ""
        raise FewshotError(f"{path}: no row fits an image.{cause} Check that it is the right file.")

    used = sorted({*found.records.values(), *found.folders.values()})
    place = {record: at for at, record in enumerate(used)}
    if not (columns := dict(_columns(table, found, used))):
        raise FewshotError(f"{path}: has no values beside {table.title(found.key)!r}. Add a column to it.")
    rows = [row for row, each in enumerate(catalog.paths) if each in found.records]
    catalog.hash_files(rows, report)
    paths = [catalog.paths[row] for row in rows]
    folders = {folder: place[record] for folder, record in found.folders.items()}
    images = TableImages(
        paths, catalog.digests[rows], [place[found.records[each]] for each in paths], folders
    )

    validated = None if pipeline.store.state.objects else _validated(table, found, matcher.options)
    labels = validated and match_labels(project, validated, place_of_table, report)
    with pipeline.edit(f"Import {printable(path.name)}") as edit:
        add_table(edit, printable(path.name), images, columns)
        labelled = labels.store(edit, "keep") if labels else None
    key = table.title(found.key)
    return ImportedMetadata(tuple(columns), len(paths), tuple(found.unmatched), key, labelled, assumed)


def tables_beside(folder: Path, subfolders: tuple[str, ...]) -> list[Path]:
    """Return what may be a folder's metadata: its own tables, and those beside it that have its name."""
    found = []
    for parent, start in ((folder, ""), (beside(folder), folder_name(folder).casefold())):
        with suppress(OSError), os.scandir(parent) as entries:
            names = sorted(each.name for each in entries if each.name.lower().endswith(_SUFFIXES))
            wanted = (name for name in names if name.casefold().startswith(start) and name[0] not in ".~")
            found += [parent / name for name in wanted]
    in_subfolders = any(ecotaxa.tables_in(folder / each, nested=False) for each in subfolders[:8] if each)
    return [folder] * in_subfolders + found


def _columns(table: Table, found: Matches, records: list[int]) -> Iterator[tuple[str, list[str]]]:
    """Yield the name and the texts of each column that has some, apart from that of the files."""
    if len(table.header) > MAX_COLUMNS:
        raise FewshotError(
            f"{table.source}: {len(table.header):,} columns, and the limit is {MAX_COLUMNS:,}. Delete some."
        )
    taken: set[str] = set()
    for at, cells in enumerate(zip(*(table.rows[record] for record in records), strict=True)):
        is_file = at == found.key and found.kind == "image" and table.header[at] != ecotaxa.ID
        if not is_file and any(texts := [cell.strip().replace("\N{NO-BREAK SPACE}", " ") for cell in cells]):
            name = " ".join(table.header[at].removeprefix(PREFIX).split()) or f"column {at + 1}"
            while name in taken:
                name = f"{name} (column {at + 1})"
            taken.add(name)
            yield name, texts


def _validated(table: Table, found: Matches, options: ReadOptions) -> LabelSet | None:
    """Return the labels of an EcoTaxa table, if a person has validated any."""
    columns = (table.find(column_key(name)) for name in (ecotaxa.CATEGORY, ecotaxa.STATUS))
    if found.kind != "image" or None in columns:
        return None
    labels = read_table(table, replace(options, layout=Layout(table.title(found.key), (ecotaxa.CATEGORY,))))
    return labels if any(each.status != PREDICTED for each in labels.annotations) else None

"""The annotations in a table, whichever kind of file it came from."""

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import replace

from fewshot_gui.errors import FewshotError
from fewshot_gui.exchange.reading.annotations import (
    DONE,
    OPEN,
    TAGGED,
    AmbiguousSource,
    Annotation,
    LabelSet,
    seconds_of,
)
from fewshot_gui.exchange.reading.boxes import stated_size
from fewshot_gui.exchange.reading.cells import BLANKS, are_split_by_spaces, number_in, split_labels, tick
from fewshot_gui.exchange.reading.columns import (
    STATUS_NAMES,
    BoxColumns,
    ClassColumns,
    check_places,
    find_box_columns,
    find_class_columns,
    find_image_columns,
    find_score_column,
    is_our_export,
    names_prediction,
    which_class,
)
from fewshot_gui.exchange.reading.source import Source
from fewshot_gui.exchange.reading.tables import DISTANCE, STATUS, TAG, Table
from fewshot_gui.items import ACCEPTED, CONFIRMED, PREDICTED, REJECTED

_UNCHECKED = frozenset(
    {"predicted", "absent", "dubious", "machine", "unverified", "unconfirmed", "suggested", "unchecked"}
    | {"prediction", "auto", "automatic", "model", "ai", "computer vision", "pending", "unreviewed"}
)
_FLAGS = ("humanverified", "verified", "validated", "reviewed", "checked")
_LARGEST_SHARE = 1.5  # a box may reach outside its image, but larger numbers are pixels


def read_labels(table: Table, source: Source) -> LabelSet:
    """Return a table's labels, boxes and tags. Raises `AmbiguousSource` if its columns are in doubt."""
    layout, is_ours = source.layout, is_our_export(table)
    images = find_image_columns(table, source.matcher, layout)
    check_places(table, source.matcher, images, layout)
    chosen = [table.require(name) for name in layout.label_columns]
    images = replace(images, places=tuple(column for column in images.places if column not in chosen))
    box = None if is_ours else find_box_columns(table)
    status = table.find(*STATUS_NAMES, "labelsource", "source")
    status = None if status in chosen else status
    score = None if chosen or is_ours else find_score_column(table)

    rows = _rows(table, [Annotation(image) for image in images.references(table)], status, score)
    if box:
        rows = _with_boxes(table, rows, box)
        if {row.status for row in rows if row.box} == {PREDICTED}:
            return LabelSet([row for row in rows if row.box])  # a detector's classes are not used
    classes = list(table.with_prefix(DISTANCE))
    statuses = {} if chosen else table.with_prefix(STATUS)
    if _has_status_for_each_class(table, statuses):
        annotations = list(_read_statuses(table, rows, statuses))
    else:
        taken = [images.folder, *images.places, status, score, *statuses.values()]
        taken += [*box.columns, box.width, box.height] if box else []
        columns = find_class_columns(table, layout, images.path, taken)
        if columns.are_ticks:
            classes = [table.header[column] for column in columns.columns]
            annotations = list(_read_ticks(table, rows, columns.columns, source.multi_label))
        else:
            annotations = list(_read_names(table, rows, columns.columns[0], source, classes))
        if score is not None and status is None:
            _check_scores(table, source, annotations, columns, score)
        for name, column in statuses.items():
            noes = (row for row, text in zip(rows, table.texts(column), strict=True) if text)
            annotations += [replace(row, label=name, status=REJECTED) for row in noes]
    if box:
        annotations += _finished_images(rows, annotations)
    if is_ours:
        annotations += _read_visits(table, rows)
    for name, column in table.with_prefix(TAG).items():
        ticked = _read_ticks(table, [replace(row, status=TAGGED) for row in rows], [column], False)
        annotations += [replace(annotation, label=name) for annotation in ticked]
    return LabelSet(annotations, classes, private=_private_names(table, annotations), is_export=is_ours)


def _rows(table: Table, images: list[Annotation], status: int | None, score: int | None) -> list[Annotation]:
    """Return what each row says apart from its class: who gave it, when, and how many they counted."""
    author = table.find("author", "classifiedby")
    time = table.find("answered", "classificationtimestamp")
    count = table.find("individuals", "count", "numberofobjects")
    if {status, score, author, time, count} == {None}:
        return images
    rows = []
    columns = zip(images, *map(table.texts, (status, score, author, time, count)), strict=True)
    for row, status_text, score_text, author_text, time_text, count_text in columns:
        confidence = number_in(score_text)
        by_score = CONFIRMED if confidence is None else PREDICTED
        rows.append(
            Annotation(
                row.image,
                status=by_score if status is None else _status(table, status, status_text, by_score),
                score=confidence / 100 if confidence and confidence > 1 else confidence,
                author=author_text or None,
                time=seconds_of(time_text) if time_text else None,
                count=int(number_in(count_text) or 0) or None,
            )
        )
    return rows


def _status(table: Table, column: int, text: str, by_score: str) -> str:
    """Return who gave a row's label, in the project's words. `by_score` is what its confidence suggests."""
    word = text.casefold()
    if table.keys[column] in _FLAGS:
        try:
            return CONFIRMED if tick(word) else PREDICTED
        except ValueError:  # such as the name of the person who checked it
            return CONFIRMED
    if word in (ACCEPTED, REJECTED):
        return word
    # Label Studio repeats the status that a task was exported with, after a person has annotated it.
    if word in (CONFIRMED, "validated", "verified", "human") or "annotationid" in table.keys:
        return CONFIRMED
    if word in _UNCHECKED:
        return PREDICTED
    return CONFIRMED if word and table.keys[column] == "identifiedby" else by_score


def _with_boxes(table: Table, rows: list[Annotation], box: BoxColumns) -> list[Annotation]:
    """Return the rows with their boxes: in shares of the image if all are that small, else in pixels."""
    boxed = []
    columns = zip(*map(table.texts, [*box.columns, box.width, box.height]), strict=True)
    for line, row, (*texts, width, height) in zip(table.lines, rows, columns, strict=True):
        image = replace(row.image, size=stated_size(number_in(width), number_in(height)))
        try:
            is_blank = all(text.casefold() in BLANKS for text in texts)
            boxed.append(
                replace(row, image=image, box=None if is_blank else box.edges(map(number_in, texts)))
            )
        except ValueError:
            raise FewshotError(
                f"{table.source}, line {line}: {table.listed(box.columns, 'and')} are not four numbers. "
                "Correct that row."
            ) from None
    in_pixels = any(max(row.box) > _LARGEST_SHARE for row in boxed if row.box)
    return [replace(row, in_pixels=in_pixels) for row in boxed]


def _finished_images(rows: list[Annotation], labelled: list[Annotation]) -> Iterator[Annotation]:
    """Yield whether each image is done. It is not if a box of its lacks a class, or a class lacks a box."""
    with_class = {(annotation.image, annotation.box) for annotation in labelled}
    for row in rows:
        is_whole = ((row.image, row.box) in with_class) == (row.box is not None)
        yield Annotation(row.image, status=DONE if is_whole else OPEN)


def _check_scores(
    table: Table, source: Source, annotations: list[Annotation], columns: ClassColumns, score: int
) -> None:
    """Ask if every label has a confidence, since nothing then says that a person gave any."""
    if not annotations or any(annotation.status != PREDICTED for annotation in annotations):
        return
    predictions = [column for column in table.columns if names_prediction(table, column) and column != score]
    question = which_class(table, source.layout, [*columns.columns, *predictions], [])
    assert isinstance(question, AmbiguousSource)
    raise AmbiguousSource(
        f"{table.source}: every row has a {table.title(score)!r}, so it holds a model's predictions. If a "
        "person gave or checked one column's classes, give --label-column (in Python, label_column=).",
        replace(
            question.preview, question="These look like a model's predictions. Which did a person check?"
        ),
    )


def _read_names(
    table: Table, rows: list[Annotation], column: int, source: Source, classes: list[str]
) -> Iterator[Annotation]:
    """Yield an annotation for each class that a column names."""
    known = {*source.classes, *classes}
    separators = ";|," if source.multi_label else ""
    plural = table.keys[column].endswith(("labels", "tags", "ids", "classes"))
    if separators and are_split_by_spaces(set(table.texts(column)), known, plural=plural):
        separators = " "
    cells = [row[column] for row in table.rows]
    names = {cell: split_labels(cell, known, separators) for cell in set(cells)}
    nearest_classes = table.texts(table.find("nearest"))
    for line, row, cell, nearest in zip(table.lines, rows, cells, nearest_classes, strict=True):
        for name in names[cell]:
            if "\n" in name:
                raise FewshotError(
                    f"{table.source}, line {line}: a quotation mark that is never closed, or a line break "
                    "in the class. Correct that row."
                )
            # A predicted row whose label is no longer the model's choice was corrected by hand.
            is_corrected = row.status == PREDICTED and _folded(nearest) not in ("", _folded(name))
            yield replace(row, label=name, status=CONFIRMED if is_corrected else row.status)


def _read_ticks(
    table: Table, rows: list[Annotation], columns: Sequence[int], multi_label: bool
) -> Iterator[Annotation]:
    """Yield a yes for each tick and, with several labels, a no for each written no. A blank says nothing."""
    for column in columns:
        name = table.title(column)
        for line, row, text in zip(table.lines, rows, table.texts(column), strict=True):
            try:
                is_ticked = tick(text)
            except ValueError:
                raise FewshotError(
                    f"{table.source}, line {line}: {text!r} under {name!r} is not a tick. "
                    "Write 1 or x for yes, and 0 or nothing for no."
                ) from None
            if is_ticked:
                yield replace(row, label=name)
            elif is_ticked is False and multi_label and row.status == CONFIRMED:
                yield replace(row, label=name, status=REJECTED)


def _has_status_for_each_class(table: Table, statuses: dict[str, int]) -> bool:
    """Return whether a table is an export with several labels. With one, these columns hold only noes."""
    said = {text.casefold() for column in statuses.values() for text in set(table.texts(column))}
    only_noes = "labels" not in table.keys and "label" in table.keys and said <= {"", REJECTED}
    return bool(statuses) and not only_noes


def _read_statuses(table: Table, rows: list[Annotation], statuses: dict[str, int]) -> Iterator[Annotation]:
    """Yield the answers of an export with several labels, from its first label, its list and its statuses.

    Where the labels differ from the model's statuses, a person has edited the labels. Where they differ from
    a person's, either may have been edited, so both are yielded, and the import reports the conflict.
    """
    listed = table.find("labels")
    for row, cells, first in zip(rows, table.rows, table.texts(table.find("label")), strict=True):
        labels = None if listed is None else split_labels(cells[listed], statuses)
        for name in filter(None, dict.fromkeys([*statuses, *(labels or ()), first])):
            status = str(cells[statuses[name]]).strip().casefold() if name in statuses else ""
            was_yes = status in (CONFIRMED, ACCEPTED, PREDICTED)
            is_listed = was_yes if labels is None else name in labels
            is_yes = is_listed or (name == first and not was_yes)
            if is_yes != was_yes:
                yield replace(row, label=name, status=CONFIRMED if is_yes else REJECTED)
            if status in (CONFIRMED, REJECTED) or (is_yes and was_yes):
                yield replace(row, label=name, status=status)


def _read_visits(table: Table, rows: list[Annotation]) -> Iterator[Annotation]:
    """Yield the classes that a camera-trap project's export gives to whole sequences."""
    names, sequences = table.texts(table.find("visitlabel")), table.texts(table.find("sequence"))
    known = {*table.with_prefix(DISTANCE)}
    for row, cell, sequence in zip(rows, names, sequences, strict=True):
        for name in split_labels(cell, known, ";"):
            yield replace(row, label=name, status=CONFIRMED, visit=sequence or row.image.path)


def _private_names(table: Table, annotations: list[Annotation]) -> list[str]:
    """Return the classes and tags that an export of ours lists in its column `private`."""
    column = table.find("private")
    if column is None or not is_our_export(table):
        return []
    known = {annotation.label for annotation in annotations}
    cells = {row[column] for row in table.rows}
    return sorted({name for cell in cells for name in split_labels(cell, known, ";")})


def _folded(name: str) -> str:
    """Return a class name without the differences that an editor may introduce unasked."""
    return unicodedata.normalize("NFKC", name).casefold()

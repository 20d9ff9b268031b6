"""Writing a project's labels in any format: all at once or not at all, and never over an original."""

import os
from pathlib import Path

from fewshot_gui.arguments import CallError, check_arguments
from fewshot_gui.errors import FewshotError, explained
from fewshot_gui.exchange.format import Format
from fewshot_gui.exchange.formats import FORMATS, OPTIONS
from fewshot_gui.exchange.options import Options
from fewshot_gui.exchange.selection import Selection
from fewshot_gui.exchange.staging import Staged
from fewshot_gui.filesystem import is_open_elsewhere
from fewshot_gui.images import is_image_name
from fewshot_gui.items.exported import INCLUDES, LEVELS, Exported
from fewshot_gui.locations import absolute
from fewshot_gui.progress import Report, ignore
from fewshot_gui.project import SUFFIX, Project, validation

# Suffixes that promise a format which no export writes.
_FOREIGN_SUFFIXES = frozenset(
    {".xlsx", ".xlsm", ".xls", ".ods", ".docx", ".pdf", ".xml", ".yaml", ".yml", ".zip", ".gz", ".tar"}
    | {".parquet", ".feather", ".h5", ".npy", ".npz", ".pkl", ".pt", ".pth", ".sqlite", ".db", SUFFIX}
)


@check_arguments
def export(
    project: Project,
    path: str | os.PathLike[str],
    format: str | None = None,
    *,
    overwrite: bool = False,
    include: str | None = None,
    min_confidence: float | None = None,
    links: bool = False,
    val_fraction: float | None = None,
    keep_subfolders: bool = False,
    level: str = "class",
    embed: bool = False,
    report: Report = ignore,
    **format_options: object,
) -> Exported:
    """Write the project as it stands to `path`, a file or a folder as the format requires.

    `format` is by default the one that the file's suffix names, or else "csv".
    `include` is "confirmed", "accepted" (adds labels accepted in bulk), "predicted" (adds predictions of
    at least `min_confidence`) or "all". By default a format takes predictions only if it can mark them.
    `links` makes symbolic links in place of copies. `val_fraction` of each class's confirmed images go to a
    validation split, with near-duplicates kept together, or whole subfolders if `keep_subfolders` is set.
    By default only YOLO has a split, of 0.2.
    With the `level` "group", each class that is in a group is written as that group.
    A format that shows or copies images leaves out the private ones, and the result counts them. With a
    private class, so are those that no person has checked, unless `copy_unchecked` is set.
    `embed` first reads the images that a table would else list as pending.
    `format_options` are those that only some formats take.
    """
    target = absolute(path)
    if not format and target.suffix.lower() == ".json" and project.pipeline.kind.has_boxes:
        format = "coco-draft"
    format = format_for(target, format)
    spec = FORMATS[format]
    assert spec.write
    if spec.include is None and (include or min_confidence is not None):
        raise FewshotError(f"The {format} format holds no images, so there are none to choose.")
    include = include or ("predicted" if min_confidence is not None else spec.include or "confirmed")
    if include == "predicted" and min_confidence is None:
        min_confidence = spec.min_confidence
    own = _own_options(format, format_options)
    options = Options(include, min_confidence, links, val_fraction, keep_subfolders, own, level)
    _check_options(format, options)
    reason = spec.why_unsuited(project.pipeline.kind, multi_label=project.multi_label)
    if reason:
        raise FewshotError(f"The {format} format {reason}.")
    if level == "group" and not project.parents:
        raise FewshotError("No class is in a group, so there is no group level. Group some classes first.")
    try:
        with spec.stage(Path(os.path.realpath(target)), project.folder, overwrite) as staged:
            _update_images(project, spec, options, report, embed=embed)
            selection = Selection(
                project,
                options,
                report,
                labelled=spec.labelled_only,
                public=spec.leaves_out_private,
                copies=spec.holds_copies,
            )
            if project.pipeline.reading_behind and (spec.include is None or options.has_guesses):
                selection.add_note("predicted by the model's first trunk alone, since the second is not here")
            if min_confidence and not selection.snapshot.confidence_is_tested:
                selection.add_note("the confidence is rough, since too few of your answers have tested it")
            _require_rows(selection, spec, target)
            if not spec.suffix:
                staged.manifest.audits = selection.audits()
            spec.write(selection, staged)
            _check_left_out(selection, spec, staged, target)
            if spec.suffix in (".csv", ".jsonl") and not selection.snapshot.kind.has_boxes:
                _note_changed(selection)
    except OSError as error:
        if is_open_elsewhere(error):
            raise explained(error) from error
        raise FewshotError(f"{target}: {error.strerror or error}. Export somewhere else.") from error
    if selection.held_out is not None:
        validation.remember_held_out(project.pipeline, selection.held_out)
    if selection.learned is not None:
        validation.remember_learned(project.pipeline, selection.learned)
    if selection.unchecked:
        selection.add_note(selection.unchecked_note())
    images = selection.count - len(selection.left_out) if spec.include else 0
    return Exported(target, images, tuple(selection.left_out), selection.private, selection.note)


def format_for(target: Path, format: str | None) -> str:
    """Return the format to write to `target`, and refuse one that its name contradicts."""
    if format is not None and format not in FORMATS:
        raise FewshotError(f"{format}: no such format. Choose one of {', '.join(FORMATS)}.")
    suffix = target.suffix.lower()
    usual = [name for name, spec in FORMATS.items() if suffix and suffix == spec.suffix]
    fitting = usual + [name for name, spec in FORMATS.items() if spec.may_end_in(suffix)]
    names_a_format = fitting or suffix in _FOREIGN_SUFFIXES or is_image_name(target.name)
    format = format or next(iter(fitting), "csv")
    spec = FORMATS[format]
    if names_a_format and format not in fitting and not (spec.merges and target.is_dir()):
        rename = f"End the name in {spec.suffix}" if spec.suffix else "Name a folder"
        instead = f", or choose the format {' or '.join(fitting)}" if fitting else ""
        raise FewshotError(f"{target}: the {format} format is not a {suffix} file. {rename}{instead}.")
    return format


def _update_images(project: Project, spec: Format, options: Options, report: Report, *, embed: bool) -> None:
    """Find where every image is now, and wait for what the result depends on: reading, and sharpening."""
    pipeline = project.pipeline
    pipeline.sync()
    # In these projects a labelled image may also show a class that only the model has seen.
    has_other_classes = project.multi_label or pipeline.kind.has_boxes or pipeline.kind.has_sequences
    may_leak = (
        spec.leaves_out_private
        and (options.has_guesses or has_other_classes)
        and any(summary.is_private for summary in pipeline.images.classes)
    )
    wants_predictions = embed and (spec.include is None or options.has_guesses)
    looks_for_duplicates = bool(options.val_fraction) and not options.keep_subfolders
    must_read = may_leak or wants_predictions or looks_for_duplicates
    if project.folder.is_dir() and (must_read or (spec.reads_first and not pipeline.problem)):
        project.embed(report)
    else:
        pipeline.refresh(report)
    project.drain(report)
    if must_read or spec.include is None or options.has_guesses:
        pipeline.finish_sharpening(report)


def _require_rows(selection: Selection, spec: Format, target: Path) -> None:
    if len(selection.rows) or spec.every_file:
        return
    if selection.private:
        advice = f", or {selection.unchecked_note()}" if selection.unchecked else ""
        raise FewshotError(
            f"{target}: nothing to export, since all of the chosen images are private{advice}."
        )
    if spec.labelled_only:
        raise FewshotError(f"{target}: no labels to export. Confirm some, or include predictions.")


def _check_left_out(selection: Selection, spec: Format, staged: Staged, target: Path) -> None:
    """Refuse an export of no image, and one that would replace another when half of the images are gone."""
    snapshot, total = selection.snapshot, selection.count
    # A table leaves out frames for other reasons than that they are gone.
    gone = max(selection.missing, len(selection.left_out)) if spec.leaves_out_private else selection.missing
    has_images = selection.pipeline.images.files.present.any()
    if staged.replaces and ((gone and 2 * gone >= total) or not has_images):
        which = f"{gone:,} of {total:,} images" if gone else "the images"
        raise FewshotError(
            f"{target}: left as it is, because {which} in {snapshot.folder} are gone or changed. "
            "Connect their drive or relink the project, or export under a new name."
        )
    if selection.left_out and len(selection.left_out) == total:
        first = selection.left_out[0]
        raise FewshotError(
            f"{target}: no image could be exported. The first is {first.path}: {first.reason}."
        )


def _note_changed(selection: Selection) -> None:
    """Say how many labels are no longer answers, since another picture has taken their file."""
    changed = len(selection.snapshot.replaced)
    if changed:
        selection.add_note(f"{changed:,} changed after being labelled, and need a second look in Check")


def _own_options(format: str, given: dict[str, object]) -> dict[str, object]:
    """Return the values of a format's own options, and refuse those of other formats."""
    own = {option.name: option for option in FORMATS[format].options}
    for name, value in given.items():
        if name not in OPTIONS:
            raise CallError(f"export: got an unexpected keyword argument {name!r}.")
        if value is not None and name not in own:
            takers = [other for other, spec in FORMATS.items() if OPTIONS[name] in spec.options]
            raise FewshotError(f"The {format} format has no option {name}. It is for {', '.join(takers)}.")
    return {name: own[name].checked(value) for name, value in given.items() if value is not None}


def _check_options(format: str, options: Options) -> None:
    """Refuse an option that is out of range, or would have no effect."""
    spec = FORMATS[format]
    include, min_confidence, links, val_fraction, keep_subfolders, _, level = options
    if include not in INCLUDES:
        raise FewshotError(f"Cannot include {include!r}. Choose one of {', '.join(INCLUDES)}.")
    if level not in LEVELS:
        raise FewshotError(f"There is no level {level!r}. Choose one of {', '.join(LEVELS)}.")
    if level != "class" and spec.include is None and not spec.has_levels:
        raise FewshotError(f"The {format} format holds no labels, so it has no level.")
    if min_confidence is not None and include != "predicted":
        raise FewshotError(f"A minimum confidence applies when including 'predicted', not {include!r}.")
    if not 0 <= (min_confidence or 0) <= 1:
        raise FewshotError(f"The minimum confidence must be from 0 to 1, not {min_confidence}.")
    if not 0 <= (val_fraction or 0) < 1:
        raise FewshotError(f"The validation fraction must be at least 0 and below 1, not {val_fraction}.")
    if links and not spec.copies:
        raise FewshotError(f"The {format} format copies no images, so it cannot link to them.")
    if val_fraction and not spec.splits:
        raise FewshotError(f"The {format} format has no validation split.")
    if keep_subfolders and not (spec.val_fraction if val_fraction is None else val_fraction):
        raise FewshotError("Keeping subfolders together applies to a split. Give a validation fraction too.")

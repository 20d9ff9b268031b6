"""Writing a project's labels in any format: all at once or not at all, and never over an original."""

import os
from dataclasses import dataclass
from pathlib import Path

from fewshot_gui.arguments import CallError, check_arguments
from fewshot_gui.errors import FewshotError, explained
from fewshot_gui.exchange.formats import FORMATS, OPTIONS
from fewshot_gui.exchange.selection import INCLUDES, LEVELS, Options, Selection
from fewshot_gui.filesystem import is_open_elsewhere
from fewshot_gui.images import LeftOut, is_image_name
from fewshot_gui.locations import absolute
from fewshot_gui.prediction.predictions import Status
from fewshot_gui.progress import Report, ignore
from fewshot_gui.project import SUFFIX, Project

# Suffixes that promise a format which no export writes.
_FOREIGN_SUFFIXES = frozenset(
    {".xlsx", ".xlsm", ".xls", ".ods", ".docx", ".pdf", ".xml", ".yaml", ".yml", ".zip", ".gz", ".tar"}
    | {".parquet", ".feather", ".h5", ".npy", ".npz", ".pkl", ".pt", ".pth", ".sqlite", ".db", SUFFIX}
)


@dataclass(frozen=True)
class Exported:
    """What an export wrote. As text, it is one line for the user."""

    path: Path
    images: int
    left_out: tuple[LeftOut, ...]
    private: int = 0  # images that were left out as private; they are counted, and not named
    note: str = ""

    def __str__(self) -> str:
        images = f"{self.images:,} image{'s' * (self.images != 1)} to " if self.images else ""
        left_out = f"; {len(self.left_out):,} left out" if self.left_out else ""
        private = (
            f"; {self.private:,} private image{'s' * (self.private != 1)} left out" if self.private else ""
        )
        return f"Exported {images}{self.path}{private}{left_out}{self.note and f'; {self.note}'}"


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
    val_fraction: float = 0.0,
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
    `links` makes symbolic links in place of copies. `val_fraction` of each class goes to a validation
    split, with near-duplicates kept together, or whole subfolders if `keep_subfolders` is set.
    With the `level` "group", each class that is in a group is written as that group.
    A format that shows or copies images leaves out the private ones, and the result counts them.
    `embed` first reads the images that the export needs predictions for, which would else be pending.
    `format_options` are those that only some formats take.
    """
    target = absolute(path)
    if not format and target.suffix.lower() == ".json" and project.pipeline.store.state.objects:
        format = "coco"
    format = format_for(target, format)
    spec = FORMATS[format]
    if spec.include is None and (include or min_confidence is not None):
        raise FewshotError(f"The {format} format holds no images, so there are none to choose.")
    include = include or ("predicted" if min_confidence is not None else spec.include or "confirmed")
    own = _own_options(format, format_options)
    options = Options(include, min_confidence, links, val_fraction, keep_subfolders, own, level)
    _check_options(format, options)
    if level == "group" and not project.parents:
        raise FewshotError("No class is in a group, so there is no group level. Group some classes first.")
    if spec.one_label_only and project.multi_label:
        raise FewshotError(
            f"The {format} format has one label an image, and this project several. Use huggingface or csv."
        )
    if spec.whole_images_only and project.pipeline.store.state.objects:
        raise FewshotError(
            f"The {format} format labels whole images, and this project objects. Use csv or coco."
        )
    public = spec.leaves_out_private
    predicts = spec.include is None or include in ("predicted", "all")
    if public and (project.multi_label or project.pipeline.store.state.objects):
        # A labelled image may also be predicted to show a private class.
        predicts |= any(each.is_private for each in project.pipeline.images.classes)
    needs_embeddings = (embed and predicts) or (val_fraction and not keep_subfolders)  # for near-duplicates
    try:
        with spec.stage(Path(os.path.realpath(target)), project.folder, overwrite) as staged:
            if needs_embeddings and project.folder.is_dir():
                project.embed(report)
            else:
                project.pipeline.refresh(report)
            selection = Selection(project, options, report, labelled=spec.labelled_only, public=public)
            if selection.private and not len(selection.rows):
                raise FewshotError(
                    f"{target}: nothing to export, since all of the chosen images are private."
                )
            if spec.labelled_only and not len(selection.rows):
                raise FewshotError(f"{target}: no labels to export. Confirm some, or include predictions.")
            if staged.replaces:
                missing = selection.snapshot.predictions.status[selection.rows] == Status.MISSING
                _require_images(selection, int(missing.sum()), target)
            spec.write(selection, staged)
            _check_left_out(selection, target, replaces_copies=staged.replaces and public)
    except OSError as error:
        if is_open_elsewhere(error):
            raise explained(error) from error
        raise FewshotError(f"{target}: {error.strerror or error}. Export somewhere else.") from error
    images = selection.count - len(selection.left_out) if spec.include else 0
    return Exported(target, images, tuple(selection.left_out), selection.private, selection.note)


def format_for(target: Path, format: str | None) -> str:
    """Return the format to write to `target`, and refuse one that its name contradicts."""
    if format is not None and format not in FORMATS:
        raise FewshotError(f"{format}: no such format. Choose one of {', '.join(FORMATS)}.")
    suffix = target.suffix.lower()
    usual = [name for name, each in FORMATS.items() if suffix and suffix == each.suffix]
    fitting = usual + [name for name, each in FORMATS.items() if suffix in each.other_suffixes]
    names_a_format = fitting or suffix in _FOREIGN_SUFFIXES or is_image_name(target.name)
    format = format or next(iter(fitting), "csv")
    spec = FORMATS[format]
    if names_a_format and format not in fitting and not (spec.merges and target.is_dir()):
        rename = f"End the name in {spec.suffix}" if spec.suffix else "Name a folder"
        instead = f", or choose the format {' or '.join(fitting)}" if fitting else ""
        raise FewshotError(f"{target}: the {format} format is not a {suffix} file. {rename}{instead}.")
    return format


def _require_images(selection: Selection, absent: int, target: Path) -> None:
    """Refuse to replace an earlier export when half of the images or more are gone."""
    statuses, total = selection.snapshot.predictions.status, selection.count
    if (absent and 2 * absent >= total) or (statuses == Status.MISSING).all():
        which = f"{absent:,} of {total:,} images" if absent else "the images"
        raise FewshotError(
            f"{target}: left as it is, because {which} in {selection.snapshot.folder} are gone or changed. "
            "Connect their drive or relink the project, or export under a new name."
        )


def _check_left_out(selection: Selection, target: Path, *, replaces_copies: bool) -> None:
    if replaces_copies:  # a table leaves out frames for other reasons than that they are gone
        _require_images(selection, len(selection.left_out), target)
    if selection.left_out and len(selection.left_out) == selection.count:
        first = selection.left_out[0]
        raise FewshotError(
            f"{target}: no image could be exported. The first is {first.path}: {first.reason}."
        )


def _own_options(format: str, given: dict[str, object]) -> dict[str, object]:
    """Return the values of a format's own options, and refuse those of other formats."""
    own = {option.name: option for option in FORMATS[format].options}
    for name, value in given.items():
        if name not in OPTIONS:
            raise CallError(f"export: got an unexpected keyword argument {name!r}.")
        if value is not None and name not in own:
            takers = [other for other, each in FORMATS.items() if name in {o.name for o in each.options}]
            raise FewshotError(f"The {format} format has no option {name}. It is for {', '.join(takers)}.")
    return {name: own[name].checked(value) for name, value in given.items() if value is not None}


def _check_options(format: str, options: Options) -> None:
    """Refuse an option that is out of range, or would have no effect."""
    spec, (include, min_confidence, links, val_fraction, keep_subfolders, _, level) = FORMATS[format], options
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
    if not 0 <= val_fraction < 1:
        raise FewshotError(f"The validation fraction must be at least 0 and below 1, not {val_fraction}.")
    if links and not spec.copies:
        raise FewshotError(f"The {format} format copies no images, so it cannot link to them.")
    if val_fraction and not spec.splits:
        raise FewshotError(f"The {format} format has no validation split.")
    if keep_subfolders and not val_fraction:
        raise FewshotError("Keeping subfolders together applies to a split. Give a validation fraction too.")

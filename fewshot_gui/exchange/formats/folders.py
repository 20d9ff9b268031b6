"""A folder per class, alone or under `train` and `val`, as torchvision and Ultralytics read them."""

from collections.abc import Collection, Sequence
from pathlib import Path

from fewshot_gui.errors import FewshotError
from fewshot_gui.exchange.copying import ImageCopier
from fewshot_gui.exchange.format import Format
from fewshot_gui.exchange.formats.sorting import class_folder_names
from fewshot_gui.exchange.manifest import Manifest
from fewshot_gui.exchange.reading.annotations import (
    PREVIEW_ROWS,
    AmbiguousSource,
    Annotation,
    LabelSet,
    status_of,
)
from fewshot_gui.exchange.reading.source import Source
from fewshot_gui.exchange.selection import Selection
from fewshot_gui.exchange.splitting import validation_rows
from fewshot_gui.exchange.staging import Staged
from fewshot_gui.images import scan
from fewshot_gui.images.class_levels import Folders, class_levels, is_split_name
from fewshot_gui.items import is_guess
from fewshot_gui.items.imported import Layout, Preview
from fewshot_gui.items.paths import split_frame_path
from fewshot_gui.locations import folder_name


def write(selection: Selection, staged: Staged) -> None:
    held_out = validation_rows(selection)
    folders, unsure = class_folder_names(selection.classes)
    copier = ImageCopier(selection, staged)
    for image in selection:
        if not image.label:  # beside the splits, where no loader takes it for a class
            folder = staged.path / unsure
            staged.manifest.unsure = unsure
        elif held_out:
            folder = staged.path / ("val" if image.row in held_out else "train") / folders[image.label]
        else:
            folder = staged.path / folders[image.label]
        copier.copy(image, folder)
    if staged.manifest.unsure:
        selection.add_note(f"those without a label are in the folder {unsure}")
    staged.manifest.classes = {folder: name for name, folder in folders.items()}


def detect(source: Source) -> bool:
    return source.is_folder


def read(source: Source) -> LabelSet:
    """Return the labels that the names of folders give to the images in them."""
    root, manifest, layout = source.path, source.manifest, source.layout
    if layout.path_column or layout.label_columns:
        raise FewshotError(
            f"{root}: holds no table or keywords, so it has no columns. Give the table's file."
        )
    paths = list(dict.fromkeys(split_frame_path(path)[0] for path in source.images))  # a clip as a whole
    tree = set(map(folders_of, paths))
    if manifest.classes and layout.class_level is None:  # a class of ours may be called "train"
        level = int(all(len(folders) > 1 and is_split_name(folders[0]) for folders in tree if folders))
    else:
        level = _class_level(root, tree, layout.class_level, source.classes)
    present = {folders[level] for folders in tree if len(folders) > level}
    gone = {name for folder, name in manifest.classes.items() if folder not in present}
    annotations = []
    for path in paths:
        *folders, name = path.split("/")
        if len(folders) <= level or folders[level] == manifest.unsure:
            continue
        key = "/".join([*folders[level + 1 :], name])
        key = key if key in manifest.labels else name
        label = manifest.classes.get(folders[level], folders[level])
        # An exported guess stays one, unless a person has moved it to another class.
        exported = dict(manifest.labels.get(key, ()))
        renamed = gone.intersection(exported) if folders[level] not in manifest.classes else None
        if renamed:  # renaming a class's folder checks none of its files
            exported[label] = exported[min(renamed)]
        status = status_of(exported.get(label) if key in manifest.labels else manifest.unlisted)
        image = source.copy_of(root / path, path, key)
        annotations.append(Annotation(image, label, status))
        if label in exported:
            visits = manifest.visits.get(key, {}).items()
            annotations += [Annotation(image, name, visit=visit) for name, visit in visits]
    used = {annotation.label for annotation in annotations}
    return LabelSet(annotations, [name for name in manifest.classes.values() if name in used])


def class_folders_in(
    roots: Sequence[Path], layout: Layout, classes: Collection[str]
) -> list[tuple[str, Path]]:
    """Return each class and its folder, for folders that are classes themselves or that hold them."""
    trees = {}
    for root in roots:
        trees[root] = {(root.name, *folders_of(path)) for path in scan(root).paths}
        if not trees[root]:
            raise FewshotError(f"{root} holds no images, so it gives no examples.")
    tree = set().union(*trees.values())
    if layout.class_level is None and len(roots) == 1 and not any(folders[1:] for folders in tree):
        return [(roots[0].name, roots[0])]
    level = _class_level(roots[0], tree, layout.class_level, classes)
    found = {}
    for root in roots:
        manifest = Manifest.read(root)
        if any(is_guess(status) for labels in manifest.labels.values() for _, status in labels):
            raise FewshotError(
                f"{root} holds the model's guesses, which are no examples. File > Import Labels takes only "
                "what a person has labelled or moved. Or drop a folder that you have checked on its bin."
            )
        for folders in sorted(trees[root]):
            folder = root.joinpath(*folders[1 : level + 1])
            if len(folders) > level and folder.name != manifest.unsure:
                found[folder] = manifest.classes.get(folder.name, folder_name(folder))
    return [(name, folder) for folder, name in found.items()]


def folders_of(path: str) -> Folders:
    return tuple(path.split("/")[:-1])


def class_level_choices(source: Source) -> dict[str, Layout]:
    """Return the ways to read a folder as class folders, by their titles. One folder alone is no class."""
    tree = set(map(folders_of, source.images))
    levels = [level for level in class_levels(tree, source.classes) if len(_names_at(tree, level)) > 1]
    return {f"Folders at {_level_title(tree, level)}": Layout(class_level=level + 1) for level in levels}


def _names_at(tree: Collection[Folders], level: int) -> list[str]:
    return sorted({folders[level] for folders in tree if len(folders) > level})


def _level_title(tree: Collection[Folders], level: int) -> str:
    names = _names_at(tree, level)
    more = ", ..." if len(names) > 3 else ""
    return f"level {level + 1} ({', '.join(map(repr, names[:3]))}{more})"


def _class_level(root: Path, tree: set[Folders], chosen: int | None, classes: Collection[str]) -> int:
    """Return the level, from 0, whose folders are the classes. `chosen` is the user's, from 1."""
    depth = max(map(len, tree), default=0)
    if not depth:
        raise FewshotError(f"{root}: no class folders with images. Put each class's examples in a subfolder.")
    if chosen is not None:
        if not 1 <= chosen <= depth:
            raise FewshotError(f"{root}: has no folders at level {chosen}. Give a level from 1 to {depth}.")
        return chosen - 1
    levels = class_levels(tree, classes)
    if not levels:
        raise FewshotError(
            f"{root}: its folders are splits such as train and test, with no class folders in them. "
            "Import the table that gives their labels, or give --class-level 1 if they are the classes."
        )
    if len(levels) == 1:
        return levels[0]
    choices = {_level_title(tree, level): Layout(class_level=level + 1) for level in levels}
    header = [f"Level {level + 1}" for level in range(depth)]
    rows = [[*folders, *[""] * (depth - len(folders))] for folders in sorted(tree)[:PREVIEW_ROWS]]
    raise AmbiguousSource(
        f"{root}: the classes could be the folders at {' or '.join(choices)}. "
        "Give --class-level (in Python, class_level=).",
        Preview("Which folders are the classes?", header, rows, choices),
    )


FORMAT = Format(
    "Class folders",
    "A training set with a folder per class, for torchvision or Ultralytics",
    write,
    labelled_only=True,
    one_label_only=True,
    copies=True,
    splits=True,
    detect=detect,
    read=read,
    is_fallback=True,
)

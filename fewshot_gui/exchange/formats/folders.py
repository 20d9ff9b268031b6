"""A folder per class, alone or under `train` and `val`, as torchvision and Ultralytics read them."""

from collections.abc import Collection, Sequence
from pathlib import Path

from fewshot_gui.errors import FewshotError
from fewshot_gui.exchange.annotations import (
    PREVIEW_ROWS,
    AmbiguousSource,
    Annotation,
    LabelSet,
    Layout,
    Preview,
    ReadOptions,
)
from fewshot_gui.exchange.copying import ImageCopier
from fewshot_gui.exchange.format import Format
from fewshot_gui.exchange.formats.sorting import class_folder_names
from fewshot_gui.exchange.manifest import Manifest
from fewshot_gui.exchange.selection import Selection
from fewshot_gui.exchange.splitting import validation_rows
from fewshot_gui.exchange.staging import Staged
from fewshot_gui.images import scan
from fewshot_gui.images.class_levels import Folders, class_levels, is_split_name
from fewshot_gui.locations import folder_name


def write(selection: Selection, staged: Staged) -> None:
    held_out = validation_rows(selection)
    folders, unsure = class_folder_names(selection.classes)
    copier = ImageCopier(selection)
    for image in selection:
        if not image.label:  # beside the splits, where no loader takes it for a class
            folder = staged.path / unsure
            copier.manifest.unsure = unsure
        elif held_out:
            folder = staged.path / ("val" if image.row in held_out else "train") / folders[image.label]
        else:
            folder = staged.path / folders[image.label]
        copier.copy(image, folder)
    if copier.manifest.unsure:
        selection.add_note(f"those without a label are in the folder {unsure}")
    copier.manifest.classes = {folder: name for name, folder in folders.items()}
    copier.manifest.write(staged.path)


def read(root: Path, paths: Sequence[str], options: ReadOptions) -> LabelSet:
    """Return the labels that folder names give to the images at `paths` under `root`."""
    manifest, folders = Manifest.read(root), [folders_of(path) for path in paths]
    if manifest.classes and options.layout.class_level is None:  # a class of ours may be called "train"
        level = int(all(len(each) > 1 and is_split_name(each[0]) for each in folders if each))
    else:
        level = _class_level(str(root), set(folders), options)
    annotations = [
        Annotation(
            path,
            manifest.classes.get(each[level], each[level]),
            file=root / path,
            original=manifest.converted.get(path.rpartition("/")[2]),
        )
        for path, each in zip(paths, folders, strict=True)
        if len(each) > level
    ]
    used = {each.label for each in annotations}
    return LabelSet(annotations, [name for name in manifest.classes.values() if name in used])


def class_folders_in(roots: Sequence[Path], options: ReadOptions) -> list[tuple[str, Path]]:
    """Return each class and its folder, for folders that are classes themselves or that hold them."""
    trees = {root: {(root.name, *folders_of(path)) for path in scan(root).paths} for root in roots}
    if empty := [root for root, tree in trees.items() if not tree]:
        raise FewshotError(f"{empty[0]} holds no images, so it gives no examples.")
    tree = set().union(*trees.values())
    if options.layout.class_level is None and not any(folders[1:] for folders in tree) and len(roots) == 1:
        return [(roots[0].name, roots[0])]
    level = _class_level(str(roots[0]), tree, options)
    found = {
        root.joinpath(*folders[1 : level + 1]): root
        for root in roots
        for folders in sorted(trees[root])
        if len(folders) > level
    }
    names = {root: Manifest.read(root).classes for root in roots}
    return [(names[root].get(folder.name, folder_name(folder)), folder) for folder, root in found.items()]


def folders_of(path: str) -> Folders:
    return tuple(path.split("/")[:-1])


def level_choices(tree: Collection[Folders], levels: Collection[int]) -> dict[str, Layout]:
    """Return a layout for each level, titled with some of its folders."""
    choices = {}
    for level in levels:
        names = sorted({folders[level] for folders in tree if len(folders) > level})
        title = f"level {level + 1} ({', '.join(map(repr, names[:3]))}{', ...' * (len(names) > 3)})"
        choices[title] = Layout(class_level=level + 1)
    return choices


def _class_level(source: str, tree: set[Folders], options: ReadOptions) -> int:
    """Return the level, from 0, whose folders are the classes."""
    if not (depth := max(map(len, tree), default=0)):
        raise FewshotError(
            f"{source}: no class folders with images. Put each class's examples in a subfolder."
        )
    if (chosen := options.layout.class_level) is not None:
        if not 1 <= chosen <= depth:
            raise FewshotError(f"{source}: has no folders at level {chosen}. Give a level from 1 to {depth}.")
        return chosen - 1
    if not (levels := class_levels(tree, options.classes)):
        raise FewshotError(
            f"{source}: its folders are splits such as train and test, with no class folders in them. "
            "Import the table that gives their labels, or give --class-level 1 if they are the classes."
        )
    if len(levels) == 1:
        return levels[0]
    choices = level_choices(tree, levels)
    rows = [[*folders, *[""] * (depth - len(folders))] for folders in sorted(tree)[:PREVIEW_ROWS]]
    raise AmbiguousSource(
        f"{source}: the classes could be the folders at {' or '.join(choices)}. "
        "Give --class-level (in Python, class_level=).",
        Preview("Which folders are the classes?", [f"Level {n + 1}" for n in range(depth)], rows, choices),
    )


FORMAT = Format(
    "Class folders",
    "A training set with a folder per class, for torchvision or Ultralytics",
    write,
    labelled_only=True,
    one_label_only=True,
    copies=True,
    splits=True,
)

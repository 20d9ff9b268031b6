"""`Project`'s methods for classes and tags. Those that rename, merge and delete take either."""

from collections.abc import Iterable, Mapping

from fewshot_gui.arguments import check_arguments
from fewshot_gui.errors import FewshotError
from fewshot_gui.items import OUTSIDE, counted
from fewshot_gui.items.classes import clean_colour, clean_description, clean_key, clean_name, in_order
from fewshot_gui.project.base import ProjectBase
from fewshot_gui.project.targets import Sources, Targets


class ClassMethods(ProjectBase):
    @property
    def classes(self) -> list[str]:
        """The class names, in the order in which the window and the exports list them."""
        return [class_.name for class_ in self._state.ordered_classes()]

    @property
    def parents(self) -> dict[str, str]:
        """The group of each class that is in one."""
        classes = self._state.ordered_classes()
        return {class_.name: class_.parent for class_ in classes if class_.parent}

    @check_arguments
    def add_class(self, name: str) -> None:
        with self._edit(f"Add class {clean_name(name)}") as edit:
            edit.ensure_class(edit.unused_name(name))

    @check_arguments
    def describe(self, name: str, text: str) -> None:
        """Give a class, new or old, words for the model `siglip` to read in place of its name."""
        with self._edit(f"Describe {clean_name(name)}") as edit:
            described = edit.ensure_class(name)
            edit.change_class(described._replace(description=clean_description(text)))

    @check_arguments
    def rename_class(self, name: str, new_name: str) -> None:
        with self._edit(f"Rename {clean_name(name)}") as edit:
            renamed = edit.class_or_tag(name)
            if clean_name(new_name) != renamed.name:
                edit.change_class(renamed._replace(name=edit.unused_name(new_name)))

    @check_arguments
    def recolour_class(self, name: str, colour: str) -> None:
        """Give a class a colour, written as "#rrggbb"."""
        with self._edit(f"Recolour {clean_name(name)}") as edit:
            recoloured = edit.class_or_tag(name)
            edit.change_class(recoloured._replace(colour=clean_colour(colour)))

    @check_arguments
    def merge_classes(self, source: str, target: str) -> None:
        """Give the labels of `source` to `target`, and delete `source`.

        The result is private if either was.
        """
        with self._edit(f"Merge {clean_name(source)} into {clean_name(target)}") as edit:
            merged, heir = edit.class_or_tag(source), edit.class_or_tag(target)
            if merged == heir:
                raise FewshotError(f"Cannot merge {source!r} into itself.")
            if merged.is_tag != heir.is_tag:
                raise FewshotError(f"Cannot merge {source!r} into {target!r}: one is a class, and one a tag.")
            edit.remove_class(merged, heir)
            edit.change_class(heir._replace(is_private=heir.is_private or merged.is_private))

    @check_arguments
    def delete_class(self, name: str) -> None:
        """Delete a class and its labels."""
        with self._edit() as edit:
            deleted = edit.class_or_tag(name)
            edit.remove_class(deleted)
            edit.title = f"Delete {'tag' if deleted.is_tag else 'class'} {clean_name(name)}"

    @check_arguments
    def group_classes(self, names: str | Iterable[str], parent: str | None) -> None:
        """Put classes in a group, or with None in none. Labels stay, and so does what the model predicts."""
        title = "Ungroup classes" if parent is None else f"Group as {clean_name(parent)}"
        names = [names] if isinstance(names, str) else names
        self.arrange_classes(title, parents=dict.fromkeys(names, parent))

    @check_arguments
    def reorder_classes(self, names: str | Iterable[str]) -> None:
        """Put these classes first, in this order. A group stays together, at the place of its first class."""
        self.arrange_classes("Reorder classes", [names] if isinstance(names, str) else names)

    @check_arguments
    def arrange_classes(
        self, title: str, first: Iterable[str] = (), parents: Mapping[str, str | None] | None = None
    ) -> None:
        """Put some classes first and give some a group, or with None none, as one step with this title."""
        with self._edit(title) as edit:
            before = edit.state.ordered_classes()
            groups = {class_.id: class_.parent for class_ in before}
            for name, parent in (parents or {}).items():
                groups[edit.existing_class(name).id] = None if parent is None else clean_name(parent)
            wanted = dict.fromkeys([*map(edit.existing_class, first), *before])
            after = in_order(
                class_._replace(position=position, parent=groups[class_.id])
                for position, class_ in enumerate(wanted)
            )
            if [(new.id, new.parent) for new in after] != [(old.id, old.parent) for old in before]:
                for position, class_ in enumerate(after):
                    edit.change_class(class_._replace(position=position))

    @check_arguments
    def set_key(self, name: str, key: str | None) -> None:
        """Pick the key of a class or a tag in the window: 1 to 9, or a letter. None takes the choice back."""
        with self._edit(f"Set the key of {clean_name(name)}") as edit:
            keyed, key = edit.class_or_tag(name), None if key is None else clean_key(key)
            for other in (edit.state.classes | edit.state.tags).values():
                if key and other.key == key and other != keyed:
                    raise FewshotError(
                        f"{key} is the key of {other.name!r}. Pick another, or change that first."
                    )
            edit.change_class(keyed._replace(key=key))

    @check_arguments
    def set_private(self, name: str, private: bool = True) -> None:
        """Keep the images of a class or a tag, predicted ones too, out of reports and exported copies."""
        with self._edit(f"Make {clean_name(name)} {'private' if private else 'public'}") as edit:
            marked = edit.class_or_tag(name)
            edit.change_class(marked._replace(is_private=private))

    @property
    def tags(self) -> dict[str, list[str]]:
        """The paths that carry each tag."""
        self._locate()
        return {tag.name: self._paths(tag.rows.tolist()) for tag in self.pipeline.images.tags}

    @check_arguments
    def tag(self, paths: Sources, name: str) -> None:
        """Give images a tag, such as "blurred", which is created if need be.

        An image keeps its tags whatever its class. The model neither learns from a tag nor predicts it.
        """
        paths = self._listed(paths)
        with self._edit() as edit:
            tag, named = edit.ensure_tag(name), Targets(edit.state, self._items).images(paths)
            for target in named:
                if target.path.startswith(OUTSIDE):
                    file = target.path.rpartition("/")[2]
                    raise FewshotError(f"{file} is not in {self.folder}. Only the folder's images take tags.")
                edit.tag(edit.item(*target), tag)
            edit.title = f"Tag {counted(len(named), 'image')} as {tag.name}"

    @check_arguments
    def untag(self, paths: Sources, name: str) -> None:
        """Take a tag off images. `delete_class` removes the tag itself."""
        paths = self._listed(paths)
        with self._edit() as edit:
            tag, named = edit.existing_tag(name), Targets(edit.state, self._items).images(paths)
            for target in named:
                image = edit.find(target.path, target.digest)
                if image:
                    edit.untag(image.id, tag)
            edit.title = f"Take {tag.name} off {counted(len(named), 'image')}"

    @check_arguments
    def toggle_tag(self, paths: Sources, name: str) -> bool:
        """Tag images, or take the tag off if all of them have it. Return whether they have it now."""
        self.pipeline.sync()
        before = self.pipeline.images.tags
        self.tag(paths, name)
        if self.pipeline.images.tags is not before:
            return True
        self.untag(paths, name)
        return False

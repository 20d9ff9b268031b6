"""`Project`'s methods for classes."""

from fewshot_gui.arguments import check_arguments
from fewshot_gui.errors import FewshotError
from fewshot_gui.items.classes import clean_colour, clean_description, clean_name
from fewshot_gui.project.api.base import ProjectBase


class ClassMethods(ProjectBase):
    @property
    def classes(self) -> list[str]:
        """The class names, in the order of their keys."""
        self.pipeline.sync()
        return [each.name for each in self.pipeline.store.state.ordered_classes()]

    @check_arguments
    def add_class(self, name: str) -> None:
        with self.pipeline.edit(f"Add class {clean_name(name)}") as edit:
            edit.ensure_class(edit.unused_name(name))

    @check_arguments
    def describe(self, name: str, text: str) -> None:
        """Give a class, new or old, words for the model `siglip` to read in place of its name."""
        with self.pipeline.edit(f"Describe {clean_name(name)}") as edit:
            described = edit.ensure_class(name)
            stored = edit.state.classes.get(described.id)
            edit.change(stored, described._replace(description=clean_description(text)))

    @check_arguments
    def rename_class(self, name: str, new_name: str) -> None:
        with self.pipeline.edit(f"Rename {clean_name(name)}") as edit:
            renamed = edit.existing_class(name)
            if clean_name(new_name) != renamed.name:
                edit.change(renamed, renamed._replace(name=edit.unused_name(new_name)))

    @check_arguments
    def recolour_class(self, name: str, colour: str) -> None:
        """Give a class a colour, written as "#rrggbb"."""
        with self.pipeline.edit(f"Recolour {clean_name(name)}") as edit:
            recoloured = edit.existing_class(name)
            edit.change(recoloured, recoloured._replace(colour=clean_colour(colour)))

    @check_arguments
    def merge_classes(self, source: str, target: str) -> None:
        """Give the labels of `source` to `target`, and delete `source`."""
        with self.pipeline.edit(f"Merge {clean_name(source)} into {clean_name(target)}") as edit:
            merged, heir = edit.existing_class(source), edit.existing_class(target)
            if merged == heir:
                raise FewshotError(f"Cannot merge {source!r} into itself.")
            edit.remove_class(merged, heir)

    @check_arguments
    def delete_class(self, name: str) -> None:
        """Delete a class and its labels."""
        with self.pipeline.edit(f"Delete class {clean_name(name)}") as edit:
            edit.remove_class(edit.existing_class(name))

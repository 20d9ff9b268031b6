"""`Project`'s methods for tags."""

from fewshot_gui.arguments import check_arguments
from fewshot_gui.errors import FewshotError
from fewshot_gui.items import OUTSIDE
from fewshot_gui.project.base import ProjectBase
from fewshot_gui.project.targets import Sources, Targets, count_images


class TagMethods(ProjectBase):
    @property
    def tags(self) -> dict[str, list[str]]:
        """The paths that carry each tag."""
        self.pipeline.sync()
        if not self.pipeline.watcher:
            self.pipeline.images.locate()
        return {each.name: self._paths(each.rows.tolist()) for each in self.pipeline.images.tags}

    @check_arguments
    def tag(self, paths: Sources, name: str) -> None:
        """Give images a tag, such as "blurred", which is created if need be.

        An image keeps its tags whatever its class. The model neither learns from a tag nor predicts it.
        """
        paths = self._listed(paths)
        with self.pipeline.edit() as edit:
            tag, named = edit.ensure_tag(name), Targets(edit.state, self._catalog).images(paths)
            for target in named:
                if target.path.startswith(OUTSIDE):
                    file = target.path.rpartition("/")[2]
                    raise FewshotError(f"{file} is not in {self.folder}. Only the folder's images take tags.")
                edit.tag(edit.image(*target), tag)
            edit.title = f"Tag {count_images(len(named))} as {tag.name}"

    @check_arguments
    def untag(self, paths: Sources, name: str) -> None:
        """Take a tag off images. `delete_class` removes the tag itself."""
        paths = self._listed(paths)
        with self.pipeline.edit() as edit:
            tag, named = edit.existing_tag(name), Targets(edit.state, self._catalog).images(paths)
            for target in named:
                if image := edit.find(target.path, target.digest):
                    edit.untag(image.id, tag)
            edit.title = f"Take {tag.name} off {count_images(len(named))}"

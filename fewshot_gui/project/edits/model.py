"""`Project`'s methods for choosing and running the model."""

import math
import os
from collections.abc import Sequence
from typing import Literal

from fewshot_gui.arguments import check_arguments
from fewshot_gui.backbones import Framing, load_model
from fewshot_gui.backbones.download import WEIGHTS_FILE
from fewshot_gui.errors import FewshotError
from fewshot_gui.images import measure_intensity
from fewshot_gui.items.classes import clean_name
from fewshot_gui.items.framing import check_size, for_several_labels
from fewshot_gui.items.predictions import Prediction
from fewshot_gui.items.trials import Adaptation
from fewshot_gui.methods import method_card
from fewshot_gui.progress import Report, ignore
from fewshot_gui.project.base import AnyPath, ProjectBase
from fewshot_gui.project.choice import changed_weights, with_weights
from fewshot_gui.project.edits.adapting import AdaptationRun
from fewshot_gui.project.targets import require_row
from fewshot_gui.storage.settings import DEFAULT_FALSE_ALARMS

_MOST_FALSE_ALARMS = 0.5


class ModelMethods(ProjectBase):
    @check_arguments
    def embed(self, progress: Report = ignore) -> None:
        """Embed the images that the cache does not hold, and wait for it.

        `progress` is called with an object that has `task`, `done` and `total`.
        """
        self.pipeline.embed(progress)

    def predictions(self) -> Sequence[Prediction]:
        """Return one per image, in order of path, computed on demand. Later edits do not change them."""
        return self.drain()

    @check_arguments
    def prediction(self, path: AnyPath) -> Prediction:
        return self.predictions()[require_row(self._items, os.fspath(path))]

    @check_arguments
    def frame(
        self,
        *,
        region: Sequence[float] | None = None,
        tiles: int | Sequence[int] | None = None,
        channels: int | Sequence[int] | None = None,
        intensity: Sequence[float] | Literal["folder", "each"] | None = None,
    ) -> None:
        """Set what the model sees, then call `embed`. An argument that is left out returns to its default.

        `region` is a box, as for `label`. `tiles` is their number along each side, or (columns, rows).
        `channels` is up to three, counted from 1. `intensity` is the stored values that become black and
        white in every image, or "folder" to measure them. With "each", deep images no longer share the
        ranges that were measured when the project began.
        """
        shared = self.pipeline.store.state.framing.display.shared
        if isinstance(intensity, str) and intensity == "each":
            intensity = shared = None
        elif isinstance(intensity, str):
            self.pipeline.images.read_clips()
            intensity = measure_intensity(self.folder, self._items.files.scan.paths, channels)
        framing = Framing.of(region, tiles, channels, intensity, shared)
        with self._edit("Change what the model sees") as edit:
            if not self.pipeline.kind.can_be_framed and framing != Framing(display=framing.display):
                raise FewshotError(
                    "A project of objects sees each object's box, so it takes no region or tiles."
                )
            check_size(framing, len(self._items))
            if framing.tiled != edit.state.framing.tiled and not edit.multi_label:
                edit.settings.unknown_above = None
            edit.settings.framing = framing

    def allow_several_labels(self) -> None:
        """Make each class a question of its own: yes, no or not asked. Every label becomes a yes.

        A project without tiles gets two by two, so call `embed` next.
        """
        with self._edit("Allow several labels") as edit:
            if not edit.multi_label:
                edit.allow_several_labels()
                edit.settings.unknown_above = None  # distances are on another scale now
                if self.pipeline.kind.can_be_framed:
                    edit.settings.framing = for_several_labels(edit.state.framing, len(self._items))

    @check_arguments
    def use(self, model: AnyPath | None = None, method: str | None = None) -> None:
        """Switch model or method, keeping every label. Call `embed` after switching model.

        A new model brings its own method, unless one is named, or was chosen before and suits it.
        Naming the present model folder again accepts weights that have changed in it.
        """
        new = load_model(os.fspath(model)) if model else None
        if new and self.pipeline.reading_behind:
            self.pipeline.reading_behind.try_again()
        if new and new.megabytes_to_ask_for:
            self.pipeline.may_download = True
            if self.pipeline.model_problem:
                self.pipeline.restart()
        with self._edit("Switch model" if model else "Switch method") as edit:
            if new and new.name != edit.state.settings.model:
                edit.settings.model = new.name
                edit.set_adapters(None)
                present = edit.state.settings.method
                if present == self.pipeline.model.default_method or (new.heads and not new.head(present)):
                    method = method or new.default_method
            if new and WEIGHTS_FILE in changed_weights(edit.state, new):
                edit.set_adapters(None)  # they were trained for the other trunk
            if method:
                method_card(method)
                edit.settings.method = method
        store = self.pipeline.store
        if new and changed_weights(store.state, new):
            with store.changing_settings() as settings:
                settings.model_weights = with_weights(store.state, new)
            self.pipeline.restart()

    @check_arguments
    def adapt(self, progress: Report = ignore) -> Adaptation:
        """Tune the trunk to this folder, and keep that, as one undo step, if held-out examples gain by it.

        It waits for the training, and for the folder to be embedded again. `progress` cancels it by raising.
        """
        adapting = AdaptationRun(self.pipeline)
        found = adapting.conclude(*adapting.run(progress))
        self.embed(progress)
        return found

    def remove_adaptation(self) -> None:
        """Go back to the model as it was before `adapt`, as one undo step. Call `embed` next.

        The window then no longer adapts this project by itself.
        """
        with self._edit("Remove the adaptation") as edit:
            if self.pipeline.choice.adapters:
                edit.settings.adapts_by_itself = False
            edit.set_adapters(None)

    @check_arguments
    def set_normal(self, name: str | None, *, false_alarms: float = DEFAULT_FALSE_ALARMS) -> None:
        """Make a class that of good parts, or with None stop inspecting. A project's first class may be new.

        `novelty` is then how odd the oddest part of an image is. Above 1 the image is unknown, or of a class
        of defects that it fits. About the share `false_alarms` of good parts are above 1.
        """
        if not 0 < false_alarms <= _MOST_FALSE_ALARMS:
            raise FewshotError(
                f"The false alarms are a share above 0 and up to {_MOST_FALSE_ALARMS}, such as 0.05 for 5%. "
                f"They cannot be {false_alarms}."
            )
        with self._edit("Stop inspecting" if name is None else f"Make {clean_name(name)} normal") as edit:
            if name is None:
                edit.settings.normal_class = None
                return
            if not edit.state.can_inspect:
                raise FewshotError("A normal class needs a project of whole images, with one label for each.")
            normal = edit.existing_class(name) if edit.state.classes else edit.ensure_class(name)
            edit.settings.normal_class = normal.id
            edit.settings.false_alarms = float(false_alarms)

    @check_arguments
    def set_unknown_threshold(self, novelty: float | None) -> None:
        """Make images with more novelty than this `unknown`. None restores the default."""
        if novelty is not None and not math.isfinite(novelty):
            raise FewshotError(f"The threshold must be a finite number, not {novelty}.")
        with self._edit("Move the threshold for unknown") as edit:
            edit.settings.unknown_above = novelty

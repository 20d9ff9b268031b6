"""Which model embeds a project's images, how it frames them, and which method sorts them."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple, Self

from fewshot_gui.backbones import DEFAULT_MODEL, Framing, Model, load_model
from fewshot_gui.backbones.download import WEIGHTS_FILE, sha256
from fewshot_gui.errors import FewshotError
from fewshot_gui.methods import method_card
from fewshot_gui.sources.source import ItemSource
from fewshot_gui.sources.table import source_of
from fewshot_gui.storage.state import State
from fewshot_gui.storage.store import Store, optional_write


class ModelChoice(NamedTuple):
    """The settings that decide the embeddings and the method."""

    model: str
    adapters: int | None
    method: str
    framing: Framing
    objects: str | None  # names the found boxes in the cache
    source: type[ItemSource]

    @classmethod
    def of(cls, state: State) -> Self:
        settings = state.settings
        adapters = settings.adapters
        if adapters is None and settings.adapts_by_itself and settings.automatic_adapters:
            model, row = settings.automatic_adapters
            adapters = row if model == settings.model else None
        return cls(
            settings.model,
            adapters,
            settings.method,
            settings.framing,
            settings.objects,
            source_of(state),
        )

    def load(self, store: Store) -> tuple[Model, str | None]:
        """Return the model, and note its weights in the project file.

        If it cannot be used, the labels must still open: return a stand-in, and the reason.
        """
        try:
            method_card(self.method)
            model = load_model(self.model).framed(self.framing)
            require_same_weights(store.state, model)
            model = model if self.adapters is None else model.adapted(store.adapters(self.adapters))
        except FewshotError as error:
            return load_model(DEFAULT_MODEL).framed(self.framing), str(error)
        model = self.source.model_for(model)
        used = model.fingerprint, with_weights(store.state, model)
        if used != (store.state.settings.model_hash, store.state.settings.model_weights):
            with optional_write(), store.changing_settings() as settings:
                settings.model_hash, settings.model_weights = used
        return model, None


def consent_problem(model: Model) -> str:
    """Return the message for a model whose download the user has not agreed to."""
    return (
        f"This project uses the model {model.name}, a download of {model.megabytes_to_ask_for:,} MB. "
        "Choose that model again to fetch it, or choose another."
    )


def with_weights(state: State, model: Model) -> dict[str, Mapping[str, str]]:
    """Return the setting `model_weights`, with a model's weights as they are now."""
    used = {**state.settings.model_weights, model.name: weights_of(model)}
    return {name: hashes for name, hashes in used.items() if hashes}


def weights_of(model: Model) -> dict[str, str]:
    """Return the hash of each weights file in a user's model folder. Shipped models change with releases."""
    if model.folder is None or model.name != str(model.folder):
        return {}
    return {path.name: sha256(path) for path in (model.own_weights, *model.heads.values()) if path}


def changed_weights(state: State, model: Model) -> list[str]:
    """Return the files of a model folder that are not what the project last used. A new head is no change."""
    used = state.settings.model_weights.get(model.name)
    if not used:
        return []
    now = weights_of(model)
    return sorted(name for name in {*used, WEIGHTS_FILE} if used.get(name) != now.get(name))


def require_same_weights(state: State, model: Model) -> None:
    changed = changed_weights(state, model)
    if changed:
        raise FewshotError(
            f"{Path(model.name, changed[0])} has changed since this project used it. "
            "Choose that model again to use its new weights, or restore the file."
        )


def require_whole_images(work: str, framing: Framing, *, exclusive: bool) -> None:
    if framing.tiled or not exclusive:
        raise FewshotError(f"{work} needs a project with one label an image, and no tiles.")

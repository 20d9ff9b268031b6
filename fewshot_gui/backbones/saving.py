"""Writing a model folder."""

import shutil
from dataclasses import dataclass, replace
from pathlib import Path

from fewshot_gui.backbones.card import CARD_FILE, read_card, write_card
from fewshot_gui.backbones.download import WEIGHTS_FILE
from fewshot_gui.backbones.model import Model, load_model
from fewshot_gui.backbones.storage import write_whole
from fewshot_gui.errors import FewshotError


@dataclass(frozen=True)
class Trained:
    """The trained weights, as safetensors."""

    base: Model
    method: str = ""  # or none, if only the trunk was trained
    head: bytes = b""
    trunk: bytes | None = None  # if it was trained
    summary: str = ""


def check_destination(folder: Path, base: Model, method: str, *, new_trunk: bool, overwrite: bool) -> None:
    """Refuse to save a head where it would cost another, or lie beside those of a different trunk."""
    if not (folder / CARD_FILE).is_file():
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise FewshotError(f"{folder} is not a model folder, and not empty. Name a new folder.")
        return
    there = load_model(folder)
    has_other_heads = bool(there.heads.keys() - {method})
    if has_other_heads if new_trunk else there.embedding_key != base.embedding_key:
        raise FewshotError(f"{folder} holds a model with another trunk. Name a new folder.")
    if new_trunk and not overwrite:
        raise FewshotError(
            f"{folder} holds a model. Name a new folder, or add --overwrite to replace all of it."
        )
    if there.head(method) and not overwrite:
        raise FewshotError(f"{folder} already has a {method} head. Name a new folder, or add --overwrite.")


def save_model(
    folder: Path, trained: Trained, training_data: str, command: str, *, as_default: bool = True
) -> Model:
    """Write what was trained, and its card, to a model folder. Other methods' heads there stay."""
    base, method = trained.base, trained.method
    trunks = " and ".join(f"{member.card.trunk} at {member.card.size} px" for member in base.members)
    summary = f"{trunks}, with a {method} head" if method else f"{trunks}, distilled"
    default_method = method if as_default else base.default_method
    card = replace(base.card, summary=trained.summary or summary, default_method=default_method)
    if not base.own_weights or base.is_shipped:
        card = replace(card, commands=())
    else:  # keep the command that distilled the trunk
        card = replace(card, commands=tuple(line for line in card.commands if " --distil " in line))
    credits = [base.card.training_data] if base.own_weights else []  # what the trunk was trained on
    if (folder / CARD_FILE).is_file() and load_model(folder).heads.keys() - {method}:
        card = read_card(folder / CARD_FILE)
        credits = [card.training_data]
    sources = "; ".join([*credits, training_data]).split("; ")
    training_data = "; ".join(dict.fromkeys(filter(None, sources)))
    commands = [earlier for earlier in card.commands if f" --method {method} " not in earlier]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if trained.trunk:
            write_whole(folder / WEIGHTS_FILE, trained.trunk)
        elif not base.own_weights:
            (folder / WEIGHTS_FILE).unlink(missing_ok=True)
        elif base.own_weights.resolve() != (folder / WEIGHTS_FILE).resolve():
            shutil.copyfile(base.own_weights, folder / WEIGHTS_FILE)
        if method:
            write_whole(folder / f"{method}.safetensors", trained.head)
        write_card(
            folder / CARD_FILE, replace(card, training_data=training_data, commands=(*commands, command))
        )
    except OSError as error:
        raise FewshotError(f"{folder}: {error.strerror}. Save the model somewhere else.") from error
    return load_model(folder)

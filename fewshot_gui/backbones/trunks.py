"""The table of trunks. A new one is a file that defines a `TrunkSpec`, and a line here."""

from pkgutil import resolve_name

from fewshot_gui.backbones.trunk_spec import TrunkSpec

_SPECS = (
    "dinov2:DISTILLED",
    "dinov2:SMALL",
    "dinov2:BASE",
    "siglip:FIRST",
    "siglip:SECOND",
    "small_trunks:CONV4_TRUNK",
    "small_trunks:PIXELS_TRUNK",
)
TRUNKS: list[TrunkSpec] = [resolve_name(f"{__package__}.{spec}") for spec in _SPECS]


def find_trunk(name: str) -> TrunkSpec | None:
    """Return the trunk of this name, from the table or else from timm's pretrained models."""
    for trunk in TRUNKS:
        if trunk.name == name:
            return trunk
    from fewshot_gui.backbones import timm_models  # loads torch

    described = timm_models.describe(name)
    return described[1] if described else None

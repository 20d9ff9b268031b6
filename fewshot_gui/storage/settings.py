"""A project's settings as one typed record. The file has a row for each that is not at its default."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, fields
from typing import Annotated, Any, NamedTuple

from pydantic import Field, PlainValidator, TypeAdapter

from fewshot_gui.backbones import Framing
from fewshot_gui.items.camera_traps import DEFAULT_INDEPENDENCE, TrapSettings
from fewshot_gui.items.clock_shifts import ClockShift
from fewshot_gui.items.outline import BorderRule
from fewshot_gui.items.records import FolderLocation
from fewshot_gui.items.sequences import DEFAULT_GAP

DEFAULT_FALSE_ALARMS = 0.05


class SettingRow(NamedTuple):
    key: str
    value: str  # JSON


class StoredTable(NamedTuple):
    """An imported table of metadata, or a detector's results for a camera's frames."""

    number: int
    source: str  # the name of its file
    columns: list[str]
    has_detections: bool = False  # two of its columns are then rows of the table `frame_detections`


class StoredSample(NamedTuple):
    """A random sample, and how far it has been drawn."""

    id: int
    ends: list[int]  # the place in its order at which each draw ends
    last_serial: int  # of the answers that were there before it
    last_adapters: int  # the same, of adapted weights


@dataclass
class ProjectSettings:
    """To add a setting, add a field with a default. A field's name is its key in the file.

    Read them as `state.settings`, and change them by assigning to a field of `edit.settings`.
    """

    model: str
    method: str
    folder: FolderLocation
    model_hash: str | None = None
    model_weights: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # hashes, by model and file
    adapters: int | None = None  # the row of adapted weights that a person asked for
    adapts_by_itself: bool = True  # until a person removes an adaptation
    automatic_adapters: tuple[str, int] | None = None  # a model's name and its row, outside the undo history
    examples_at_last_adapting: int = 0
    validation_adapters: int = 0  # those that were in use when the last validation split was made
    framing: Annotated[Framing, PlainValidator(lambda stored: Framing.of(*stored))] = field(
        default_factory=Framing
    )
    multi_label: bool = False
    unknown_above: float | None = None  # the novelty above which an item is unknown
    normal_class: int | None = None  # the class of good parts, from which odd images are told
    false_alarms: float = DEFAULT_FALSE_ALARMS  # the share of good parts that may be called odd
    accepted_by: tuple[int, ...] = ()  # the audits whose predictions have been accepted
    samples: tuple[StoredSample, ...] = ()
    image_samples: tuple[StoredSample, ...] = ()  # of whole images, in a project of objects
    last_borrowed_answer: int | None = None  # its serial, if the project judges in another project's space
    metadata: tuple[StoredTable, ...] = ()
    features: tuple[str, ...] = ()  # the columns that count beside the images
    pixel_size: Annotated[float, Field(gt=0, allow_inf_nan=False)] | None = None  # micrometres

    source: str | None = None  # the kind of item, if it is not images, objects or frames
    objects: str | None = None  # in a project of objects, the name of its found boxes in the cache
    outlines: bool = False  # whether the model outlines the objects
    border: BorderRule = "all"  # which objects at an image's border are counted

    camera_traps: bool | None = None  # None until the user has chosen
    camera_traps_declined: bool = False
    sequence_gap: float = DEFAULT_GAP  # seconds
    station: str | int | None = None  # a metadata column, or how deep the stations' folders are
    clock_shifts: tuple[ClockShift, ...] = ()
    independence: float = DEFAULT_INDEPENDENCE  # the least minutes between two records
    since_last_sighting: bool = False  # whether those count from any sighting, or from the last record
    empty_class: int | None = None
    study: Mapping[str, Any] = field(default_factory=dict)

    @property
    def traps(self) -> TrapSettings:
        """The settings that group frames, as one record that checks their ranges."""
        return TrapSettings(
            self.sequence_gap, self.station, self.independence, self.since_last_sighting, self.clock_shifts
        )

    @traps.setter
    def traps(self, traps: TrapSettings) -> None:
        self.sequence_gap, self.station, self.clock_shifts = traps.gap, traps.station, traps.shifts
        self.independence, self.since_last_sighting = traps.independence, traps.since_last_sighting


_VALIDATOR = TypeAdapter(ProjectSettings)
_DEFAULTS = ProjectSettings("", "", FolderLocation("", None, {}))


def parse_settings(rows: Iterable[SettingRow]) -> ProjectSettings:
    """Return the settings that the rows hold. Raise ValueError if one is missing or has the wrong type."""
    return _VALIDATOR.validate_python({row.key: json.loads(row.value) for row in rows})


def changed_rows(after: ProjectSettings, before: ProjectSettings = _DEFAULTS) -> dict[str, SettingRow | None]:
    """Return the new row of each setting that differs. A setting that is back at its default has None."""
    rows: dict[str, SettingRow | None] = {}
    for setting in fields(ProjectSettings):
        value = getattr(after, setting.name)
        if value == getattr(before, setting.name):
            continue
        is_default = value == getattr(_DEFAULTS, setting.name)
        text = json.dumps(value, default=_as_json)
        rows[setting.name] = None if is_default else SettingRow(setting.name, text)
    return rows


def _as_json(value: Any) -> object:
    return value.setting() if isinstance(value, Framing) else asdict(value)

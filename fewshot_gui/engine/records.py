"""The plain records, tables and functions of the lower layers that the window uses. None loads torch."""

# mypy: implicit-reexport
# ruff: noqa: F401

from fewshot_gui.backbones import EVERYDAY_MODELS, WORDS_MODEL, Cache, Framing, load_model, siglip
from fewshot_gui.backbones.card import Card
from fewshot_gui.exchange import FORMATS, Exported, Imported
from fewshot_gui.exchange.annotations import Layout, Preview
from fewshot_gui.exchange.colleagues import Disagreement, Merged, Unsettled
from fewshot_gui.exchange.colleagues.merging import Said
from fewshot_gui.exchange.exporting import format_for
from fewshot_gui.exchange.format import Format
from fewshot_gui.exchange.imported import Conflicts, OnConflict
from fewshot_gui.exchange.metadata import ImportedMetadata, tables_beside
from fewshot_gui.exchange.option import Option
from fewshot_gui.exchange.privacy import private_rows
from fewshot_gui.exchange.selection import INCLUDES, LEVELS, chosen_rows
from fewshot_gui.images import AUTOMATIC, Display, LeftOut, decode, measure_intensity, read_file, read_raster
from fewshot_gui.images.crops import Crop, cut
from fewshot_gui.index.listing import Listing, Paths
from fewshot_gui.index.pace import Pace
from fewshot_gui.items import WHOLE, Box, Example, Picture
from fewshot_gui.items.classes import DIGIT_KEYS, KEYS, groups_by_prefix, word_starts
from fewshot_gui.items.column import NO_VALUE, Column, parse_numbers
from fewshot_gui.items.objects import pixel_box
from fewshot_gui.methods import METHODS
from fewshot_gui.methods.table import default_unknown_above
from fewshot_gui.prediction.predictions import (
    NO_CLASS,
    Floats,
    Mark,
    Marks,
    Prediction,
    Predictions,
    Rows,
    Status,
)
from fewshot_gui.project import SUFFIX
from fewshot_gui.project.adapting import Adaptation, Forecast
from fewshot_gui.project.answer_table import ClassSummary
from fewshot_gui.project.auditing import Audit, Plan
from fewshot_gui.project.choice import check_size, for_several_labels
from fewshot_gui.project.labelling import Answered
from fewshot_gui.project.metadata import size_columns
from fewshot_gui.project.object_folder import ImageStatus
from fewshot_gui.project.plots import Chart
from fewshot_gui.project.results import Details, Neighbour
from fewshot_gui.project.sampling import MOST_DRAWN
from fewshot_gui.project.shares import ShareTable, percentage
from fewshot_gui.project.snapshot import Snapshot
from fewshot_gui.project.tag_table import TagSummary
from fewshot_gui.review.agreement import Agreement
from fewshot_gui.review.summaries import Histograms, Matrix
from fewshot_gui.storage.audits import OPEN, PASSED
from fewshot_gui.training.trial import Trial

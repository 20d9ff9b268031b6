"""What fixed cameras give, on plain arrays: stations, sequences, records and days of effort."""

from fewshot_gui.sequences.grouping import DEFAULT_GAP, Sequences
from fewshot_gui.sequences.stations import NO_STATION, Stations

__all__ = ["DEFAULT_GAP", "NO_STATION", "Sequences", "Stations"]

"""The report's plot of activity by hour, in SVG."""

from collections.abc import Iterator
from html import escape

from fewshot_gui.exchange.formats.survey import Survey
from fewshot_gui.exchange.selection import Selection
from fewshot_gui.exchange.text import printable
from fewshot_gui.items import is_guess
from fewshot_gui.sequences.effort import NO_PERIOD

_BAR, _HEIGHT = 12, 64


def activity_section(selection: Selection) -> Iterator[str]:
    """Yield the markup of a chart for each species, or nothing outside a camera-trap project."""
    if not selection.snapshot.sequences:
        return
    frames = Survey(selection)
    hours = frames.sightings.by_hour(frames.settings, len(selection.classes))
    undated = int((frames.period == NO_PERIOD).sum())
    left_out = f" Frames left out for their time or station: {undated:,}." if undated else ""
    guesses = int(is_guess(frames.sightings.marks[frames.records().first]).sum())
    guessed = f" Of these, {guesses:,} are only predicted." if guesses else ""
    yield "<h2>Activity by hour</h2>"
    minutes = frames.settings.independence
    yield f'<p class="muted">Records at least {minutes:g} minutes apart.{guessed}{left_out}</p>'
    colours = {summary.name: int(summary.colour[1:], 16) for summary in selection.snapshot.classes}
    for name, counts in zip(selection.classes, hours.tolist(), strict=True):
        if any(counts):
            yield _chart(escape(printable(name)), f"#{colours.get(name, 0x888888):06x}", counts)


def _chart(name: str, colour: str, counts: list[int]) -> str:
    heights = [_HEIGHT * count / max(counts) for count in counts]
    bars = (
        f'<rect x="{_BAR * hour}" y="{_HEIGHT - height:.1f}" width="{_BAR - 1}" height="{height:.1f}" '
        f'fill="{colour}"><title>{hour}:00, {count}</title></rect>'
        for hour, (count, height) in enumerate(zip(counts, heights, strict=True))
        if count
    )
    ticks = (f'<text x="{_BAR * hour}" y="{_HEIGHT + 14}">{hour}:00</text>' for hour in range(0, 24, 6))
    return (
        '<figure style="display: inline-block; margin: 0 2rem 1.2rem 0">'
        f'<figcaption>{name} <span class="muted">{sum(counts):,} in all</span></figcaption>'
        f'<svg width="{24 * _BAR}" height="{_HEIGHT + 18}" font-size="11" fill="#888" role="img">'
        f'{"".join(bars)}<rect y="{_HEIGHT}" width="{24 * _BAR}" height="1"/>{"".join(ticks)}</svg></figure>'
    )

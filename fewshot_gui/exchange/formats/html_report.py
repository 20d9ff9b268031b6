"""A report to hand to a colleague: one HTML file that loads nothing else and runs no script."""

import base64
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from html import escape

import numpy as np

from fewshot_gui.errors import FewshotError
from fewshot_gui.exchange.format import Format
from fewshot_gui.exchange.formats.activity_chart import activity_section
from fewshot_gui.exchange.formats.shares import BY, share_table
from fewshot_gui.exchange.selection import Selection
from fewshot_gui.exchange.staging import Staged
from fewshot_gui.exchange.text import printable
from fewshot_gui.images import THUMBNAIL_SIDE, decode, thumbnail
from fewshot_gui.locations import folder_name
from fewshot_gui.project.answer_table import ClassSummary
from fewshot_gui.project.edits import auditing
from fewshot_gui.project.queries.shares import ShareTable, percentage
from fewshot_gui.storage.audits import PASSED

_EXAMPLES_SHOWN = 8  # of each class
_LABELLED = ("confirmed", "accepted", "predicted")
_NOT_AUDITED = "No audit covers these labels, so this report makes no claim about how many are right."
_STYLE = """
:root { color-scheme: light dark; --rule: #8884; --muted: light-dark(#666, #aaa) }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 62rem; margin: 2.5rem auto; padding: 0 1.5rem }
h1 { margin-bottom: 0 } h2 { margin-top: 2.2rem } h3 { margin-bottom: .4rem }
h1, h3, td { overflow-wrap: anywhere }
.muted, th, dt { color: var(--muted); font-weight: normal }
.claim { border-left: 3px solid var(--rule); padding: .3rem 1rem }
.wide { overflow-x: auto }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .3rem 0 .3rem 1.6rem; border-bottom: 1px solid var(--rule); text-align: right }
td { white-space: nowrap }
tr > :first-child { padding-left: 0; min-width: 9rem; text-align: left; white-space: normal }
i { display: inline-block; width: .7em; height: .7em; margin-right: .45em; border-radius: 50% }
.bar { width: 16rem } .bar svg { display: block; width: 100%; height: 14px; overflow: visible }
img { width: 112px; height: 112px; margin: 0 6px 0 0; border-radius: 6px; object-fit: contain }
dl { display: grid; grid-template-columns: max-content 1fr; gap: .2rem 1.6rem }
dd { margin: 0; overflow-wrap: anywhere }
"""


def write(selection: Selection, staged: Staged) -> None:
    staged.path.write_text("\n".join(_page(selection)), encoding="utf-8")


def _page(selection: Selection) -> Iterator[str]:
    snapshot, model = selection.snapshot, selection.pipeline.model
    title = _text(folder_name(snapshot.folder))
    yield '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">'
    yield '<meta name="viewport" content="width=device-width, initial-scale=1">'
    yield f"<title>Labels of {title}</title>\n<style>{_STYLE}</style>\n<h1>{title}</h1>"
    classes = _public_classes(selection)
    sizes = f"Images: {len(selection.rows):,} · Classes: {len(classes):,}"
    if selection.private:
        sizes += f" · Private images left out: {selection.private:,}"
    yield f'<p class="muted">{sizes} · {date.today()}</p>'

    yield "<h2>How good the labels are</h2>"
    for statement in [audit.statement for audit in auditing.holding(selection.pipeline)] or [_NOT_AUDITED]:
        yield f'<p class="claim">{_text(statement)}</p>'
    for last in auditing.history(selection.pipeline, last=1):
        if last.outcome != PASSED and last.estimate:
            yield f'<p class="claim">{_text(_unpassed(last))}</p>'
    yield (
        '<p class="muted">A person gave each confirmed label. Accepted labels are predictions that passed an '
        "audit of a random sample. Predicted labels are the model's, and unchecked.</p>"
    )
    yield from _counts(selection)
    yield from _shares(selection)
    yield from activity_section(selection)

    yield "<h2>Examples</h2>"
    for each in classes:
        yield f"<h3>{_named(each)}</h3>\n<div>{''.join(_pictures(selection, each)) or 'None'}</div>"

    facts = {"Model": snapshot.model, "Method": snapshot.method}
    if snapshot.model == model.name:  # else it could not be loaded
        facts |= {"Trunk": f"{model.card.trunk} at {model.card.size} px", "Fingerprint": model.fingerprint}
    yield "<h2>Model</h2>\n<dl>"
    yield from (f"<dt>{name}</dt><dd>{_text(value)}</dd>" for name, value in facts.items())
    yield "</dl>\n</html>\n"


def _public_classes(selection: Selection) -> list[ClassSummary]:
    return [each for each in selection.snapshot.classes if not each.is_private]


def _unpassed(audit: auditing.Audit) -> str:
    which = f"{audit.size:,} predictions" + (f" of {audit.label}" if audit.label else "")
    return (
        f"The last audit has not passed. It checked {audit.right + audit.wrong:,} of {which} from "
        f"{audit.min_confidence:.0%} confidence up, as they were when it began. {audit.estimate}"
    )


def _shares(selection: Selection) -> Iterator[str]:
    """Yield a table of shares with bars: for the whole folder, or for each of its parts."""
    table = share_table(selection, by := selection.option(BY))
    yield f'<h2>Shares</h2>\n<p class="claim">{_text(table.statement)}</p>'
    classes = {each.name: each for each in _public_classes(selection)}
    end = max(np.fmax(table.share, table.high).max(initial=0), 1e-6)
    for group, name in enumerate(table.groups):
        if by:
            yield f"<h3>{_text(by)}: {_text(name or 'no value')}</h3>"
        yield '<div class="wide"><table>\n<tr><th>Class</th><th>Share</th><th>95% interval</th><th></th></tr>'
        for label in np.argsort(-table.share[group], kind="stable").tolist():
            if not (entry := classes.get(table.labels[label])):
                continue
            cells = (
                _named(entry),
                percentage(table.share[group, label]),
                table.interval(group, label) or "none",
            )
            bar = _bar(table, (group, label), end, entry.colour)
            yield f'<tr>{"".join(f"<td>{cell}</td>" for cell in cells)}<td class="bar">{bar}</td></tr>'
        yield "</table></div>"


def _bar(table: ShareTable, cell: tuple[int, int], end: float, colour: str) -> str:
    share, low, high = (100 * each[cell] / end for each in (table.share, table.low, table.high))
    bar = f'<rect width="{share:.1f}%" height="14" fill="#{int(colour[1:], 16):06x}"/>'
    line = f'<line x1="{low:.1f}%" x2="{high:.1f}%" y1="7" y2="7" stroke="currentColor" stroke-width="1.5"/>'
    return f"<svg>{bar}{'' if np.isnan(low) else line}</svg>"


def _counts(selection: Selection) -> Iterator[str]:
    statuses: Counter[tuple[str | None, str]] = Counter()
    subfolders: defaultdict[str, Counter[str | None]] = defaultdict(Counter)
    for item in selection:
        labels: list[tuple[str | None, str]] = [
            (each.name, each.status) for each in item.labels if not item.is_absent
        ]
        for label, status in labels or [(None, item.status)]:
            statuses[label, status] += 1
            subfolders[item.path.rpartition("/")[0] or "."][label] += 1
    classes = _public_classes(selection)

    yield "<h2>By class</h2>"
    if selection.multi_label:
        yield '<p class="muted">An image counts once for each of its classes.</p>'
    yield _table(
        ["Class", *map(str.capitalize, _LABELLED)],
        ((_named(each), [statuses[each.name, status] for status in _LABELLED]) for each in classes),
    )
    if others := [f"{count:,} {status}" for (label, status), count in statuses.items() if label is None]:
        yield f'<p class="muted">Other images: {", ".join(others)}.</p>'

    if tags := [each for each in selection.snapshot.tags if not each.is_private]:
        sizes = (f"{_text(each.name)} on {each.is_on(selection.rows).sum():,}" for each in tags)
        yield f'<p class="muted">Tags: {", ".join(sizes)}.</p>'

    yield "<h2>By subfolder</h2>"
    columns = [*(each.name for each in classes), None]
    yield _table(
        ["Subfolder", *map(_named, classes), "Other"],
        ((_text(name), [counts[label] for label in columns]) for name, counts in sorted(subfolders.items())),
    )


def _table(headings: Sequence[str], rows: Iterable[tuple[str, list[int]]]) -> str:
    """Return an HTML table of counts, with each row's total. Headings and names are markup."""
    lines = ["".join(f"<th>{heading}</th>" for heading in [*headings, "Total"])]
    lines += [f"<td>{name}</td>" + "".join(f"<td>{n:,}</td>" for n in [*ns, sum(ns)]) for name, ns in rows]
    return '<div class="wide"><table>\n' + "".join(f"<tr>{line}</tr>\n" for line in lines) + "</table></div>"


def _pictures(selection: Selection, entry: ClassSummary) -> Iterator[str]:
    display = selection.pipeline.model.framing.display
    for example in entry.examples[:_EXAMPLES_SHOWN]:
        try:
            image = decode(selection.pipeline.images.content(example.path), THUMBNAIL_SIDE, display).image
        except FewshotError:  # it is counted as missing or unreadable
            continue
        data, name = base64.b64encode(thumbnail(image)).decode(), _text(example.path.rpartition("/")[2])
        yield f'<img src="data:image/jpeg;base64,{data}" alt="{name}" title="{name}">'


def _named(entry: ClassSummary) -> str:
    return f'<i style="background: #{int(entry.colour[1:], 16):06x}"></i>{_text(entry.name)}'


def _text(text: str) -> str:
    return escape(printable(text))


FORMAT = Format(
    "Report",
    "One web page with the shares, the counts, examples of each class, the audit's statement and the model",
    write,
    ".html",
    include="all",
    other_suffixes=(".htm",),
    options=(BY,),
)

"""The export dialog's field for each kind of a format's own options."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from PySide6.QtWidgets import QCheckBox, QComboBox, QDoubleSpinBox, QHBoxLayout, QLineEdit, QWidget

from fewshot_gui.exchange.option import Option
from fewshot_gui.items.snapshot import Snapshot
from fewshot_gui.ui.dialogs.common import choose_file
from fewshot_gui.ui.formatting import readable
from fewshot_gui.ui.widgets import button, fill


class OptionField(NamedTuple):
    widget: QWidget
    value: Callable[[], Any]  # None for the option's default


def field_for(option: Option, snapshot: Snapshot) -> OptionField:
    if option.choices or option.proposals:
        field = _list(option, snapshot)
    elif option.kind is bool:
        box = QCheckBox(option.title)
        box.setChecked(bool(option.default))
        field = OptionField(box, box.isChecked)
    elif option.kind is float:
        spin = QDoubleSpinBox(maximum=1e6, decimals=1, suffix=f" {option.unit}")
        spin.setValue(option.default or 0)
        field = OptionField(spin, spin.value)
    else:
        field = _text(option)
    field.widget.setToolTip(option.help[:1].upper() + option.help[1:])
    return field


def _list(option: Option, snapshot: Snapshot) -> OptionField:
    box = QComboBox(placeholderText="Choose…")
    proposed = option.proposals(snapshot) if option.proposals else ()
    if option.default is None and not option.choices:
        box.addItem("Not set", None)
    for value, title in (option.choices or {text: text for text in proposed}).items():
        box.addItem(readable(title), value)
    box.setCurrentIndex(box.findData(option.default) if option.choices else 0)
    return OptionField(box, box.currentData)


def _text(option: Option) -> OptionField:
    line = QLineEdit(option.default or "", placeholderText=option.help)
    widget: QWidget = line
    if option.kind is Path:
        widget = QWidget()
        browse = button(
            "Choose…", lambda: choose_file(line, option.title, "", lambda at: line.setText(str(at)))
        )
        fill(QHBoxLayout(widget), line, browse, margins=(0, 0, 0, 0))
    return OptionField(widget, lambda: line.text().strip() or None)

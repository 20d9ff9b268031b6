"""The light and dark colours. Widgets take them from the style sheet, and painters from `colours()`."""

import dataclasses
from dataclasses import dataclass
from string import Template

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QPalette
from PySide6.QtWidgets import QApplication

from fewshot_gui.locations import shipped


@dataclass(frozen=True)
class Colours:
    canvas: QColor  # behind the images
    panel: QColor
    raised: QColor  # fields, buttons and menus
    hover: QColor
    line: QColor
    text: QColor
    muted: QColor  # secondary text
    faint: QColor  # disabled text, and marks that carry no meaning alone
    accent: QColor
    on_accent: QColor
    tint: QColor  # behind what is selected
    highlight: QColor  # behind what an edit has just changed
    warning: QColor  # behind a problem


LIGHT = Colours(
    canvas=QColor("#ffffff"),
    panel=QColor("#f5f6f8"),
    raised=QColor("#ffffff"),
    hover=QColor("#eceef2"),
    line=QColor("#d9dde3"),
    text=QColor("#1c2028"),
    muted=QColor("#5f6775"),
    faint=QColor("#a0a7b3"),
    accent=QColor("#3b5bdb"),
    on_accent=QColor("#ffffff"),
    tint=QColor("#dfe6fd"),
    highlight=QColor("#ffecb0"),
    warning=QColor("#fff2d1"),
)
DARK = Colours(
    canvas=QColor("#15171b"),
    panel=QColor("#1d2026"),
    raised=QColor("#272b33"),
    hover=QColor("#2b3039"),
    line=QColor("#363b46"),
    text=QColor("#e7e9ee"),
    muted=QColor("#9ba3b1"),
    faint=QColor("#626a78"),
    accent=QColor("#8aa4ff"),
    on_accent=QColor("#11141b"),
    tint=QColor("#2c3760"),
    highlight=QColor("#54441a"),
    warning=QColor("#463a18"),
)
HIGHLIGHT_MS = 2500  # for which an edit's effects are highlighted
_current = LIGHT


def colours() -> Colours:
    """Return the present theme's colours. Call it when painting, since the theme can change."""
    return _current


def apply_theme(name: str) -> None:
    """Apply the theme "light", "dark" or "system" to the whole application."""
    global _current
    application = QApplication.instance()
    assert isinstance(application, QApplication)
    schemes = Qt.ColorScheme
    hints = application.styleHints()
    hints.setColorScheme({"light": schemes.Light, "dark": schemes.Dark}.get(name, schemes.Unknown))
    dark = name == "dark" or (name == "system" and hints.colorScheme() == schemes.Dark)
    wanted = DARK if dark else LIGHT
    if wanted is _current and application.styleSheet():
        return
    _current = wanted
    assets = shipped("assets")
    names = {field.name: getattr(wanted, field.name).name() for field in dataclasses.fields(wanted)}
    sheet = Template((assets / "style.qss").read_text(encoding="utf-8"))
    if not application.styleSheet():
        application.setStyle("Fusion")
    application.setPalette(_palette(wanted))
    application.setStyleSheet(sheet.substitute(names, assets=assets.as_posix()))


def _palette(theme: Colours) -> QPalette:
    roles = QPalette.ColorRole
    palette = QPalette(theme.raised, theme.panel)
    for role, colour in {
        roles.Base: theme.raised,
        roles.AlternateBase: theme.panel,
        roles.PlaceholderText: theme.muted,
        roles.Highlight: theme.accent,
        roles.HighlightedText: theme.on_accent,
        roles.Accent: theme.accent,
        roles.Link: theme.accent,
    }.items():
        palette.setColor(role, colour)
    for role in (roles.WindowText, roles.Text, roles.ButtonText):
        palette.setColor(role, theme.text)
        palette.setColor(QPalette.ColorGroup.Disabled, role, theme.faint)
    return palette

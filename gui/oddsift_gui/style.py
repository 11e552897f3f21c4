"""Applies the light or the dark theme to the application."""

from dataclasses import asdict
from importlib.resources import files
from pathlib import Path
from string import Template

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QFontInfo, QGuiApplication, QPalette
from PySide6.QtWidgets import QApplication

from oddsift_gui.theme import DARK, LIGHT, Theme

RESOURCE_DIRECTORY = Path(str(files("oddsift_resources")))
APPEARANCES = {"system": "As the &system", "light": "&Light", "dark": "&Dark"}
MIN_FONT_PIXEL_SIZE = 13

_Role = QPalette.ColorRole
_PALETTE_ROLES = {
    "window": (_Role.Window,),
    "surface": (_Role.Base, _Role.Button, _Role.ToolTipBase),
    "hover": (_Role.AlternateBase,),
    "text": (_Role.WindowText, _Role.Text, _Role.ButtonText, _Role.ToolTipText, _Role.HighlightedText),
    "muted": (_Role.PlaceholderText,),
    "selection": (_Role.Highlight,),
    "accent": (_Role.Link, _Role.LinkVisited, _Role.Accent),
}


def get_current_theme() -> Theme:
    return DARK if QGuiApplication.palette().window().color().lightness() < 128 else LIGHT


def apply_appearance(appearance: str) -> None:
    """`appearance` is a key of APPEARANCES."""
    application = QApplication.instance()
    assert isinstance(application, QApplication)
    system_theme = DARK if application.styleHints().colorScheme() == Qt.ColorScheme.Dark else LIGHT
    theme = {"light": LIGHT, "dark": DARK}.get(appearance, system_theme)
    template = Template((RESOURCE_DIRECTORY / "style.qss").read_text(encoding="utf-8"))
    style_sheet = template.substitute(asdict(theme), folder=RESOURCE_DIRECTORY.as_posix())
    if style_sheet == application.styleSheet():
        return
    if not application.styleSheet():
        application.setStyle("Fusion")
        font = application.font()
        font.setPixelSize(max(MIN_FONT_PIXEL_SIZE, QFontInfo(font).pixelSize()))
        application.setFont(font)
    application.setPalette(_build_palette(theme))
    application.setStyleSheet(style_sheet)


def _build_palette(theme: Theme) -> QPalette:
    palette = QPalette(QColor(theme.surface), QColor(theme.window))
    for color_name, roles in _PALETTE_ROLES.items():
        for role in roles:
            palette.setColor(role, QColor(theme.colour(color_name)))
    for role in _PALETTE_ROLES["text"]:
        palette.setColor(QPalette.ColorGroup.Disabled, role, QColor(theme.muted))
    return palette

import gc
import re
import weakref

import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt, QUrl
from PySide6.QtWidgets import QAbstractButton, QAbstractScrollArea, QComboBox, QHeaderView, QLineEdit, QSlider, QWidget

from oddsift import __version__
from oddsift_gui.shell.help import About, Manual, get_manual_directory, make_anchor
from oddsift_gui.theme import DARK, LIGHT

CONTROLS = (QAbstractButton, QComboBox, QLineEdit, QSlider, QAbstractScrollArea)


def test_every_control_has_a_name_and_fits_a_small_screen(mice):
    mice.setting("method")
    for title in mice.workspace.views.titles:
        mice.view(title)
        shown = [
            widget
            for widget in mice.window.findChildren(QWidget)
            if isinstance(widget, CONTROLS) and widget.isVisible()
        ]
        reachable = [widget for widget in shown if widget.focusPolicy() & Qt.FocusPolicy.TabFocus]
        assert len(reachable) > 10
        for control in reachable:
            assert isinstance(control, QHeaderView) or control.accessibleName() or control.text(), control
        minimum_size = mice.window.minimumSizeHint()
        assert minimum_size.width() <= 1280 and minimum_size.height() <= 640, title


def test_appearance_and_geometry_are_remembered(mice, start):
    mice.menu("Dark")
    assert mice.workspace.item.picture.theme is DARK
    mice.window.resize(790, 590)
    mice.menu("Close")
    height = mice.window.height()
    mice.window.close()
    reopened = start()
    assert reopened.action("Dark").isChecked()
    assert reopened.initial_height == height
    reopened.menu("Light")
    assert reopened.window.palette().base().color().name() == LIGHT.surface


def test_the_manual_and_about(app):
    app.menu("Manual")
    manual = app.dialog(Manual)
    assert "not a reason to delete" in manual.page.toPlainText()
    assert manual.pages.count() == len(list(get_manual_directory().glob("*.md"))) > 1
    for page_index in range(manual.pages.count()):
        manual.pages.setCurrentRow(page_index)
        assert manual.page.toPlainText().startswith(manual.pages.item(page_index).text())
    manual.page.anchorClicked.emit(QUrl("formats.md#reading-options"))
    assert manual.page.cursorForPosition(QPoint(30, 10)).block().text() == "Reading options"
    app.menu("About")
    assert f"numpy {np.__version__}" in app.dialog(About).versions.text()
    assert __version__ in app.dialog(About).findChild(type(app.dialog(About).versions)).text()


def test_every_link_of_the_manual_resolves():
    for page in get_manual_directory().glob("*.md"):
        for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / name if name else page
            assert target.is_file(), f"{page.name} links to {name}"
            if anchor:
                headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8"))
                assert anchor in map(make_anchor, headings), f"{page.name} links to {name}#{anchor}"


def test_closed_data_is_freed(mice):
    for title in mice.workspace.views.titles:
        mice.view(title)
    mice.setting("method")
    mice.menu("Look closer")
    content = weakref.ref(mice.session.dataset.content)
    mice.menu("Close")
    mice.wait_until_idle()
    gc.collect()
    assert content() is None


@pytest.mark.parametrize("theme", [LIGHT, DARK])
def test_text_has_the_contrast_that_wcag_asks_for(theme):
    def compute_luminance(colour):
        channels = np.array(list(bytes.fromhex(colour[1:]))) / 255
        return np.where(channels <= 0.04045, channels / 12.92, ((channels + 0.055) / 1.055) ** 2.4) @ [
            0.2126,
            0.7152,
            0.0722,
        ]

    for foreground in (theme.text, theme.muted, theme.accent, theme.alert, theme.good):
        for background in (theme.surface, theme.window, theme.selection):
            darker, lighter = sorted((compute_luminance(foreground), compute_luminance(background)))
            assert (lighter + 0.05) / (darker + 0.05) >= 4.5, (foreground, background)

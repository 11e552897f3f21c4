"""The start screen: the drop area, recent files and examples."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QIcon, QShowEvent
from PySide6.QtWidgets import QFrame, QGridLayout, QPushButton, QWidget

from oddsift.examples import EXAMPLES
from oddsift_gui import preferences
from oddsift_gui.shell.opener import Opener
from oddsift_gui.style import RESOURCE_DIRECTORY
from oddsift_gui.widgets.basic import (
    STRETCH,
    Card,
    create_button,
    create_column,
    create_label,
    create_row,
    escape_mnemonics,
)

DROP_PROMPT = "Drop a file or a folder here"
MAX_PAGE_WIDTH = 920
RECENT_WIDTH = 290


class DropArea(QFrame):
    def __init__(self, opener: Opener) -> None:
        super().__init__()
        self.title = create_label(DROP_PROMPT, "title", wrap=True)
        kinds = create_label(
            "Tables and spreadsheets, spectra and other curves, shapes, images, graphs, distances", "muted"
        )
        for text in (self.title, kinds):
            text.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.open_button = create_button("Open a file…", opener.choose_files, "primary")
        others = create_button("Open a folder…", opener.choose_directory), create_button("Paste a table", opener.paste)
        buttons = create_row(STRETCH, self.open_button, *others, STRETCH)
        self.setLayout(create_column(STRETCH, self.title, kinds, buttons, STRETCH, spacing=12, margin=16))
        self.setMinimumHeight(150)
        self.setMaximumHeight(230)


class StartScreen(QWidget):
    def __init__(self, opener: Opener, show_routine: Callable[[], object]) -> None:
        super().__init__()
        self._opener = opener
        self.drop_area = DropArea(opener)
        self._recent = create_column(spacing=0)
        recent = Card()
        recent.setLayout(create_column(create_label("Recent", "heading"), self._recent, STRETCH, margin=14))
        recent.setFixedWidth(RECENT_WIDTH)
        privacy_note = create_label("Your data stays on this computer, and your files are never changed.", "muted")
        routine = create_button("Routine checks and watched folders", show_routine, "link")
        footer = create_row(privacy_note, STRETCH, routine)
        page = QWidget(maximumWidth=MAX_PAGE_WIDTH)
        parts = create_column(
            _build_title(),
            self.drop_area,
            create_row(self._build_examples_card(), recent, spacing=14),
            footer,
            spacing=14,
        )
        parts.setStretch(1, 1)
        page.setLayout(parts)
        middle = create_row(STRETCH, page, STRETCH)
        middle.setStretch(1, 100)
        outer = create_column(STRETCH, middle, STRETCH)
        outer.setStretch(1, 12)
        self.setLayout(outer)
        opener.opening.connect(self._show_opening)

    def showEvent(self, event: QShowEvent) -> None:
        while item := self._recent.takeAt(0):
            if entry := item.widget():
                entry.hide()
                entry.deleteLater()
        for path in preferences.get_recent_paths():
            name = self.fontMetrics().elidedText(Path(path).name, Qt.TextElideMode.ElideMiddle, RECENT_WIDTH - 50)
            self._recent.addWidget(_create_entry_button(name, partial(self._opener.open_paths, [path]), path))
        if not self._recent.count():
            self._recent.addWidget(create_label("What you open will be listed here.", "muted"))

    def _build_examples_card(self) -> Card:
        grid = QGridLayout()
        grid.setSpacing(0)
        row_count = (len(EXAMPLES) + 1) // 2
        for index, (name, example) in enumerate(EXAMPLES.items()):
            entry = _create_entry_button(example.title, partial(self._opener.open_example, name), example.description)
            grid.addWidget(entry, index % row_count, 2 * (index // row_count))
            grid.addWidget(
                create_label(example.design or example.kind, "muted"), index % row_count, 2 * (index // row_count) + 1
            )
        card = Card()
        card.setLayout(create_column(create_label("Try an example", "heading"), grid, STRETCH, margin=14))
        return card

    def _show_opening(self, name: str) -> None:
        self.drop_area.title.setText(f"Looking through “{name}”…" if name else DROP_PROMPT)


def _create_entry_button(text: str, callback: partial, tip: str) -> QPushButton:
    return create_button(escape_mnemonics(text), callback, "entry", tip)


def _build_title() -> QWidget:
    icon, title = create_label(), QWidget()
    icon.setPixmap(QIcon(str(RESOURCE_DIRECTORY / "icon.svg")).pixmap(52, 52))
    labels = create_column(
        create_label("Oddsift", "headline"), create_label("See what stands out in your data, and why."), spacing=0
    )
    title.setLayout(create_row(icon, labels, STRETCH, spacing=14))
    return title

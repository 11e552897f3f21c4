"""Controls made the same way everywhere: named for screen readers, and never reading text as markup."""

import html
from collections.abc import Callable, Iterable
from typing import Any

from PySide6.QtCore import QSignalBlocker, QSize, Qt, Signal
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QBoxLayout,
    QComboBox,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QMenu,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QSlider,
    QVBoxLayout,
    QWidget,
)

STRETCH = None
TITLE_BAR_HEIGHT = 40  # pixels that the system may add to a window


def create_label(text: str = "", role: str = "", wrap: bool = False) -> QLabel:
    """`role` picks its look in the style sheet: headline, title, heading, muted or alert."""
    widget = QLabel(text, textFormat=Qt.TextFormat.PlainText, wordWrap=wrap)
    widget.setProperty("role", role)
    if wrap:
        widget.setMinimumWidth(1)  # one long word must not widen the window
    return widget


class ElidedLabel(QLabel):
    """A single-line label that elides its text to the available width."""

    def __init__(self, role: str = "") -> None:
        super().__init__(textFormat=Qt.TextFormat.PlainText)
        self.setProperty("role", role)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)

    def sizeHint(self) -> QSize:
        return QSize(self.fontMetrics().horizontalAdvance(self.text()) + 2, self.fontMetrics().height() + 2)

    def minimumSizeHint(self) -> QSize:
        return QSize(0, self.sizeHint().height())

    def get_short_text(self) -> str:
        """Return the text to paint. It is elided in the middle if it is still too wide."""
        return self.text()

    def paintEvent(self, event: QPaintEvent) -> None:
        text = self.fontMetrics().elidedText(
            " ".join(self.get_short_text().split()), Qt.TextElideMode.ElideMiddle, self.width()
        )
        with QPainter(self) as painter:
            painter.drawText(self.rect(), Qt.AlignmentFlag.AlignVCenter, text)


class ClickableLabel(ElidedLabel):
    """A shortcut for the mouse. A button beside it must offer the same to the keyboard."""

    clicked = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.setCursor(Qt.CursorShape.PointingHandCursor)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self.clicked.emit()


def create_button(
    text: str, on_click: Callable[[], object] | None = None, role: str = "", tip: str = ""
) -> QPushButton:
    """`role` is primary, link or empty."""
    widget = QPushButton(text, autoDefault=False)
    widget.setProperty("role", role)
    widget.setToolTip(format_tooltip(tip))
    if on_click:
        widget.clicked.connect(lambda: on_click())
    return widget


def format_tooltip(text: str) -> str:
    """Return `text` as escaped markup, because Qt guesses whether a tooltip is markup."""
    return f"<p style='white-space:pre-wrap'>{html.escape(text)}</p>" if text else ""


def escape_mnemonics(text: str) -> str:
    """Escape the ampersands in `text`, which would mark a shortcut in a menu or a button."""
    return " ".join(text.split()).replace("&", "&&")


def resize_within_screen(window: QWidget, width: int, height: int) -> None:
    screen_size = window.screen().availableSize()
    window.resize(min(width, screen_size.width()), min(height, screen_size.height() - TITLE_BAR_HEIGHT))


def set_style_role(widget: QWidget, role: str) -> None:
    if widget.property("role") != role:
        widget.setProperty("role", role)
        widget.style().polish(widget)


class Choice(QComboBox):
    """A drop-down list whose `value` is the data behind the chosen text."""

    def __init__(self, name: str, options: Iterable[tuple[Any, str]] = ()) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(11)
        self.setMaxVisibleItems(18)
        self._options: list[tuple[Any, str]] = []
        self.offer(options)

    @property
    def value(self) -> Any:
        return self._options[self.currentIndex()][0] if self._options else None

    def offer(self, options: Iterable[tuple[Any, str]]) -> None:
        """Replace the options without a signal, keeping the choice if it is still among them."""
        options, chosen = list(options), self.value
        if options != self._options:
            self._options = options
            with QSignalBlocker(self):
                self.clear()
                self.addItems([text for _, text in options])
                self.choose(chosen)

    def choose(self, value: Any) -> None:
        values = [option for option, _ in self._options]
        self.setCurrentIndex(values.index(value) if value in values else 0)

    def show_value(self, value: Any) -> None:
        """Choose without a signal."""
        with QSignalBlocker(self):
            self.choose(value)

    def showPopup(self) -> None:
        self.view().setMinimumWidth(min(self.view().sizeHintForColumn(0) + 30, 520))
        super().showPopup()


def create_row(*parts: QWidget | QLayout | None, spacing: int = 8, margin: int = 0) -> QHBoxLayout:
    return _fill_layout(QHBoxLayout(), parts, spacing, margin)


def create_column(*parts: QWidget | QLayout | None, spacing: int = 8, margin: int = 0) -> QVBoxLayout:
    return _fill_layout(QVBoxLayout(), parts, spacing, margin)


def _fill_layout[Box: QBoxLayout](
    layout: Box, parts: Iterable[QWidget | QLayout | None], spacing: int, margin: int
) -> Box:
    layout.setSpacing(spacing)
    layout.setContentsMargins(margin, margin, margin, margin)
    for part in parts:
        if part is STRETCH:
            layout.addStretch(1)
        elif isinstance(part, QLayout):
            layout.addLayout(part)
        else:
            layout.addWidget(part)
    return layout


class Card(QFrame):
    """A panel on the window's background."""


def create_menu_button(text: str, menu: QMenu, role: str = "", tip: str = "") -> QPushButton:
    widget = create_button(text, role=role, tip=tip)
    widget.setProperty("drops", True)
    widget.setMenu(menu)
    return widget


def create_scroll_area(layout: QLayout) -> QScrollArea:
    """Wrap `layout` in an area that scrolls vertically when needed."""
    page, area = QWidget(), QScrollArea(widgetResizable=True)
    page.setLayout(layout)
    area.setWidget(page)
    area.setFrameShape(QFrame.Shape.NoFrame)
    area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    return area


def create_slider(name: str, low: int, high: int, value: int) -> QSlider:
    widget = QSlider(Qt.Orientation.Horizontal)
    widget.setRange(low, high)
    widget.setValue(value)
    widget.setAccessibleName(name)
    return widget

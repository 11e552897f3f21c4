"""How an item looks in a list or a gallery."""

from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QColor, QFont, QFontMetrics, QPainter
from PySide6.QtWidgets import QStyledItemDelegate, QStyleOptionViewItem

from oddsift_gui.state.session import Session
from oddsift_gui.state.verdicts import VERDICT_COLORS, VERDICT_LABELS
from oddsift_gui.style import get_current_theme
from oddsift_gui.widgets.item_grid import Index, ItemGrid


class ItemDelegate(QStyledItemDelegate):
    """Paints the selection and hover background, and delegates the content to `paint_item`."""

    def __init__(self, grid: ItemGrid) -> None:
        super().__init__(grid)
        self.items, self.session = grid.items, grid.session

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        item, selection, theme = self.items.item(index), self.session.selection, get_current_theme()
        if item is None:
            return
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if selection.mask[item] or item == selection.hovered:
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(theme.selection if selection.mask[item] else theme.hover))
            painter.drawRoundedRect(option.rect.adjusted(0, 1, 0, -1), 6, 6)
        self.paint_item(painter, option.rect, item)

    def paint_item(self, painter: QPainter, area: QRect, item: int) -> None:
        raise NotImplementedError


def create_text_font(size: int, bold: bool = False) -> QFont:
    font = QFont()
    font.setPixelSize(size)
    font.setWeight(QFont.Weight.DemiBold if bold else QFont.Weight.Normal)
    return font


def paint_text(
    painter: QPainter,
    area: QRect,
    text: str,
    color: str,
    size: int = 12,
    bold: bool = False,
    align: Qt.AlignmentFlag = Qt.AlignmentFlag.AlignLeft,
    elide: Qt.TextElideMode = Qt.TextElideMode.ElideRight,
) -> int:
    """One line of plain text; returns the width that it took."""
    font = create_text_font(size, bold)
    metrics = QFontMetrics(font)
    text = metrics.elidedText(" ".join(text.split()), elide, area.width())
    painter.setFont(font)
    painter.setPen(QColor(get_current_theme().colour(color)))
    painter.drawText(area, align | Qt.AlignmentFlag.AlignVCenter, text)
    return metrics.horizontalAdvance(text)


def get_status_tag(session: Session, item: int) -> tuple[str, str]:
    """Return the text and color of the tag for `item`: its verdict if it has one, else its outlier status."""
    if verdict := session.verdicts.review.verdict(item):
        return VERDICT_LABELS[verdict].upper(), VERDICT_COLORS[verdict]
    return ("Stands out", "alert") if session.result.flagged[item] else (session.result.standing(item), "muted")

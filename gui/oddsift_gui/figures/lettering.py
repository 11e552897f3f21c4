"""The text on a figure. It is painted as plain text, so markup in a name is not interpreted."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, QSizeF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QPainter, QPen

from oddsift_gui.figures.model import Labels, LegendEntry
from oddsift_gui.theme import Theme

FONT_PIXEL_SIZE = 12
MAX_LABEL_WIDTH = 170
MAX_LEGEND_TEXT_WIDTH = 220
LEGEND_ROW_HEIGHT = 19


def create_figure_font() -> QFont:
    font = QFont()
    font.setPixelSize(FONT_PIXEL_SIZE)
    return font


def elide_text(text: str, width: float) -> str:
    return QFontMetricsF(create_figure_font()).elidedText(" ".join(text.split()), Qt.TextElideMode.ElideMiddle, width)


class LabelsItem(pg.GraphicsObject):
    """A child of the view box, painted in pixel coordinates. Labels stay inside the view and do not overlap."""

    def __init__(self, labels: Labels, theme: Theme) -> None:
        super().__init__()
        self._is_centred = labels.place == "centre"
        self._text_color, self._background_color = QColor(theme.colour(labels.color)), QColor(theme.surface)
        self._background_color.setAlpha(0 if self._is_centred else 170)
        self._max_width = labels.max_width
        self._labels = [
            (QPointF(x, y), text)
            for x, y, text in zip(labels.x.tolist(), labels.y.tolist(), labels.texts, strict=True)
            if math.isfinite(x + y)
        ]

    def boundingRect(self) -> QRectF:
        view_box = self.parentItem()
        return view_box.boundingRect() if view_box else QRectF()

    def paint(self, painter: QPainter, *_: Any) -> None:
        view = self.boundingRect().adjusted(-1, -1, 1, 1)
        map_to_pixels, metrics = self.parentItem().mapFromView, QFontMetricsF(create_figure_font())
        max_width = (
            abs((map_to_pixels(QPointF(self._max_width, 0)) - map_to_pixels(QPointF())).x()) - 6
            if self._max_width
            else MAX_LABEL_WIDTH
        )
        labels = [(map_to_pixels(point), elide_text(text, max_width)) for point, text in self._labels]
        labels = [label for label in labels if view.contains(label[0])]
        occupied_rects = (
            [] if self._is_centred else [QRectF(position.x() - 4, position.y() - 4, 8, 8) for position, _ in labels]
        )
        painter.setFont(create_figure_font())
        painter.setPen(self._text_color)
        for anchor, text in labels:
            size = QSizeF(metrics.horizontalAdvance(text) + 4, FONT_PIXEL_SIZE + 2)
            for rect in self._generate_candidate_rects(anchor, size, view):
                if view.contains(rect) and not any(rect.intersects(other) for other in occupied_rects):
                    occupied_rects.append(rect)
                    painter.fillRect(rect, self._background_color)
                    painter.drawText(rect, Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextDontClip, text)
                    break

    def _generate_candidate_rects(self, anchor: QPointF, size: QSizeF, view: QRectF) -> Iterator[QRectF]:
        width, height = size.width(), size.height()
        if self._is_centred:
            left = min(max(anchor.x() - width / 2, view.left() + 1), view.right() - width - 1)
            top = min(max(anchor.y() - height / 2, view.top() + 1), view.bottom() - height - 1)
            yield QRectF(QPointF(left, top), size)
            return
        for y_offset in (-height - 3, 4):
            for x_offset in (7, -width - 7):
                yield QRectF(anchor + QPointF(x_offset, y_offset), size)


class Legend(pg.GraphicsWidget):
    """Rows of keys above the plot, where they cover no data."""

    def __init__(self) -> None:
        super().__init__()
        self._entries: list[tuple[LegendEntry, str, QPointF, QColor]] = []
        self._text_color = QColor()

    def set_entries(self, keys: Sequence[LegendEntry], theme: Theme, available_width: float) -> None:
        metrics = QFontMetricsF(create_figure_font())
        self._entries, self._text_color = [], QColor(theme.muted)
        x, y = 0.0, LEGEND_ROW_HEIGHT / 2
        for key in keys:
            text = elide_text(key.text, MAX_LEGEND_TEXT_WIDTH)
            width = metrics.horizontalAdvance(text) + 18
            if x and x + width > available_width:
                x, y = 0, y + LEGEND_ROW_HEIGHT
            self._entries.append((key, text, QPointF(x + 8, y), QColor(theme.colour(key.color))))
            x += width + 10
        self.setFixedHeight(y + LEGEND_ROW_HEIGHT / 2 + 4 if keys else 0)
        self.update()

    def paint(self, painter: QPainter, *_: Any) -> None:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setFont(create_figure_font())
        for key, text, centre, color in self._entries:
            _paint_mark(painter, key.mark, centre, QColor(color))
            painter.setPen(self._text_color)
            painter.drawText(centre + QPointF(10, FONT_PIXEL_SIZE / 3), text)


def _paint_mark(painter: QPainter, mark: str, centre: QPointF, color: QColor) -> None:
    painter.setPen(QPen(color, 1.5))
    painter.setBrush(Qt.BrushStyle.NoBrush if mark == "ring" else color)
    if mark == "line":
        painter.drawLine(centre - QPointF(6, 0), centre + QPointF(6, 0))
    elif mark == "dashes":
        for side in (-1, 1):
            painter.drawLine(centre + QPointF(2.5 * side, 0), centre + QPointF(6 * side, 0))
    elif mark == "cross":
        for arm in (QPointF(4, 4), QPointF(4, -4)):
            painter.drawLine(centre - arm, centre + arm)
    elif mark == "patch":
        color.setAlphaF(0.4)
        painter.fillRect(QRectF(centre.x() - 6, centre.y() - 5, 12, 10), color)
    else:
        painter.drawEllipse(centre, 3.5, 3.5)

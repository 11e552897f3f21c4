"""The listed items as thumbnails, which are rendered when they become visible."""

from PySide6.QtCore import QRect, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QResizeEvent
from PySide6.QtWidgets import QHeaderView

from oddsift.data import Images
from oddsift_gui.figures.suiting import has_gallery
from oddsift_gui.state.session import Session
from oddsift_gui.theme import FLAGGED_COLOR
from oddsift_gui.views.base import View
from oddsift_gui.views.image_model import ImageModelOffer
from oddsift_gui.widgets.basic import create_column
from oddsift_gui.widgets.item_grid import ItemGrid, ItemModel
from oddsift_gui.widgets.item_painting import ItemDelegate, create_text_font, get_status_tag, paint_text

TILE_WIDTH = 128
TILE_HEIGHT = 158


class ThumbnailGrid(ItemGrid):
    def __init__(self, session: Session) -> None:
        super().__init__(ItemModel(session), "Gallery", TILE_HEIGHT)
        self.setItemDelegate(ThumbnailDelegate(self))
        self.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        session.thumbnails.thumbnail_ready.connect(self._repaint)

    def per_row(self) -> int:
        return max(1, (self.width() - 16) // TILE_WIDTH)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if self.per_row() != self.items.per_row:
            self.reload()

    def _repaint(self) -> None:
        self.viewport().update()


class ThumbnailDelegate(ItemDelegate):
    def paint_item(self, painter: QPainter, area: QRect, item: int) -> None:
        result = self.session.result
        image_rect = area.adjusted(9, 9, -9, -42)
        if image := self.session.thumbnails.get(item):
            target = QRect(
                image_rect.topLeft(), image.size().scaled(image_rect.size(), Qt.AspectRatioMode.KeepAspectRatio)
            )
            target.moveCenter(image_rect.center())
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            painter.drawImage(target, image)
        if result.flagged[item]:
            painter.setPen(QColor(FLAGGED_COLOR))
            painter.setBrush(Qt.BrushStyle.NoBrush)
            painter.drawRoundedRect(QRectF(area).adjusted(2.5, 2.5, -2.5, -2.5), 6, 6)
        line, centre = (
            QRect(area.left() + 7, image_rect.bottom() + 5, area.width() - 14, 16),
            Qt.AlignmentFlag.AlignHCenter,
        )
        name = self.items.fit_name(item, create_text_font(12), line.width())
        paint_text(painter, line, name, "text", align=centre, elide=Qt.TextElideMode.ElideLeft)
        text, color = get_status_tag(self.session, item)
        text, color = (text, color) if text else (f"Rank {result.ranks[item]:,}", "muted")
        paint_text(painter, line.translated(0, 15), text, color, 11, color != "muted", centre)


class GalleryView(View):
    def __init__(self, session: Session, title: str) -> None:
        super().__init__(session, title)
        self.tiles = ThumbnailGrid(session)
        self.tiles.opened.connect(self.detail_requested)
        self.caption.setText("The items in the order of the list. Double-click one to look closer.")
        rows = create_column(self.tiles, self.caption)
        if isinstance(session.dataset.content, Images):
            rows.insertWidget(0, ImageModelOffer(session))
        self.setLayout(rows)

    @staticmethod
    def is_applicable(session: Session) -> bool:
        return has_gallery(session.result)

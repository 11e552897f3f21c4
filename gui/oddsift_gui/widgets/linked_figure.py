"""A figure whose items are linked to the selection: click, hover and lasso."""

import numpy as np
from PySide6.QtCore import QEvent, QPoint, QPointF, Qt, QTimer
from PySide6.QtGui import QMouseEvent, QPixmap, QShowEvent
from PySide6.QtWidgets import QFrame, QWidget

from oddsift_gui.figures.canvas import ITEM_Z_VALUE
from oddsift_gui.figures.model import Figure, Lines
from oddsift_gui.state.session import Session
from oddsift_gui.widgets.basic import create_column, create_label
from oddsift_gui.widgets.figure_view import FigureView

HIT_RADIUS = 9  # pixels within which the pointer is on an item
DRAG_THRESHOLD = 4  # pixels of movement that make a click a drag
DEBOUNCE_INTERVAL_MS = 120  # delay after the last zoom or pan before a dense figure is redrawn in more detail
HOVER_THUMBNAIL_SIZE = 128


class HoverCard(QFrame):
    def __init__(self, session: Session, parent: QWidget) -> None:
        super().__init__(parent)
        self._session, self._pointer = session, QPoint()
        self.name, self.picture, self._rank = create_label(role="heading"), create_label(), create_label(role="muted")
        self.setLayout(create_column(self.picture, self.name, self._rank, spacing=2, margin=7))
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.hide()
        session.thumbnails.thumbnail_ready.connect(self._handle_thumbnail_ready)

    def follow(self, pointer: QPoint) -> None:
        item, parent, self._pointer = self._session.selection.hovered, self.parentWidget(), pointer
        if item is None or parent is None:
            self.hide()
            return
        name = self._session.dataset.ids[item]
        self.name.setText(self.fontMetrics().elidedText(name, Qt.TextElideMode.ElideMiddle, 260))
        self._rank.setText(f"Rank {self._session.result.ranks[item]:,}")
        image = self._session.thumbnails.get(item)
        self.picture.setVisible(image is not None)
        if image is not None:
            fit, smooth = Qt.AspectRatioMode.KeepAspectRatio, Qt.TransformationMode.SmoothTransformation
            self.picture.setPixmap(
                QPixmap.fromImage(image.scaled(HOVER_THUMBNAIL_SIZE, HOVER_THUMBNAIL_SIZE, fit, smooth))
            )
        self.adjustSize()
        left = pointer.x() + 14 if pointer.x() + 14 + self.width() < parent.width() else pointer.x() - 14 - self.width()
        self.move(left, min(pointer.y() + 14, parent.height() - self.height()))
        self.show()

    def _handle_thumbnail_ready(self, item: int) -> None:
        if self.isVisible() and item == self._session.selection.hovered:
            self.follow(self._pointer)


class LinkedFigure(FigureView):
    """Dragging with Shift, or while `lassoing`, draws a lasso."""

    def __init__(self, session: Session, name: str) -> None:
        super().__init__(session, name)
        self.is_lasso_active = self._is_detailed = False
        self.hover_card = HoverCard(session, self)
        self._press_position: QPointF | None = None  # None once the press has become a drag
        self._lasso: list[tuple[float, float]] | None = None
        self._debounce_timer = QTimer(self, singleShot=True, interval=DEBOUNCE_INTERVAL_MS)
        self._debounce_timer.timeout.connect(self._add_detail)
        self.view_box.sigRangeChanged.connect(self._schedule_detail)
        session.selection.changed.connect(self._mark_selection)
        session.selection.hover_changed.connect(self._mark_hovered)

    def show_figure(self, figure: Figure, keep_view: bool = False) -> None:
        self.session.jobs.cancel(self._debounce_timer)
        self._is_detailed = False
        super().show_figure(figure, keep_view)
        self._mark_selection()
        self._mark_hovered()
        self._schedule_detail()

    def set_lassoing(self, lassoing: bool) -> None:
        self.is_lasso_active = lassoing
        self.viewport().setCursor(Qt.CursorShape.CrossCursor if lassoing else Qt.CursorShape.ArrowCursor)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        super().mousePressEvent(event)
        if event.button() == Qt.MouseButton.LeftButton:
            self._press_position = event.position()
            lasso = self.is_lasso_active or event.modifiers() & Qt.KeyboardModifier.ShiftModifier
            self._lasso = [self._get_data_point(event)] if lasso else None

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if not event.buttons():
            self.session.selection.hover(self._find_item(event))
            self.hover_card.follow(event.position().toPoint())
            return
        if (
            self._press_position is not None
            and (event.position() - self._press_position).manhattanLength() < DRAG_THRESHOLD
        ):
            return
        self._press_position = None
        self.hover_card.hide()
        if self._lasso is None:
            super().mouseMoveEvent(event)
        else:
            self._lasso.append(self._get_data_point(event))
            x, y = np.array([*self._lasso, self._lasso[0]]).T
            self.draw_layers("lasso", [Lines(x, y, "accent", dashed=True)])

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        super().mouseReleaseEvent(event)
        selection, collection = self.session.selection, self.figure.collection
        if self._press_position is not None and (item := self._find_item(event)) is not None:
            if event.modifiers() & Qt.KeyboardModifier.ControlModifier:
                selection.toggle(item)
            else:
                selection.select([item])
        elif collection and self._lasso and len(self._lasso) > 2:
            outline, result = np.array(self._lasso), self.session.result

            def find_enclosed_items(_: object) -> np.ndarray:
                return result.order[np.sort(result.ranks[collection.find_enclosed(outline)]) - 1]

            self.session.jobs.start(selection, find_enclosed_items, selection.select, executor_name="item")
        self._press_position = self._lasso = None
        self.draw_layers("lasso", [])

    def leaveEvent(self, event: QEvent) -> None:
        self.session.selection.hover(None)
        self.hover_card.hide()

    def showEvent(self, event: QShowEvent) -> None:
        self._mark_selection()
        super().showEvent(event)

    def _get_data_point(self, event: QMouseEvent) -> tuple[float, float]:
        point = self.map_to_data(event.position())
        return point.x(), point.y()

    def _find_item(self, event: QMouseEvent) -> int | None:
        pixel_width, pixel_height = self.view_box.viewPixelSize()
        collection = self.figure.collection
        return (
            collection.find_nearest(*self._get_data_point(event), (pixel_width * HIT_RADIUS, pixel_height * HIT_RADIUS))
            if collection
            else None
        )

    def _mark_selection(self) -> None:
        if self.figure.collection and self.isVisible():
            self.draw_layers(
                "selection", self.figure.collection.build_highlight(self.session.selection.items, "accent")
            )

    def _mark_hovered(self) -> None:
        item, collection = self.session.selection.hovered, self.figure.collection
        is_shown = collection and item is not None and self.isVisible()
        self.draw_layers(
            "hovered", collection.build_highlight(np.array([item]), "text") if collection and is_shown else []
        )

    def _schedule_detail(self) -> None:
        collection = self.figure.collection
        if collection and collection.is_dense and (self.zoomed or self._is_detailed):
            self._debounce_timer.start()

    def _add_detail(self) -> None:
        figure, view = self.figure, self.get_visible_box()
        if collection := figure.collection:
            self.session.jobs.start(
                self._debounce_timer, lambda _: figure.with_collection(collection, view), self._show_detail
            )

    def _show_detail(self, figure: Figure) -> None:
        self.figure, self._is_detailed = figure, True
        self.draw_layers("collection", figure.collection_layers, ITEM_Z_VALUE)

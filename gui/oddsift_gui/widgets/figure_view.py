"""A figure on screen: zooming, panning, saving and copying."""

from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import QEvent, QPointF, QSize, Qt
from PySide6.QtGui import QContextMenuEvent, QGuiApplication, QKeyEvent, QMouseEvent, QWheelEvent
from PySide6.QtWidgets import QMenu

from oddsift.progress import Progress
from oddsift.project import write_atomically
from oddsift_gui.figures import render
from oddsift_gui.figures.canvas import Canvas
from oddsift_gui.figures.model import Figure
from oddsift_gui.state.session import Session
from oddsift_gui.style import get_current_theme
from oddsift_gui.widgets.dialogs import ask_save_path

ZOOM_STEP = 1.4
PAN_STEP = 0.15
EXPORT_SCALE = 3
ARROW_DIRECTIONS = {Qt.Key.Key_Left: (-1, 0), Qt.Key.Key_Right: (1, 0), Qt.Key.Key_Up: (0, -1), Qt.Key.Key_Down: (0, 1)}


class FigureView(Canvas):
    """Dragging pans and the wheel zooms, unless it is `fixed`."""

    def __init__(self, session: Session, name: str, fixed: bool = False) -> None:
        super().__init__()
        self.session, self._fixed = session, fixed
        self.zoomed = False
        self._drag_origin: QPointF | None = None
        self.setAccessibleName(name)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.draw(self.figure, get_current_theme())

    def show_figure(self, figure: Figure, keep_view: bool = False) -> None:
        self.draw(figure, get_current_theme(), keep_view and self.zoomed)
        self.setAccessibleDescription(figure.caption)

    def show_all(self) -> None:
        self.zoomed = False
        super().show_all()

    def zoom(self, steps: float, center: QPointF | None = None) -> None:
        self.zoomed = True
        self.view_box.scaleBy([ZOOM_STEP**-steps] * 2, center)

    def pan(self, pixels: QPointF) -> None:
        self.zoomed = True
        self.view_box.translateBy(self.map_to_data(QPointF()) - self.map_to_data(pixels))

    def map_to_data(self, pixel: QPointF) -> QPointF:
        return self.view_box.mapSceneToView(pixel)

    def copy(self) -> None:
        QGuiApplication.clipboard().setImage(
            render.render_image(self._get_visible_figure(), self.width(), self.height())
        )

    def save(self) -> None:
        stem = f"{self.session.stem} {self.accessibleName().lower()}"
        ask_save_path(self.window(), "Save the plot", stem, {"png": "PNG picture", "svg": "SVG drawing"}, self._save_to)

    def sizeHint(self) -> QSize:
        return QSize(240, 120)

    def wheelEvent(self, event: QWheelEvent) -> None:
        if self._fixed:
            event.ignore()
        else:
            self.zoom(event.angleDelta().y() / 240, self.map_to_data(event.position()))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._drag_origin = None if self._fixed or event.button() == Qt.MouseButton.RightButton else event.position()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._drag_origin is not None and event.buttons():
            self.pan(event.position() - self._drag_origin)
            self._drag_origin = event.position()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._drag_origin = None

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.show_all()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Arrows step through the list; with Shift they pan."""
        x_direction, y_direction = ARROW_DIRECTIONS.get(Qt.Key(event.key()), (0, 0))
        if not (x_direction or y_direction):
            event.ignore()
        elif event.modifiers() & Qt.KeyboardModifier.ShiftModifier and not self._fixed:
            self.pan(QPointF(x_direction * self.width(), y_direction * self.height()) * -PAN_STEP)
        else:
            self.session.listing.step(x_direction + y_direction)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        menu.addAction("Copy this plot", self.copy)
        menu.addAction("Save this plot…", self.save)
        menu.popup(event.globalPos())

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.PaletteChange and hasattr(self, "zoomed") and self.theme != get_current_theme():
            self.show_figure(self.figure, keep_view=True)
        super().changeEvent(event)

    def _get_visible_figure(self) -> Figure:
        return replace(self.figure, box=self.get_visible_box()) if self.zoomed else self.figure

    def _save_to(self, path: Path) -> None:
        figure, size, inputs = self._get_visible_figure(), (self.width(), self.height()), self.session.project().inputs

        def write(progress: Progress) -> None:
            if path.suffix.lower() == ".svg":
                picture = render.render_svg(figure, *size, progress)
            else:
                picture = render.render_png(figure, *size, EXPORT_SCALE, progress)
            with write_atomically(path, inputs) as temporary_path:
                temporary_path.write_bytes(picture)

        self.session.jobs.start(path, write, executor_name="files", title="Saving the plot")

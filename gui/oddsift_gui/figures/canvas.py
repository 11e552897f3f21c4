"""Draws a `Figure`, both on screen and for export."""

import html
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QResizeEvent
from PySide6.QtWidgets import QGraphicsItem, QGraphicsPathItem

from oddsift_gui.figures.lettering import FONT_PIXEL_SIZE, LabelsItem, Legend, create_figure_font, elide_text
from oddsift_gui.figures.model import (
    HIDDEN_AXIS,
    Area,
    Axis,
    Box,
    Crosses,
    Dots,
    Figure,
    Labels,
    Layer,
    Lines,
    Raster,
    Rule,
)
from oddsift_gui.figures.scale import LabelledAxisItem
from oddsift_gui.theme import LIGHT, Theme

BLANK_FIGURE = Figure("", Box(0, 1, 0, 1), x=HIDDEN_AXIS, y=HIDDEN_AXIS)
MAX_ANTIALIASED_VERTEX_COUNT = 2500  # antialiasing more than this makes panning slow
# Up to this count a wide line is drawn as one path, which avoids artefacts at its joints.
MAX_SINGLE_PATH_VERTEX_COUNT = 300
# The (row, column) of each axis in the layout grid.
AXIS_GRID_CELLS = {"bottom": (2, 1), "left": (1, 0), "right": (1, 2)}
TICK_HEIGHT = 22  # pixels
TITLE_HEIGHT = 20  # pixels
# Stacking order of the layers.
ITEM_Z_VALUE = 0
FIGURE_Z_VALUE = 10
HIGHLIGHT_Z_VALUE = 20
_CROSS = pg.arrayToQPath(np.array([-0.5, 0.5, -0.5, 0.5]), np.array([-0.5, 0.5, 0.5, -0.5]), connect="pairs")


class Canvas(pg.GraphicsView):
    def __init__(self) -> None:
        self.figure, self.theme = BLANK_FIGURE, LIGHT
        self.pen_scale = 1.0  # pen widths ignore the painter's scale, so an export must set this
        self._legend: Legend | None = None
        super().__init__()
        self.view_box = pg.ViewBox(enableMenu=False)
        self.view_box.disableAutoRange()
        self.view_box.sigTransformChanged.connect(self._repaint)
        self._legend, self._axis_items = (
            Legend(),
            {side: LabelledAxisItem(side, linkView=self.view_box) for side in AXIS_GRID_CELLS},
        )
        # Laid out here, because pyqtgraph's PlotItem spends as long again on menus that are never shown.
        page = pg.GraphicsLayout()
        page.setContentsMargins(3, 2, 13, 3)
        page.setSpacing(0)
        page.addItem(self._legend, 0, 0, colspan=3)
        page.addItem(self.view_box, 1, 1)
        for side, grid_cell in AXIS_GRID_CELLS.items():
            page.addItem(self._axis_items[side], *grid_cell)
        page.layout.setRowStretchFactor(1, 1)
        page.layout.setColumnStretchFactor(1, 1)
        self.setCentralItem(page)
        self._items_by_name: dict[str, list[QGraphicsItem]] = {}

    def draw(self, figure: Figure, theme: Theme, keep_view: bool = False) -> None:
        self.figure, self.theme = figure, theme
        self.setBackground(theme.surface)
        self._update_layout()
        self.view_box.invertX(figure.x.inverted)
        self.view_box.invertY(figure.y.inverted)
        self.view_box.setAspectLocked(figure.square)
        self.draw_layers("collection", figure.collection_layers, ITEM_Z_VALUE)
        self.draw_layers("frame", figure.layers, FIGURE_Z_VALUE)
        if not keep_view:
            self.show_all()

    def draw_layers(self, name: str, layers: Iterable[Layer], z_value: int = HIGHLIGHT_Z_VALUE) -> None:
        """Replace the layers that were last drawn under `name`."""
        for item in self._items_by_name.pop(name, []):
            self.view_box.removeItem(item)
        self._items_by_name[name] = [
            _ITEM_FACTORIES[type(layer)](layer, self.theme, self.pen_scale) for layer in layers
        ]
        for item in self._items_by_name[name]:
            if isinstance(item, LabelsItem):
                item.setParentItem(self.view_box)
            else:
                self.view_box.addItem(item, ignoreBounds=True)
            item.setZValue(z_value)

    def show_all(self) -> None:
        self.show_box(self.figure.box)

    def show_box(self, box: Box) -> None:
        self.view_box.setRange(xRange=box[:2], yRange=box[2:], padding=0)

    def get_visible_box(self) -> Box:
        x_range, y_range = self.view_box.viewRange()
        return Box(*x_range, *y_range)

    def paint_to(self, painter: QPainter, target: QRectF) -> None:
        """Paint at the target's resolution, without the screen's cached pixels."""
        exporting = [item for item in self.scene().items() if hasattr(item, "setExportMode")]
        scale = target.width() / self.width()
        for item in exporting:
            item.setExportMode(True, {"antialias": True, "resolutionScale": scale})
        self.scene().prepareForPaint()
        painter.fillRect(target, QColor(self.theme.surface))
        self.scene().render(painter, target, QRectF(self.rect()))
        for item in exporting:
            item.setExportMode(False)

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        super().resizeEvent(event)
        if self._legend is not None:  # the base class resizes before there is one
            self._update_layout()

    def _repaint(self) -> None:
        self.view_box.update()

    def _update_layout(self) -> None:
        assert self._legend is not None
        self._legend.set_entries(self.figure.legend, self.theme, self.width() - 8)
        plot_height = self.height() - self._legend.maximumHeight() - _get_bottom_axis_height(self.figure.x)
        for side, axis in zip(AXIS_GRID_CELLS, (self.figure.x, self.figure.y, self.figure.right), strict=True):
            self._show_axis(side, axis, self.width() if side == "bottom" else plot_height)

    def _show_axis(self, side: str, axis: Axis, length: float) -> None:
        item = self._axis_items[side]
        if not axis.visible:
            item.hide()
            return
        item.show()
        item.set_tick_labels(axis, self.width() * (0.3 if self.figure.right.visible else 0.4))
        item.setPen(self.theme.border, width=self.pen_scale)
        item.setTextPen(self.theme.muted)
        item.setStyle(
            tickFont=create_figure_font(), tickLength=4, maxTickLevel=0, maxTextLevel=0, hideOverlappingLabels=False
        )
        item.setTickDensity(1.6)
        title = html.escape(elide_text(axis.label, length))
        # No SI prefix: it would turn 0.6 into 600, and append a suffix to the title.
        item.setLabel(title, siPrefixEnableRanges=(), color=self.theme.muted, **{"font-size": f"{FONT_PIXEL_SIZE}px"})
        item.resizeEvent()  # centres the new title
        if side == "bottom":
            item.setHeight(_get_bottom_axis_height(axis))
        else:
            item.setWidth(
                axis.width
                or item.measure_max_tick_width(*self.figure.box[2:]) + 14 + (TITLE_HEIGHT if axis.label else 0)
            )


def _get_bottom_axis_height(axis: Axis) -> int:
    return TICK_HEIGHT + (TITLE_HEIGHT if axis.label else 0) if axis.visible else 0


class _SmoothImageItem(pg.ImageItem):
    """An image that is interpolated unless it is magnified enough to show individual pixels."""

    def paint(self, painter: QPainter, *args: Any) -> None:
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, abs(self.sceneTransform().m11()) < 5)
        super().paint(painter, *args)


def _resolve_color(color_name: str, theme: Theme, opacity: float = 1) -> QColor:
    color = QColor(theme.colour(color_name))
    color.setAlphaF(opacity)
    return color


def _create_dots_item(dots: Dots, theme: Theme, pen_scale: float) -> QGraphicsItem:
    color, finite_mask = _resolve_color(dots.color, theme, dots.opacity), np.isfinite(dots.x + dots.y)
    pen, brush = (pg.mkPen(color, width=1.5 * pen_scale), None) if dots.hollow else (pg.mkPen(None), color)
    item = pg.ScatterPlotItem(
        x=dots.x[finite_mask], y=dots.y[finite_mask], size=dots.size, pen=pen, brush=pg.mkBrush(brush)
    )
    item.setAcceptedMouseButtons(Qt.MouseButton.NoButton)
    return item


def _create_crosses_item(crosses: Crosses, theme: Theme, pen_scale: float) -> QGraphicsItem:
    finite_mask, pen = (
        np.isfinite(crosses.x + crosses.y),
        pg.mkPen(_resolve_color(crosses.color, theme), width=1.5 * pen_scale),
    )
    item = pg.ScatterPlotItem(
        x=crosses.x[finite_mask], y=crosses.y[finite_mask], size=crosses.size, pen=pen, symbol=_CROSS
    )
    item.setAcceptedMouseButtons(Qt.MouseButton.NoButton)
    return item


def _create_lines_item(lines: Lines, theme: Theme, pen_scale: float) -> QGraphicsItem:
    style = Qt.PenStyle.DashLine if lines.dashed else Qt.PenStyle.SolidLine
    smooth = len(lines.x) <= MAX_ANTIALIASED_VERTEX_COUNT
    pen = pg.mkPen(_resolve_color(lines.color, theme, lines.opacity), width=lines.width * pen_scale, style=style)
    item = pg.PlotCurveItem(lines.x, lines.y, pen=pen, connect="finite", antialias=smooth or lines.width == 1)
    if lines.width > 1:  # a wide pen is far quicker on separate segments than on one path
        item.setSegmentedLineMode("on" if len(lines.x) > MAX_SINGLE_PATH_VERTEX_COUNT else "off")
    return item


def _create_area_item(area: Area, theme: Theme, pen_scale: float) -> QGraphicsItem:
    item = QGraphicsPathItem(pg.arrayToQPath(area.x.astype(float), area.y.astype(float)))
    item.setPen(pg.mkPen(None))
    item.setBrush(_resolve_color(area.color, theme, area.opacity))
    return item


def _create_raster_item(raster: Raster, theme: Theme, pen_scale: float) -> QGraphicsItem:
    item = (_SmoothImageItem if raster.smooth else pg.ImageItem)(raster.pixels, axisOrder="row-major", autoLevels=False)
    left, right, bottom, top = raster.box
    item.setRect(QRectF(left, bottom, right - left, top - bottom))
    return item


def _create_rule_item(rule: Rule, theme: Theme, pen_scale: float) -> QGraphicsItem:
    pen = pg.mkPen(theme.muted, width=pen_scale, style=Qt.PenStyle.DashLine)
    return pg.InfiniteLine(rule.at, angle=90 if rule.vertical else 0, pen=pen)


_ITEM_FACTORIES: dict[type, Callable[[Any, Theme, float], QGraphicsItem]] = {
    Dots: _create_dots_item,
    Crosses: _create_crosses_item,
    Lines: _create_lines_item,
    Area: _create_area_item,
    Raster: _create_raster_item,
    Rule: _create_rule_item,
    Labels: lambda labels, theme, _: LabelsItem(labels, theme),
}

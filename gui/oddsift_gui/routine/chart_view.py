"""A control chart widget, with a tooltip for the result under the pointer."""

import numpy as np
from PySide6.QtCore import QEvent, QPointF, QSize
from PySide6.QtGui import QMouseEvent, QWheelEvent
from PySide6.QtWidgets import QToolTip

from oddsift.routine.charts import Chart
from oddsift.routine.findings import format_day, format_point
from oddsift.routine.westgard import Breach
from oddsift_gui.figures.canvas import Canvas
from oddsift_gui.figures.control_chart import build_control_figure, compute_chart_points
from oddsift_gui.style import get_current_theme
from oddsift_gui.widgets.basic import format_tooltip

HOVER_RADIUS_PIXELS = 10


class ChartView(Canvas):
    def __init__(self) -> None:
        super().__init__()
        self.chart: Chart | None = None
        self.view_box.setMouseEnabled(False, False)
        self.setAccessibleName("Control chart")
        self.setMinimumHeight(220)

    def show_chart(self, chart: Chart, marked: Breach | None = None) -> None:
        self.chart, self._points = chart, compute_chart_points(chart)
        self.draw(build_control_figure(chart, marked), get_current_theme())
        self.setAccessibleDescription(self.figure.caption)

    def get_tooltip_text(self, pixel: QPointF) -> str:
        if self.chart is None or not len(self.chart.values):
            return ""
        (x, y), position, (pixel_width, pixel_height) = (
            self._points,
            self.view_box.mapSceneToView(pixel),
            self.view_box.viewPixelSize(),
        )
        distances = np.hypot((x - position.x()) / pixel_width, (y - position.y()) / pixel_height)
        if distances.min() > HOVER_RADIUS_PIXELS:
            return ""
        point_index = int(distances.argmin())
        result = self.chart.about.iloc[point_index]
        rules = [breach.rule for breach in self.chart.breaches if point_index in breach.points]
        lines = [
            f"{result['id']}, in {result['file']}",
            format_day(result["time"]),
            format_point(self.chart, point_index),
        ]
        return "\n".join([*lines, f"Rules: {', '.join(rules)}"] if rules else lines)

    def sizeHint(self) -> QSize:
        return QSize(600, 300)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        QToolTip.showText(
            event.globalPosition().toPoint(), format_tooltip(self.get_tooltip_text(event.position())), self
        )

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()

    def changeEvent(self, event: QEvent) -> None:
        if (
            event.type() == QEvent.Type.PaletteChange
            and getattr(self, "chart", None)
            and self.theme != get_current_theme()
        ):
            self.draw(self.figure, get_current_theme())
        super().changeEvent(event)

"""The running job's stage, progress and loss curve, with a Cancel button."""

import math

from PySide6.QtCore import QPointF, QTimer, Signal
from PySide6.QtGui import QPainter, QPaintEvent, QPen, QPolygonF
from PySide6.QtWidgets import QProgressBar, QWidget

from oddsift_gui.jobs import Jobs
from oddsift_gui.widgets.basic import STRETCH, create_button, create_label, create_row

REFRESH_INTERVAL_MS = 80
PROGRESS_BAR_MAXIMUM = 1000


class LossCurve(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.log_losses: list[float] = []
        self.setFixedSize(110, 20)
        self.setAccessibleName("Training error over time")
        self.setToolTip("The network's error as it trains. Training stops when this levels off.")

    def show_losses(self, losses: list[float]) -> None:
        sample = losses[:: len(losses) // self.width() + 1]
        self.log_losses = [math.log(loss) for loss in sample if 0 < loss < math.inf]
        self.setVisible(len(self.log_losses) > 1)
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        minimum, span = min(self.log_losses), max(self.log_losses) - min(self.log_losses) or 1
        x_scale, y_scale = (self.width() - 2) / (len(self.log_losses) - 1), (self.height() - 4) / span
        points = [
            QPointF(1 + index * x_scale, self.height() - 2 - (y - minimum) * y_scale)
            for index, y in enumerate(self.log_losses)
        ]
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(self.palette().link(), 1.5))
            painter.drawPolyline(QPolygonF(points))


class ProgressStrip(QWidget):
    """Shows the newest job. It polls on a timer, so that frequent progress updates cannot flood the event loop."""

    cancelled = Signal(object)  # the job's key

    def __init__(self, jobs: Jobs) -> None:
        super().__init__()
        self._jobs = jobs
        self.stage, self.losses = create_label(), LossCurve()
        self._progress_bar = QProgressBar(textVisible=False)
        self._progress_bar.setFixedWidth(200)
        self._progress_bar.setAccessibleName("Progress")
        self.cancel_button = create_button("Cancel", self.cancel, "link", "Stop this work (Esc)")
        self.setLayout(create_row(STRETCH, self.stage, self.losses, self._progress_bar, self.cancel_button, spacing=12))
        self._timer = QTimer(self, interval=REFRESH_INTERVAL_MS)
        self._timer.timeout.connect(self._refresh)
        jobs.changed.connect(self._refresh)
        self._refresh()

    def cancel(self) -> None:
        for job in self._jobs.titled_jobs[-1:]:
            self._jobs.cancel(job.key)
            self.cancelled.emit(job.key)

    def _refresh(self) -> None:
        if not self._jobs.titled_jobs:
            self._timer.stop()
            self.hide()
            return
        job = self._jobs.titled_jobs[-1]
        fraction = job.fraction
        self.stage.setText(f"{job.stage or job.title}…")
        self.losses.show_losses(job.losses)
        self._progress_bar.setMaximum(0 if fraction is None else PROGRESS_BAR_MAXIMUM)
        self._progress_bar.setValue(round((fraction or 0) * PROGRESS_BAR_MAXIMUM))
        self.show()
        self._timer.start()

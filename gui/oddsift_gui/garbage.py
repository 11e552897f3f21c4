"""Collects cyclic garbage on the GUI thread only: a worker that frees a discarded widget crashes Qt."""

import gc

from PySide6.QtCore import QObject, QTimer

COLLECTION_INTERVAL_MS = 150  # short, so that each collection scans few objects


class GuiThreadCollector(QTimer):
    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        gc.disable()
        self._is_full_collection_due = False
        self.timeout.connect(self._collect)
        self.start(COLLECTION_INTERVAL_MS)

    def schedule_full_collection(self) -> None:
        """Call this when a data set is closed. A full collection is too slow to run at any other time."""
        self._is_full_collection_due = True

    def release(self) -> None:
        self.stop()
        gc.enable()

    def _collect(self) -> None:
        if self._is_full_collection_due:
            self._is_full_collection_due = False
            gc.collect()
        elif gc.get_count()[0] > gc.get_threshold()[0]:
            gc.collect(1)

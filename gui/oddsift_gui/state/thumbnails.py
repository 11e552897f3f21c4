"""Thumbnails rendered on demand, in an LRU cache."""

from collections import OrderedDict

import numpy as np
from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QImage

from oddsift.data import Content
from oddsift_gui.figures.thumbnails import has_thumbnails, render_thumbnail
from oddsift_gui.jobs import Jobs

MAX_CACHE_SIZE = 400
MAX_PENDING_REQUESTS = 160  # more than a screenful: older requests have been scrolled past


class Thumbnails(QObject):
    thumbnail_ready = Signal(int)

    def __init__(self, jobs: Jobs, content: Content, parent: QObject) -> None:
        super().__init__(parent)
        self.available = has_thumbnails(content)
        self._jobs, self._content = jobs, content
        self._cache: OrderedDict[int, QImage] = OrderedDict()
        self._pending: dict[int, None] = {}

    def get(self, item: int) -> QImage | None:
        """Return the thumbnail of `item`, or None and request it; `thumbnail_ready` is emitted once it is cached."""
        if item in self._cache:
            self._cache.move_to_end(item)
            return self._cache[item]
        if self.available and item not in self._pending:
            self._request(item)
        return None

    def _request(self, item: int) -> None:
        self._pending[item] = None
        self._jobs.start((self, item), lambda _: self._render(item), lambda image: self._add_to_cache(item, image))
        if len(self._pending) > MAX_PENDING_REQUESTS:
            oldest = next(iter(self._pending))
            del self._pending[oldest]
            self._jobs.cancel((self, oldest))

    def _render(self, item: int) -> QImage:
        pixels = np.ascontiguousarray(render_thumbnail(self._content, item))
        height, width, channels = pixels.shape
        image_format = QImage.Format.Format_RGB888 if channels == 3 else QImage.Format.Format_RGBA8888
        return QImage(pixels.data, width, height, width * channels, image_format).copy()

    def _add_to_cache(self, item: int, image: QImage) -> None:
        del self._pending[item]
        self._cache[item] = image
        if len(self._cache) > MAX_CACHE_SIZE:
            self._cache.popitem(last=False)
        self.thumbnail_ready.emit(item)

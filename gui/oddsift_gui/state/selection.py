"""Which items are selected, shared by every view."""

import numpy as np
from PySide6.QtCore import QObject, Signal


class Selection(QObject):
    """`current` is the item that the item panel shows; it is always one of `items`, which is never empty."""

    changed = Signal()
    hover_changed = Signal()

    def __init__(self, item_count: int, parent: QObject) -> None:
        super().__init__(parent)
        self.items = np.zeros(1, dtype=np.int64)
        self.mask = np.arange(item_count) == 0
        self.current = 0
        self.hovered: int | None = None
        self.is_automatic = True  # until the user selects, the top-ranked item is selected automatically

    def select(self, items: np.ndarray | list[int], current: int | None = None) -> None:
        if len(items):
            self.pin()
            self._set_selection(np.asarray(items), int(items[0]) if current is None else current)

    def suggest(self, item: int) -> None:
        if self.is_automatic:
            self._set_selection(np.array([item]), item)

    def pin(self) -> None:
        """Prevent a new result from moving the selection, because the user is working with it."""
        self.is_automatic = False

    def toggle(self, item: int) -> None:
        if self.mask[item]:
            self.select(self.items[self.items != item])
        else:
            self.select(np.append(self.items, item), item)

    def hover(self, item: int | None) -> None:
        if item != self.hovered:
            self.hovered = item
            self.hover_changed.emit()

    def _set_selection(self, items: np.ndarray, current: int) -> None:
        self.items, self.current = items, current
        self.mask = np.zeros_like(self.mask)
        self.mask[items] = True
        self.changed.emit()

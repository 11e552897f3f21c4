"""The row type shared by the tables."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

MISSING_TEXT = "–"


@dataclass(frozen=True, eq=False)
class TextRows:
    """Rows are formatted lazily, because there may be very many."""

    caption: str
    headers: tuple[str, ...]
    subjects: np.ndarray  # the group or the series of each row
    item_subjects: np.ndarray  # (items,) the subject that each belongs to
    alerts: np.ndarray  # true for highlighted rows
    format_cells: Callable[[int], list[str]]  # from a subject

    def __len__(self) -> int:
        return len(self.subjects)

    def __getitem__(self, row: int) -> list[str]:
        return self.format_cells(int(self.subjects[row]))

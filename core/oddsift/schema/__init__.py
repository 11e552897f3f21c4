"""Decides the role of each column, from its structure first and from its header second."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import numpy as np

    from oddsift.data import Dataset


def get_numeric_values(dataset: Dataset, name: str) -> np.ndarray | None:
    """See `axes.get_numeric_values`. It is imported late, since the command line reads `roles` before numpy loads."""
    from oddsift.schema import axes

    return axes.get_numeric_values(dataset, name)

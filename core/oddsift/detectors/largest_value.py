"""The few values that lie furthest out."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from oddsift.detectors.base import Detector
from oddsift.progress import Progress


@dataclass
class LargestValue(Detector):
    """The mean size of a row's `count` largest values, which a distance would dilute among the rest."""

    name: ClassVar = "largest-value"
    label: ClassVar = "Most extreme value"

    count: int = 1

    def _fit(self, rows: np.ndarray, progress: Progress) -> np.ndarray:
        return self._score(rows, progress)

    def _score(self, rows: np.ndarray, progress: Progress) -> np.ndarray:
        abs_values = np.abs(rows)
        abs_values.partition(-self.count, axis=1)
        return abs_values[:, -self.count :].mean(axis=1)

    def describe(self) -> str:
        return "the largest absolute value" if self.count == 1 else f"the mean of the {self.count} largest values"

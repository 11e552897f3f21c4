"""A label for an item's name, which keeps its distinguishing parts when elided."""

import pandas as pd

from oddsift_gui.figures.name_fitting import NameFitter
from oddsift_gui.widgets.basic import ElidedLabel


class NameLabel(ElidedLabel):
    """Displays one of `ids`."""

    def __init__(self, ids: pd.Index, role: str) -> None:
        super().__init__(role)
        self._fitter = NameFitter(ids)

    def get_short_text(self) -> str:
        return self._fitter.fitted(self.text(), lambda text: self.fontMetrics().horizontalAdvance(text) <= self.width())

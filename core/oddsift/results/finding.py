"""Something that a check found about one item or several, beside their ranks."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Edit:
    """What one cell should say."""

    item: int
    column: str
    text: str  # with a decimal point; empty for a missing value


@dataclass(frozen=True, eq=False)
class Finding:
    check: str
    items: np.ndarray  # positions, from 0
    columns: tuple[str, ...] = ()
    facts: Mapping[str, Any] = field(default_factory=dict)  # plain values, from which the text is written
    view: str = "data"  # the view that shows it
    text: str = ""
    fix: tuple[Edit, ...] = ()  # what would mend it, if anything

    @property
    def positions(self) -> tuple[int, ...]:
        """From 1, as in the exports."""
        return tuple((self.items + 1).tolist())

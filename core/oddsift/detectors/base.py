"""The base class of detectors, and their shared settings."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from oddsift.errors import OddsiftError
from oddsift.progress import Progress, ignore_progress
from oddsift.settings import Setting

MIN_ROW_COUNT = 3


@dataclass
class Detector:
    """Settings go in the constructor, `fit` trains, and `score` scores new rows. Higher is more anomalous.

    After `fit`, `scores_` holds the scores of the training rows. All fitted state is in
    attributes that end in "_", each an array or a number, so a fitted detector is stored without pickle.
    """

    name: ClassVar[str]
    label: ClassVar[str]
    citation: ClassVar[str] = ""
    settings: ClassVar[tuple[Setting, ...]] = ()
    # A training row's score is what it would get as a new row, so the two can share a cut-off.
    leaves_one_out: ClassVar[bool] = True
    trains: ClassVar[bool] = False
    # Scores raised to this power grow like the root of a distance, which is close to normal.
    power: ClassVar[float] = 0.5

    def fit(self, rows: np.ndarray, progress: Progress = ignore_progress) -> Self:
        """Fit to `rows`, of shape (items, features), and return the detector."""
        rows = _validate_rows(rows)
        if len(rows) < MIN_ROW_COUNT:
            raise OddsiftError(f"{self.label} needs at least {MIN_ROW_COUNT} rows to learn from.")
        self.features_ = rows.shape[-1]
        self.chance_spread_ = 0.0  # the standard deviation of the scores of normally distributed rows, if known
        self.scores_ = self._fit(rows, progress)
        return self

    def score(self, rows: np.ndarray, progress: Progress = ignore_progress) -> np.ndarray:
        """Scores of shape (items,), for rows of shape (items, features) that were not among the training rows."""
        rows = _validate_rows(rows)
        if not hasattr(self, "scores_"):
            raise OddsiftError("Call fit before score.")
        if rows.shape[-1] != self.features_:
            raise OddsiftError(f"The detector learned from {self.features_} columns, but got {rows.shape[-1]}.")
        return self._score(rows, progress)

    def describe(self) -> str:
        """What the fitted detector does, as a noun phrase for a methods paragraph."""
        raise NotImplementedError

    def caveats(self) -> list[str]:
        """Sentences on each setting that was clamped and each shortcut that was taken."""
        return []

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return asdict(self)

    def set_params(self, **params: Any) -> Self:
        vars(self).update(asdict(replace(self, **params)))  # `replace` refuses a name that is no setting
        return self

    def state(self) -> dict[str, np.ndarray]:
        return {name: np.asarray(value) for name, value in vars(self).items() if name.endswith("_")}

    def restore(self, state: Mapping[str, np.ndarray]) -> Self:
        """Load the `state` of a fitted detector with the same settings."""
        vars(self).update({name: value if value.ndim else value.item() for name, value in state.items()})
        return self

    def _fit(self, rows: np.ndarray, progress: Progress) -> np.ndarray:
        raise NotImplementedError

    def _score(self, rows: np.ndarray, progress: Progress) -> np.ndarray:
        raise NotImplementedError


def describe_clamping(name: str, requested: float | None, used: float) -> list[str]:
    """Return a caveat if the setting `name` was lowered from `requested` to `used`."""
    if requested is None or requested <= used:
        return []
    return [f"The setting “{name}” was lowered from {requested:g} to {used:g}, the most that this data allows."]


def _validate_rows(rows: np.ndarray) -> np.ndarray:
    rows = np.asarray(rows)
    if rows.dtype.kind != "f":
        rows = rows.astype(float)
    if rows.ndim < 2 or not np.isfinite(rows).all():
        raise OddsiftError("A detector takes a two-dimensional array with no missing or infinite values.")
    return rows


DIMENSIONS = Setting(
    "dimensions",
    "Dimensions",
    "How many independent directions of variation the method keeps. Left empty, the method decides.",
    "integer",
    minimum=1,
    maximum=1000,
)
NEIGHBOURS = Setting(
    "k",
    "Neighbours",
    "How many neighbours each item is compared with: a count, or below 1 a share of the items.",
    "number",
    minimum=1e-6,
)

"""Items as points, or as distances, ready for a detector."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from oddsift.data import Subset
from oddsift.numerics.axes import PrincipalAxes
from oddsift.numerics.mds import ClassicalMds
from oddsift.numerics.neighbours import PRECOMPUTED, sample_representatives
from oddsift.work import RunContext

MAX_COORDINATE_COUNT = 32
# Principal axes are fitted to this many rows, or as many as make this many cells.
PCA_ROW_COUNT = 3000
PCA_CELL_COUNT = 2_000_000
Transform = Callable[[Subset[Any], RunContext], np.ndarray]


@dataclass(frozen=True, eq=False)
class Embedding:
    """Classical MDS of a space."""

    coordinates: Callable[[np.ndarray], np.ndarray]  # of rows of the space
    shares: np.ndarray  # each dimension's fraction of the variation


@dataclass(frozen=True, eq=False)
class Space:
    """A row is an item's features or, if "precomputed", its distances to the landmarks."""

    rows: np.ndarray  # of the training items
    place: Transform  # the out-of-sample transform; it treats each item independently
    metric: str = "euclidean"
    landmarks: np.ndarray | None = None  # the training items that detectors are fitted on; None for all of them
    min_scales: np.ndarray | float = 0.0  # minimum scale of each column, or of distances
    residual_df_fraction: float = 1.0  # residual degrees of freedom per row; below 1 for residuals from group means
    # Such residuals also sum to zero, so a group's others would explain any one. This names one of them for each.
    mates: np.ndarray | None = None

    @classmethod
    def from_transform(
        cls, train: Subset[Any], transform: Transform, work: RunContext, min_scales: np.ndarray | float = 0.0
    ) -> Space:
        return cls(transform(train, work), transform, min_scales=min_scales)

    @cached_property
    def embedding(self) -> Embedding:
        if self.metric == PRECOMPUTED:
            square = self.rows if self.landmarks is None else self.rows[self.landmarks]
            mds = ClassicalMds.fit(square, max(2, min(MAX_COORDINATE_COUNT, len(square) - 1)))
            return Embedding(mds.place, mds.shares)
        axes = PrincipalAxes.fit(
            self.rows[sample_representatives(self.rows, max(PCA_ROW_COUNT, PCA_CELL_COUNT // self.rows.shape[1]), 0)]
        )
        count = max(2, min(MAX_COORDINATE_COUNT, len(axes.variances)))
        explained_variance_ratios = np.pad(axes.variances, (0, 2))[:count] / (axes.variances.sum() or 1)
        return Embedding(lambda rows: axes.project(rows, count), explained_variance_ratios)

    def as_points(self, rows: np.ndarray) -> np.ndarray:
        """Return `rows` as coordinates, embedding them if they are precomputed distances."""
        return self.embedding.coordinates(rows) if self.metric == PRECOMPUTED else rows

"""Distance to the nearest neighbours, amplified where those neighbours lie close together."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from oddsift.detectors.knn import NearestNeighbours
from oddsift.numerics.neighbours import compute_knn_mean
from oddsift.progress import Progress

# In the thinning tail of a distribution, an item lies up to about this many times further out than its neighbours.
MAX_INLIER_CONTRAST = 2.5
MAX_AMPLIFICATION = 4.0
MIN_RELATIVE_SPACING = 0.02  # of `reach_`, so that noise-free data has a non-zero spacing


@dataclass
class Isolation(NearestNeighbours):
    """An item near a curve or a tight cluster is anomalous at a distance that would be normal in a tail."""

    name: ClassVar = "isolation"
    label: ClassVar = "Isolation"

    least_spacing: float = 0.0  # a lower bound on the spacing, since rounding makes rows coincide

    def _compute_mean_distances(self, rows: np.ndarray, progress: Progress, anchor_indices: np.ndarray) -> np.ndarray:
        if not hasattr(self, "spacings_"):
            spacings = super()._compute_mean_distances(rows[self.positions_], progress, np.arange(len(self.positions_)))
            self.spacings_ = (
                spacings + np.median(spacings) + max(MIN_RELATIVE_SPACING * self.reach_, self.least_spacing)
            )

        squared = self.metric == "euclidean"

        def amplify_distances(distances: np.ndarray, _: slice) -> np.ndarray:
            spacing = self.spacings_[distances.argmin(axis=1)]
            mean = compute_knn_mean(distances, self.k_, squared)
            contrast = np.divide(mean, MAX_INLIER_CONTRAST * spacing, out=np.ones_like(mean), where=spacing > 0)
            return mean * contrast.clip(1, MAX_AMPLIFICATION)

        return self._reduce_distances(rows, amplify_distances, progress, anchor_indices, squared)

    def describe(self) -> str:
        return f"{super().describe()}, raised where those lie much closer to their own"

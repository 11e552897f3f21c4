"""Mean distance to the nearest neighbours."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from oddsift.detectors.anchored import AnchoredDetector
from oddsift.detectors.base import describe_clamping
from oddsift.numerics.neighbours import (
    PRECOMPUTED,
    compute_knn_mean,
    compute_pairwise_distances,
    find_core,
    sample_representatives,
)
from oddsift.progress import Progress


@dataclass
class NearestNeighbours(AnchoredDetector):
    """With `trim`, neighbours come from the core alone, so a group of outliers cannot hide its members.

    Above `most_anchors` training rows, neighbours come from a sample of that many.

    Parameters
    ----------
    k : float, optional
        Neighbours: a count or, below 1, a fraction of the rows. Default 0.05.
    metric : {"euclidean", "cityblock", "precomputed"}
        With "precomputed", a row holds an item's distances to the training items.
    seed : int
        For the sample of anchors.
    trim : float
        The fraction of most remote rows that are nobody's neighbour.
    keep_clusters : bool
        Spare from trimming a cluster that lies no further off than the others do.
    most_anchors : int
        The size of that sample.

    Attributes
    ----------
    scores_ : ndarray of shape (items,)
        The training rows' scores.
    k_ : int
        The neighbours that were used.
    radii_ : ndarray of shape (sampled,)
        Mean distances to the core, of a sample of the training rows.
    """

    name: ClassVar = "knn"
    label: ClassVar = "Distance to neighbours"
    citation: ClassVar = "Angiulli F, Pizzuti C (2002). Fast outlier detection in high dimensional spaces. PKDD, 15–27."

    min_fractional_k: ClassVar = 3

    trim: float = 0.0
    keep_clusters: bool = True
    most_anchors: int = 5000

    def _fit(self, rows: np.ndarray, progress: Progress) -> np.ndarray:
        positions = sample_representatives(rows, self.most_anchors, self.seed)
        self.sampled_ = len(positions)
        # A sample of the anchors is enough to say how far apart the rows commonly are.
        subsample_indices = (
            positions if self.trim else positions[sample_representatives(rows[positions], 200, self.seed)]
        )
        distance_matrix = self._compute_distance_matrix(rows, subsample_indices)
        core = find_core(distance_matrix, self.trim, self.keep_clusters)
        self.radii_ = distance_matrix[:, core.members].sum(axis=1) / (core.members.sum() - core.members)
        self.reach_ = core.upper_quartile
        self._set_anchors(rows, positions[core.members] if self.trim else positions)
        self.k_ = self._resolve_k(0.05, len(rows), self.sampled_)
        # Each of two items gives half the variance of the distance between them.
        self.chance_spread_ = core.distance_sd / np.sqrt(2)
        return self._compute_mean_distances(rows, progress, self._get_anchor_indices(len(rows)))

    def _score(self, rows: np.ndarray, progress: Progress) -> np.ndarray:
        return self._compute_mean_distances(rows, progress, np.full(len(rows), -1))

    def _compute_mean_distances(self, rows: np.ndarray, progress: Progress, anchor_indices: np.ndarray) -> np.ndarray:
        squared = self.metric == "euclidean"
        return self._reduce_distances(
            rows, lambda distances, _: compute_knn_mean(distances, self.k_, squared), progress, anchor_indices, squared
        )

    def _compute_distance_matrix(self, rows: np.ndarray, positions: np.ndarray) -> np.ndarray:
        if self.metric == PRECOMPUTED:
            return rows[np.ix_(positions, positions)]
        return compute_pairwise_distances(rows[positions], rows[positions], self.metric)

    def describe(self) -> str:
        metric = {"euclidean": "Euclidean ", "cityblock": "L1 ", PRECOMPUTED: ""}[self.metric]
        core = f" after trimming the most remote {self.trim:.0%}" if self.trim else ""
        return f"the mean {metric}distance to the {self.k_} nearest neighbours{core}"

    def caveats(self) -> list[str]:
        if self.sampled_ < len(self.scores_):
            return [f"Neighbours were taken from a seeded sample of {self.sampled_:,} items; every item is scored."]
        return describe_clamping("k", self.k, self.k_)

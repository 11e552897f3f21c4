"""The residual of a row from the best affine combination of its nearest neighbours."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from oddsift.detectors.anchored import AnchoredDetector
from oddsift.numerics.clusters import MIN_CLUSTER_SIZE, assign_clusters, find_balanced_clusters
from oddsift.numerics.neighbours import compute_pairwise_distances, find_core, sample_representatives
from oddsift.progress import Progress

MAX_ANCHOR_COUNT = 1000
NEIGHBOUR_COUNT = 30
TRIM_FRACTION = 0.2  # so that a group of rows with the same anomaly cannot mask each other
SEGMENT_COUNT = 24  # of a curve: long enough to average its noise away, and short enough to show a peak
MIN_SCALE_RATIO = 0.3  # of the mean scale, so that a tiny deviation where all rows agree does not make a row remote
# A trimmed row is readmitted below this score, so that the far end of a manifold keeps its neighbours.
READMISSION_THRESHOLD = 1.5
RIDGE = 1e-4  # of the neighbours' mean squared distance
# Along a curved manifold, neighbours match a row only to about this fraction of their distance from it.
CURVATURE_TOLERANCE = 0.4
NULL_SCALE = 0.25  # simulated, on peaks that vary in height and position, and on growth curves


@dataclass
class LocalResidual(AnchoredDetector):
    """Detects a feature that no neighbour has, however much the rows vary otherwise. Inliers score about 1.

    A row's columns are the points of a curve. `mates` gives each training row another that may not be its neighbour.
    """

    name: ClassVar = "local-residual"
    label: ClassVar = "Unfamiliar features"

    stretches: int = SEGMENT_COUNT
    mates: np.ndarray | None = None

    def _fit(self, rows: np.ndarray, progress: Progress) -> np.ndarray:
        sample = sample_representatives(rows, MAX_ANCHOR_COUNT, self.seed)
        anchor_mask = _select_anchor_rows(rows[sample], self.stretches)
        mates = np.arange(len(rows)) if self.mates is None else self.mates
        sampled_mates = np.where(np.isin(mates[sample], sample), np.searchsorted(sample, mates[sample]), -1)
        anchor_mask |= (
            self._fit_anchors(rows[sample], np.flatnonzero(anchor_mask), sampled_mates, progress)
            < READMISSION_THRESHOLD
        )
        self.chance_spread_ = NULL_SCALE
        return self._fit_anchors(rows, sample[anchor_mask], mates, progress)

    def _fit_anchors(self, rows: np.ndarray, anchors: np.ndarray, mates: np.ndarray, progress: Progress) -> np.ndarray:
        """Use the rows at `anchors` as the neighbours, and return the scores of all `rows`."""
        self._set_anchors(rows, anchors)
        self.k_ = max(1, min(NEIGHBOUR_COUNT, len(anchors) - 1 - (self.mates is not None)))
        self.squares_ = compute_pairwise_distances(self.anchors_, self.anchors_, "euclidean") ** 2
        anchor_indices = self._get_anchor_indices(len(rows))
        excluded_anchors = np.where((mates >= 0) & (len(anchors) > 2), anchor_indices[mates], -1)

        def measure_block(distances: np.ndarray, block: slice) -> np.ndarray:
            mated = np.flatnonzero(excluded_anchors[block] >= 0)
            distances[mated, excluded_anchors[block][mated]] = np.finfo(np.float32).max
            return self._compute_distances(distances, block)

        measured = self._reduce_distances(rows, measure_block, progress, anchor_indices)
        # Noise-free rows leave nothing but the ridge's own error.
        self.noise_ = max(np.median(measured[:, 0]), np.sqrt(RIDGE * np.median(self.squares_)), 1e-100)
        return self._normalise_residuals(measured)

    def _score(self, rows: np.ndarray, progress: Progress) -> np.ndarray:
        return self._normalise_residuals(
            self._reduce_distances(rows, self._compute_distances, progress, np.full(len(rows), -1))
        )

    def _compute_distances(self, distances: np.ndarray, _: slice) -> np.ndarray:
        """(rows, 2): the distance to the neighbours' affine span, and to the nearest of them."""
        nearest = np.argpartition(distances, self.k_ - 1, axis=1)[:, : self.k_]
        squares = np.take_along_axis(distances, nearest, 1) ** 2
        between = self.squares_[nearest[:, :, None], nearest[:, None]]
        unit = squares.mean(axis=1) + 1e-200
        gram = (squares[:, :, None] + squares[:, None] - between) / (2 * unit[:, None, None]) + RIDGE * np.eye(self.k_)
        weights = np.linalg.solve(gram, np.ones((len(gram), self.k_, 1)))
        return np.sqrt(np.column_stack([unit / weights.sum(axis=(1, 2)).clip(1e-3), squares.min(axis=1)]))

    def _normalise_residuals(self, measured: np.ndarray) -> np.ndarray:
        residual, nearest = measured.T
        tangential_distance = np.sqrt((nearest**2 - residual**2).clip(0))
        return residual / np.hypot(self.noise_, CURVATURE_TOLERANCE * tangential_distance)

    def describe(self) -> str:
        return f"the residual from the best mix of the {self.k_} nearest neighbours"


def _select_anchor_rows(rows: np.ndarray, segment_count: int) -> np.ndarray:
    """Return a mask of the rows that may be neighbours. Each of several balanced classes keeps its own core."""
    parts = np.array_split(rows, min(segment_count, rows.shape[1]), axis=1)
    means = np.column_stack([part.mean(axis=1) for part in parts])
    centres = find_balanced_clusters(means)
    classes = np.zeros(len(rows), int) if centres is None else assign_clusters(means, centres)
    anchor_mask = np.ones(len(rows), bool)
    for class_mask in (classes == number for number in np.flatnonzero(np.bincount(classes) >= MIN_CLUSTER_SIZE)):
        anchor_mask[class_mask] = _compute_core_mask(np.diff(means[class_mask]))
    return anchor_mask


def _compute_core_mask(differences: np.ndarray) -> np.ndarray:
    """Return the core of the standardised `differences`.

    Unstandardised, a small peak on a flat segment would stay in it.
    """
    centred = differences - np.median(differences, axis=0)
    scales = np.median(np.abs(centred), axis=0)
    scaled = centred / (np.maximum(scales, MIN_SCALE_RATIO * scales.mean()) if scales.any() else 1)
    return find_core(compute_pairwise_distances(scaled, scaled, "euclidean"), TRIM_FRACTION).members

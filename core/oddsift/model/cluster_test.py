"""Tests values against the median of their own cluster, where the data has several clusters of like size."""

from typing import Any

import numpy as np

from oddsift.calibration.null import DEVIATIONS, NullDistribution
from oddsift.data import Subset
from oddsift.kinds.base import Features
from oddsift.numerics.clusters import assign_clusters, find_balanced_clusters
from oddsift.numerics.scaling import compute_sorted_quantiles
from oddsift.work import RunContext


class WithinClusterTest:
    """`train_values` has shape (n_train_items, n_columns), and `centres` lie in the main space of `features`."""

    def __init__(
        self, features: Features[Any], centres: np.ndarray, train_values: np.ndarray, min_scales: Any, work: RunContext
    ) -> None:
        self._features, self._centres = features, centres
        self._medians = self.compute_medians(features.train_items, train_values, work)
        deviations = train_values - self._medians[self.assign_clusters(features.train_items, work)]
        self._null = NullDistribution(deviations, min_scales=min_scales, null_prior=DEVIATIONS)

    @classmethod
    def fit(
        cls, features: Features[Any], train_values: np.ndarray, min_scales: Any, work: RunContext
    ) -> WithinClusterTest | None:
        """Return None if the training items have no such clusters."""
        main = features.space(features.main, work)
        centres = find_balanced_clusters(main.as_points(main.rows))
        return None if centres is None else cls(features, centres, train_values, min_scales, work)

    def assign_clusters(self, items: Subset[Any], work: RunContext) -> np.ndarray:
        features, main = self._features, self._features.main
        return assign_clusters(
            features.space(main, work).as_points(features.get_rows(main, items, work)), self._centres
        )

    def compute_medians(self, items: Subset[Any], values: np.ndarray, work: RunContext) -> np.ndarray:
        """Return the medians of `values` with shape (n_clusters, n_columns), NaN for a cluster without items."""
        clusters = self.assign_clusters(items, work)
        members = (np.sort(values[clusters == cluster], axis=0) for cluster in range(len(self._centres)))
        return np.array([compute_sorted_quantiles(own, 0.5) if len(own) else values[0] * np.nan for own in members])

    def compute_p_values(self, items: Subset[Any], values: np.ndarray, work: RunContext) -> np.ndarray:
        deviations = values - self._medians[self.assign_clusters(items, work)]
        train_mask = items.find_indices_in(self._features.train_items) >= 0
        return self._null.compute_min_p_values(deviations, train_mask, work.progress)[0]

"""Whether the map of the curves shows a tight group that lies clearly apart from the rest."""

import numpy as np

from oddsift.detectors import MdsLof
from oddsift.numerics.neighbours import compute_knn_mean, compute_pairwise_distances, sample_representatives

SUBSAMPLE_SIZE = 600
# Local outlier factors with k = 0.75 n. A single cluster has them near 1, and seldom any above MIN_OUTLIER_LOF.
MAX_INLIER_LOF = 1.1
MIN_OUTLIER_LOF = 1.5
# With fewer inliers, the embedding shows classes or a long tail, and the factors are uninformative.
MIN_INLIER_FRACTION = 0.8
MIN_GROUP_SIZE = 3
MIN_GROUP_FRACTION = 0.015
MAX_SPACING_TO_GAP_RATIO = 0.5  # a member's distance to its nearest fellow members, over its distance to the inliers


def has_separate_group(coordinates: np.ndarray) -> bool:
    """`coordinates` is (items, 2)."""
    points = coordinates[sample_representatives(coordinates, SUBSAMPLE_SIZE, seed=0)]
    factors = MdsLof().fit(points).scores_
    inliers, outliers = points[factors < MAX_INLIER_LOF], points[factors > MIN_OUTLIER_LOF]
    if len(inliers) < MIN_INLIER_FRACTION * len(points) or len(outliers) < MIN_GROUP_SIZE:
        return False
    outlier_distances = compute_pairwise_distances(outliers, outliers, "euclidean")
    np.fill_diagonal(outlier_distances, np.inf)
    gaps = compute_pairwise_distances(outliers, inliers, "euclidean").min(axis=1)
    member_count = np.count_nonzero(
        compute_knn_mean(outlier_distances, MIN_GROUP_SIZE - 1) < MAX_SPACING_TO_GAP_RATIO * gaps
    )
    return bool(member_count >= max(MIN_GROUP_SIZE, MIN_GROUP_FRACTION * len(points)))

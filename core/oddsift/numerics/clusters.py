"""Detection of well-separated clusters of similar size, such as the treatments of an experiment."""

import numpy as np

from oddsift.numerics.neighbours import compute_pairwise_distances, sample_representatives

SUBSAMPLE_SIZE = 500
MAX_CLUSTER_COUNT = 12
MIN_CLUSTER_SIZE = 3
MAX_CLUSTER_FRACTION = 0.7  # if one cluster is larger, the other rows are outliers from it
MIN_COVERED_FRACTION = 0.85
# Minimum distance between two centres, in standard deviations along the line that joins them. The two halves of a
# single cluster reach 3.5.
MIN_SEPARATION = 4.5
# The same in cluster radii, since in high dimensions any two halves are separated along that line.
MIN_SEPARATION_IN_RADII = 1.2
# Simulated: n rows of a single cluster rarely split further apart than MIN_SEPARATION + this / n.
SMALL_SAMPLE_SEPARATION = 14


def find_balanced_clusters(rows: np.ndarray) -> np.ndarray | None:
    """Return the cluster centres, of shape (clusters, features), or None if `rows` have no such clusters."""
    from scipy.cluster.hierarchy import fcluster, linkage

    sample = rows[sample_representatives(rows, SUBSAMPLE_SIZE, 0)].astype(float)
    tree = linkage(sample, "ward")
    for count in range(min(MAX_CLUSTER_COUNT, len(sample) // MIN_CLUSTER_SIZE), 1, -1):
        labels = fcluster(tree, count, "maxclust")
        cluster_sizes = np.bincount(labels)
        median_size = np.median(cluster_sizes[labels])
        clusters = [
            sample[labels == label] for label in np.flatnonzero(cluster_sizes >= max(MIN_CLUSTER_SIZE, median_size / 3))
        ]
        covered = sum(map(len, clusters))
        if (
            covered >= MIN_COVERED_FRACTION * len(sample)
            and cluster_sizes.max() <= MAX_CLUSTER_FRACTION * covered
            and _are_separated(clusters)
        ):
            return np.array([np.median(cluster, axis=0) for cluster in clusters])
    return None


def assign_clusters(rows: np.ndarray, centres: np.ndarray) -> np.ndarray:
    return compute_pairwise_distances(rows, centres, "euclidean").argmin(axis=1)


def _are_separated(clusters: list[np.ndarray]) -> bool:
    centres = [cluster.mean(axis=0) for cluster in clusters]
    for first, second in zip(*np.triu_indices(len(clusters), 1), strict=True):
        line = centres[first] - centres[second]
        distance = np.linalg.norm(line)
        centred = np.vstack([clusters[index] - centres[index] for index in (first, second)])
        scale, radius = (centred @ line / distance).std(ddof=2), np.sqrt((centred**2).sum(axis=1).mean())
        if distance < max(
            (MIN_SEPARATION + SMALL_SAMPLE_SEPARATION / len(centred)) * scale, MIN_SEPARATION_IN_RADII * radius
        ):
            return False
    return True

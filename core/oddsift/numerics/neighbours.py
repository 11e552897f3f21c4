"""Distances between rows, subsampling, and the trimmed core of a data set."""

from dataclasses import dataclass

import numpy as np

PRECOMPUTED = "precomputed"
# A block of distances this size stays in the processor's cache.
BLOCK_CELLS = 250_000
# Within both limits, direct differences are fast enough, and exact.
MAX_DIRECT_FEATURE_COUNT = 8
MAX_DIRECT_ROW_COUNT = 2000
MAX_ARGMIN_K = 5  # up to this k, repeated argmin is faster than partitioning
# Above this many cells, float32 features are multiplied without conversion, in half the time.
FLOAT32_SIZE_THRESHOLD = 500_000
# Relative to the squared norms, by item size in bytes. Subtracting it gives duplicates a distance of exactly 0.
ROUNDING_TOLERANCES = {4: 2e-6, 8: 1e-13}
# Remoteness is the mean distance to the neighbours between these rank fractions, beyond any group of outliers.
REMOTENESS_QUANTILES = (0.15, 0.22)
# A row is in a cluster if the nearest 2% of the data lie closer to it than they do for the sparsest 15% of the rows.
CLUSTER_NEIGHBOUR_FRACTION = 0.02
DENSITY_QUANTILE = 0.85
# A cluster resembles the others if its gap from the core is within this multiple of `Core.upper_quartile`.
MAX_CLUSTER_GAP_RATIO = 1.2
# It is separate if that gap exceeds this multiple of its internal spacing.
MIN_GAP_TO_SPACING_RATIO = 1.25


class DistanceCalculator:
    """Gives the (rows, others) distances for any rows; `metric` is "euclidean" or "cityblock"."""

    def __init__(self, others: np.ndarray, metric: str) -> None:
        self._others, self._metric = others, metric
        self._uses_matrix_product = metric == "euclidean" and (
            others.shape[1] > MAX_DIRECT_FEATURE_COUNT or len(others) > MAX_DIRECT_ROW_COUNT
        )
        # The map's two dimensions are not worth the twentieth of a second that scipy.spatial takes to load.
        self._is_planar = metric == "euclidean" and others.shape[1] == 2 and not self._uses_matrix_product
        if self._uses_matrix_product:
            precision = np.float32 if others.dtype == np.float32 and others.size > FLOAT32_SIZE_THRESHOLD else float
            self._centre = np.median(others[:31], axis=0).astype(precision)  # keeps the product from losing digits
            centred, squared_norms = self._centre_rows(others)
            self._factor = np.vstack([-2 * centred.T, np.ones_like(squared_norms), squared_norms])

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        if not (self._uses_matrix_product or self._is_planar):
            from scipy.spatial.distance import cdist

            return cdist(rows, self._others, self._metric)
        squares = self.compute_squares(rows)
        return np.sqrt(squares, out=squares)

    def compute_squares(self, rows: np.ndarray) -> np.ndarray:
        if self._is_planar:
            x_offsets, y_offsets = (
                np.subtract.outer(rows[:, index], self._others[:, index], dtype=float) for index in range(2)
            )
            return x_offsets**2 + y_offsets**2
        if not self._uses_matrix_product:
            return self(rows) ** 2
        # With each row's squared length appended, one product gives |a|² - 2ab + |b|².
        centred, squared_norms = self._centre_rows(rows)
        squares = (np.column_stack([centred, squared_norms, np.ones_like(squared_norms)]) @ self._factor).astype(
            float, copy=False
        )
        zeros = np.zeros(len(self._others))  # numpy vectorises the maximum with a row, but not with a number
        return np.maximum(squares, zeros, out=squares)

    def _centre_rows(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        centred = rows - self._centre
        return centred, np.einsum("ij,ij->i", centred, centred) * (1 - ROUNDING_TOLERANCES[self._centre.dtype.itemsize])


def compute_pairwise_distances(rows: np.ndarray, others: np.ndarray, metric: str) -> np.ndarray:
    return DistanceCalculator(others, metric)(rows)


def get_block_row_count(other_count: int, feature_count: int) -> int:
    """Return the number of rows per block for distances to `other_count` rows."""
    return max(BLOCK_CELLS // other_count, min(400, 4 * feature_count) if feature_count > 32 else 16)


def sample_representatives(rows: np.ndarray, max_count: int, seed: int) -> np.ndarray:
    """Return the indices of at most `max_count` rows, evenly spaced by distance from the centre.

    The selection does not depend on the order of the rows.
    """
    if len(rows) <= max_count:
        return np.arange(len(rows))
    flat = rows.reshape(len(rows), -1)
    centre = flat.mean(axis=0)
    step = max(1, BLOCK_CELLS // flat.shape[1])
    remoteness = np.concatenate([np.abs(flat[i : i + step] - centre).sum(axis=1) for i in range(0, len(flat), step)])
    picks = (np.arange(max_count) + np.random.default_rng(seed).random()) * len(rows) / max_count
    return np.sort(np.argsort(remoteness, kind="stable")[picks.astype(int)])


def argsort_by_hash(rows: np.ndarray) -> np.ndarray:
    """Return the row indices in a pseudorandom order derived from each row's values.

    A prefix is a sample that barely depends on the other rows, their order or the seed. Duplicate rows get distinct
    hashes.
    """
    from pandas import Series
    from pandas.util import hash_array

    bits = np.ascontiguousarray(rows, float).view(np.uint64)
    digests = hash_array(bits @ (hash_array(np.arange(rows.shape[1])) | np.uint64(1)))
    copies = Series(digests).groupby(digests, sort=False).cumcount().to_numpy(np.uint64)
    return np.argsort(hash_array(digests + copies))


def compute_knn_mean(distances: np.ndarray, k: int, squared: bool = False) -> np.ndarray:
    """Return the mean of each row's `k` smallest `distances`.

    Overwrites `distances`, since a copy would cost as much as the search.
    """
    if k <= MAX_ARGMIN_K:
        rows, nearest = np.arange(len(distances)), np.empty((len(distances), k))
        for rank in range(k):
            columns = distances.argmin(axis=1)
            nearest[:, rank], distances[rows, columns] = distances[rows, columns], np.inf
    else:
        distances.partition(k - 1, axis=1)
        nearest = distances[:, :k]
    return (np.sqrt(nearest) if squared else nearest).mean(axis=1)


@dataclass(frozen=True, eq=False)
class Core:
    members: np.ndarray  # true for the rows left after trimming the most remote
    clustered: np.ndarray  # true for rows in a dense cluster that lies no further off than the others do
    upper_quartile: float  # of the distances between members
    distance_sd: float  # the standard deviation of those distances


def find_core(distances: np.ndarray, trim: float, keep_clusters: bool = True) -> Core:
    """Trim the fraction `trim` of most remote rows, given their square matrix of `distances`.

    Remoteness is the mean distance to the nearest fifth of the data, so that a smaller group of outliers cannot mask
    itself. One of many similar clusters would be trimmed too; with `keep_clusters` it is readmitted, because it lies no
    further from the rest than they lie from each other.
    """
    count = len(distances)
    ordered = np.sort(distances, axis=1)
    first_rank = round(REMOTENESS_QUANTILES[0] * count) if keep_clusters else 0
    remoteness = ordered[:, first_rank : max(3, round(REMOTENESS_QUANTILES[1] * count) + 1)].mean(axis=1)
    members = remoteness <= np.quantile(remoteness, 1 - trim, method="higher")
    inner = distances[np.ix_(members, members)]
    between = inner[np.triu_indices(len(inner), 1)]
    upper_quartile = float(np.quantile(between, 0.75))
    sparseness = ordered[:, min(count - 1, max(2, round(CLUSTER_NEIGHBOUR_FRACTION * count)))]
    gaps = distances[:, members].min(axis=1)
    clustered = (
        (sparseness <= np.quantile(sparseness, DENSITY_QUANTILE))
        & (gaps <= MAX_CLUSTER_GAP_RATIO * upper_quartile)
        & keep_clusters
    )
    return Core(
        members | (clustered & (gaps > MIN_GAP_TO_SPACING_RATIO * sparseness)),
        clustered,
        upper_quartile,
        float(between.std()),
    )

"""Classical (Torgerson) multidimensional scaling."""

from dataclasses import dataclass

import numpy as np

# Above this many items, Lanczos iteration finds the few leading axes sooner than a full decomposition.
LANCZOS_SIZE_THRESHOLD = 600


@dataclass(frozen=True, eq=False)
class ClassicalMds:
    """Embeds any item from its distances to the training items (Gower's formula)."""

    mean_squares: np.ndarray  # (mapped,)
    weights: np.ndarray  # (mapped, dimensions)
    shares: np.ndarray  # (dimensions,) of the total variation

    @classmethod
    def fit(cls, distances: np.ndarray, dimensions: int) -> ClassicalMds:
        gram = distances.astype(float) ** 2
        mean_squares = gram.mean(axis=0)
        gram -= mean_squares[:, None] + (mean_squares - mean_squares.mean())
        gram *= -0.5
        if len(gram) > max(LANCZOS_SIZE_THRESHOLD, 4 * dimensions) and gram.any():
            from scipy.sparse.linalg import eigsh

            start = np.random.default_rng(0).normal(size=len(gram))
            values, vectors = eigsh(gram, dimensions, which="LA", v0=start)
        else:
            values, vectors = np.linalg.eigh(gram)
        kept_indices = np.flatnonzero(values > 1e-10 * values[-1])[::-1][:dimensions]
        values, vectors = values[kept_indices], vectors[:, kept_indices]
        vectors *= np.sign(vectors[np.abs(vectors).argmax(axis=0), np.arange(len(kept_indices))])
        padding = (0, dimensions - len(kept_indices))
        # Non-Euclidean distances give negative eigenvalues, which shrink the trace.
        explained_variance_ratios = values / max(np.trace(gram), values.sum(), 1e-300)
        return cls(
            mean_squares,
            np.pad(vectors / np.sqrt(values), ((0, 0), padding)),
            np.pad(explained_variance_ratios, padding),
        )

    def place(self, distances: np.ndarray) -> np.ndarray:
        return 0.5 * (self.mean_squares - distances.astype(float) ** 2) @ self.weights

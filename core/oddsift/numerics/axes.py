"""Principal axes and the estimate of intrinsic dimension."""

from dataclasses import dataclass

import numpy as np

JOLLIFFE_VARIANCE_FRACTION = 0.7


@dataclass(frozen=True, eq=False)
class PrincipalAxes:
    centre: np.ndarray  # (features,)
    directions: np.ndarray  # (features, rank), orthonormal
    variances: np.ndarray  # (rank,) descending, positive
    rows: int

    @classmethod
    def fit(cls, rows: np.ndarray) -> PrincipalAxes:
        """Compute the exact axes of `rows` from the covariance or the Gram matrix, whichever is smaller."""
        centre = rows.mean(axis=0, dtype=float)
        centred = rows - centre
        is_wide = rows.shape[1] > len(rows)
        eigenvalues, vectors = np.linalg.eigh(centred @ centred.T if is_wide else centred.T @ centred)
        kept_indices = np.flatnonzero(eigenvalues > max(eigenvalues[-1] * 1e-13, 1e-24 * (centre @ centre)))[::-1]
        eigenvalues, vectors = eigenvalues[kept_indices], vectors[:, kept_indices]
        directions = centred.T @ (vectors / np.sqrt(eigenvalues)) if is_wide else vectors
        # The sign of an axis is arbitrary; fixing it keeps an embedding from flipping between runs.
        directions *= np.sign(directions[np.abs(directions).argmax(axis=0), np.arange(len(kept_indices))])
        return cls(centre, directions, eigenvalues / max(len(rows) - 1, 1), len(rows))

    def project(self, rows: np.ndarray, dimensions: int) -> np.ndarray:
        """(rows, dimensions) coordinates; zero in dimensions that the data does not have."""
        coordinates = (rows - self.centre) @ self.directions[:, :dimensions]
        return np.pad(coordinates, ((0, 0), (0, dimensions - coordinates.shape[1])))

    @property
    def intrinsic_dimension(self) -> int:
        """The number of axes with at least 0.7 of the mean feature variance (Jolliffe's rule).

        With fewer than 5 rows per feature, noise alone passes that threshold, so an axis must also pass Gavish and
        Donoho's threshold on the singular values.
        """
        features = len(self.centre)
        count = int((self.variances >= JOLLIFFE_VARIANCE_FRACTION * self.variances.sum() / features).sum())
        if count and self.rows < 5 * features:
            ratio = min(self.rows, features) / max(self.rows, features)
            factor = 0.56 * ratio**3 - 0.95 * ratio**2 + 1.82 * ratio + 1.43
            spectrum = np.pad(self.variances, (0, max(0, min(self.rows - 1, features) - len(self.variances))))
            count = min(count, int((self.variances > factor**2 * np.median(spectrum)).sum()))
        return max(count, 1)

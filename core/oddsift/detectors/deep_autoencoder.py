"""A nonlinear autoencoder that measures distance along the manifold and distance off it."""

from dataclasses import dataclass
from itertools import pairwise as consecutive
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from oddsift.detectors import training
from oddsift.detectors.base import DIMENSIONS, Detector, describe_clamping
from oddsift.numerics.axes import PrincipalAxes
from oddsift.numerics.ellipsoid import RegularisedGaussian
from oddsift.numerics.neighbours import compute_pairwise_distances, find_core, sample_representatives
from oddsift.numerics.usual_range import RobustScoreScaler
from oddsift.progress import Progress, ignore_progress

if TYPE_CHECKING:
    from torch import Tensor

HIDDEN_WIDTH = 32
MAX_INPUT_COUNT = 64
# Keeps the code near a standard normal, so that leverage in it means something.
CODE_PENALTY_WEIGHT = 0.01
# On noise-free data the network's own small errors would otherwise count as orthogonal distance.
MIN_DISTANCE_THRESHOLD = 0.15
# Beyond this relative score distance the manifold is extrapolated, so more orthogonal distance is allowed.
EXTRAPOLATION_THRESHOLD = 0.9


@dataclass
class DeepAutoencoder(Detector):
    """Two hidden layers a side, with a linear path around them that starts as the principal axes.

    It is trained on the rows near the core, and its loss is the error's length rather than its square, so
    that outliers have little influence. The score joins both distances, each in units of its inlier threshold.

    Parameters
    ----------
    dimensions : int, optional
        The width of the bottleneck. Default: the data's intrinsic dimension.
    seed : int
        For the first weights and the batches.

    Attributes
    ----------
    scores_ : ndarray of shape (items,)
        The training rows' scores.
    dimensions_ : int
        The dimensions that were used.
    edges_ : ndarray of shape (2,)
        The inlier thresholds of the score distance and the orthogonal distance.
    losses_ : ndarray of shape (checks,)
        The loss as training went on.
    """

    name: ClassVar = "deep-autoencoder"
    label: ClassVar = "Deep autoencoder"
    settings: ClassVar = (DIMENSIONS,)
    leaves_one_out: ClassVar = False
    trains: ClassVar = True

    dimensions: int | None = None
    seed: int = 0

    def _fit(self, rows: np.ndarray, progress: Progress) -> np.ndarray:
        progress(training.STAGE, 0.0)
        inliers, local_dimension = self._select_near_core(rows[sample_representatives(rows, 2500, self.seed)])
        axes = PrincipalAxes.fit(inliers)
        # A small sample cannot determine many inputs; the truncated axes still count as orthogonal distance.
        inputs = max(1, min(len(axes.variances), MAX_INPUT_COUNT, max(3, len(inliers) // 4)))
        self.dimensions_ = max(
            1, min(self.dimensions or min(axes.intrinsic_dimension, local_dimension, inputs - 1), inputs)
        )
        order = _order_independent_axes_first(axes.project(inliers, inputs), self.dimensions_)
        self.centre_, self.directions_ = axes.centre, axes.directions[:, order[: len(axes.variances)]]
        self.unit_ = float(np.sqrt(axes.variances[:inputs].sum() / inputs)) or 1.0
        weights, self.losses_ = training.train_network(
            self._initialise_weights(self._project_inputs(inliers).std(axis=0).clip(1e-6)),
            _compute_loss,
            self._project_inputs(inliers),
            batch=256,
            learning_rate=lambda step: 0.01 * 0.998**step,
            max_step_count=int(np.clip(2 * len(inliers), 100, 1500)),
            patience=20,
            seed=self.seed,
            progress=progress,
        )
        self.weights_ = np.concatenate([part.ravel() for part in weights])
        code = RegularisedGaussian.fit(self._run_network(inliers, progress)[:, :-1], 1e-6)
        self.code_centre_, self.code_directions_ = code.centre, code.directions
        self.code_variances_, self.code_ridge_ = code.variances, code.ridge
        distances = self._compute_distances(rows, progress)
        self.edges_ = np.array([RobustScoreScaler.fit(distance).edge for distance in distances.T]).clip(
            MIN_DISTANCE_THRESHOLD
        )
        return self._combine_distances(self._normalise_distances(distances))

    def split(self, rows: np.ndarray, progress: Progress = ignore_progress) -> np.ndarray:
        """Return the score and orthogonal distances, of shape (rows, 2), where 1 is the upper limit of the inliers."""
        return self._normalise_distances(self._compute_distances(rows, progress))

    def _compute_distances(self, rows: np.ndarray, progress: Progress) -> np.ndarray:
        outputs = self._run_network(rows, progress)
        code = RegularisedGaussian(self.code_centre_, self.code_directions_, self.code_variances_, self.code_ridge_)
        truncation_error = ((rows - self.centre_) ** 2).sum(axis=1) / self.unit_**2 - (
            self._project_inputs(rows) ** 2
        ).sum(axis=1)
        squares = np.column_stack(
            [code.compute_squared_distances(outputs[:, :-1]), outputs[:, -1] + truncation_error.clip(0)]
        )
        return np.sqrt(squares)

    def _normalise_distances(self, distances: np.ndarray) -> np.ndarray:
        score_distance, orthogonal_distance = (distances / self.edges_).T
        return np.column_stack(
            [score_distance, orthogonal_distance / np.maximum(score_distance / EXTRAPOLATION_THRESHOLD, 1) ** 2]
        )

    def _score(self, rows: np.ndarray, progress: Progress) -> np.ndarray:
        return self._combine_distances(self.split(rows, progress))

    def _combine_distances(self, distances: np.ndarray) -> np.ndarray:
        return np.hypot(*distances.T)

    def _select_near_core(self, rows: np.ndarray) -> tuple[np.ndarray, int]:
        """Return the rows linked to the core by short steps, and their local dimension (Levina and Bickel)."""
        subsample = rows[sample_representatives(rows, 1000, self.seed)]
        distances = compute_pairwise_distances(subsample, subsample, "euclidean")
        core = find_core(distances, 0.2)
        nearest = np.sort(distances, axis=1)[:, 1:11]
        nearest = nearest[nearest[:, 0] > 0]
        growth = np.log(nearest[:, -1:] / nearest[:, :-1]).mean() if len(nearest) else 1.0
        step = max(0.6 * core.upper_quartile, 1.5 * np.median(nearest[:, 0]) if len(nearest) else 0)
        near, added = np.zeros(len(rows), dtype=bool), subsample[core.members]
        while len(added) and not near.all():
            pending_indices = np.flatnonzero(~near)
            reached = pending_indices[
                compute_pairwise_distances(rows[pending_indices], added, "euclidean").min(axis=1) <= step
            ]
            near[reached], added = True, rows[reached]
        return rows[near], round(1 / max(growth, 1e-3))

    def _project_inputs(self, rows: np.ndarray) -> np.ndarray:
        axes = PrincipalAxes(self.centre_, self.directions_, np.zeros(0), 0)
        return axes.project(rows, max(1, self.directions_.shape[1])) / self.unit_

    def _initialise_weights(self, scales: np.ndarray) -> list[np.ndarray]:
        rng, weights = np.random.default_rng(self.seed), []
        inputs, code = len(scales), self.dimensions_
        linear = np.eye(inputs, code)
        for skip in (linear / scales[:code], (linear * scales[:code]).T):
            weights.append(skip)
            for layer, (input_width, output_width) in enumerate(
                consecutive((len(skip), HIDDEN_WIDTH, HIDDEN_WIDTH, skip.shape[1]))
            ):
                weights += [
                    rng.normal(size=(input_width, output_width)) / np.sqrt(input_width) * (layer < 2),
                    np.zeros(output_width),
                ]
        return weights

    def _run_network(self, rows: np.ndarray, progress: Progress) -> np.ndarray:
        """Return each row's code, followed by its squared error."""
        inputs = self._project_inputs(rows)
        shapes = self._initialise_weights(np.ones(inputs.shape[1]))
        pieces = np.split(self.weights_, np.cumsum([part.size for part in shapes])[:-1])
        weights = [piece.reshape(part.shape) for piece, part in zip(pieces, shapes, strict=True)]
        return training.apply_network(_compute_code_and_error, weights, inputs, progress)

    def describe(self) -> str:
        return (
            f"the leverage in the {self.dimensions_}-dimensional code and the reconstruction error "
            f"of a robustly trained autoencoder with two {HIDDEN_WIDTH}-unit layers a side"
        )

    def caveats(self) -> list[str]:
        return describe_clamping("dimensions", self.dimensions, self.dimensions_)


def _order_independent_axes_first(coordinates: np.ndarray, count: int) -> list[int]:
    """Return an order of the principal axes whose first `count` best predict the others.

    The leading axis of a curved manifold may come from its curvature; a code initialised on it would fold the manifold.
    """
    sample = coordinates[:: 1 + len(coordinates) // 500]
    free = list(range(min(count + 2, sample.shape[1])))

    def compute_prediction_error(axis: int) -> float:
        others = sample[:, [other for other in free if other != axis]]
        distances = compute_pairwise_distances(others, others, "euclidean")
        np.fill_diagonal(distances, np.inf)
        return float(np.abs(sample[:, axis] - sample[distances.argmin(axis=1), axis]).mean())

    while len(free) > count:
        free.remove(min(free, key=compute_prediction_error))
    return free + [axis for axis in range(sample.shape[1]) if axis not in free]


def _apply_subnetwork(weights: list[Tensor], batch: Tensor) -> Tensor:
    from torch.nn.functional import linear, silu

    skip, first, first_bias, second, second_bias, last, last_bias = weights
    hidden = silu(linear(silu(linear(batch, first.T, first_bias)), second.T, second_bias))
    return batch @ skip + linear(hidden, last.T, last_bias)


def _compute_code_and_error(weights: list[Tensor], batch: Tensor) -> Tensor:
    import torch

    code = _apply_subnetwork(weights[:7], batch)
    return torch.column_stack([code, (batch - _apply_subnetwork(weights[7:], code)).square().sum(dim=1)])


def _compute_loss(weights: list[Tensor], batch: Tensor) -> Tensor:
    import torch

    outputs = _compute_code_and_error(weights, batch)
    code = outputs[:, :-1]
    code_penalty = (code.T @ code / len(code) - torch.eye(code.shape[1])).square().sum()
    return (outputs[:, -1] + 1e-6).sqrt().mean() + CODE_PENALTY_WEIGHT * code_penalty

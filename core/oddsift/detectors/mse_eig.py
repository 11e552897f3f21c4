"""The MSE-eig autoencoder, and the plain autoencoder that it is measured against."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from oddsift.detectors import training
from oddsift.detectors.base import DIMENSIONS, Detector, describe_clamping
from oddsift.numerics.axes import PrincipalAxes
from oddsift.numerics.neighbours import sample_representatives
from oddsift.numerics.scaling import drop_extreme_rows
from oddsift.progress import Progress
from oddsift.settings import Setting

if TYPE_CHECKING:
    from torch import Tensor

ERROR_WEIGHT = 0.008
LEARNING_RATE = 1e-3
# Smaller batches bias the eigenvalues.
BATCH_SIZE = 2048
BETA = Setting(
    "beta",
    "Shrinkage β",
    "How much every direction is shrunk, on the 0 to 1 scale. Left empty, it follows the paper's rule.",
    "number",
    minimum=0,
    maximum=1,
)


@dataclass
class MseAutoencoder(Detector):
    """One hidden ReLU layer and a sigmoid output, on columns scaled to [0, 1]. The score is ‖x − x̂‖².

    From random weights the result varies widely, so training starts from the principal axes.

    Parameters
    ----------
    dimensions : int, optional
        The width of the bottleneck. Default: the data's intrinsic dimension.
    seed : int
        For the batches.

    Attributes
    ----------
    scores_ : ndarray of shape (items,)
        The training rows' scores.
    dimensions_ : int
        The dimensions that were used.
    losses_ : ndarray of shape (checks,)
        The loss as training went on.
    """

    name: ClassVar = "mse"
    label: ClassVar = "Plain autoencoder"
    settings: ClassVar[tuple[Setting, ...]] = (DIMENSIONS,)
    leaves_one_out: ClassVar = False
    trains: ClassVar = True
    power: ClassVar = 0.15

    dimensions: int | None = None
    seed: int = 0

    def _fit(self, rows: np.ndarray, progress: Progress) -> np.ndarray:
        progress(training.STAGE, 0.0)
        inliers = drop_extreme_rows(
            rows[sample_representatives(rows, max(4096, 4_000_000 // rows.shape[1]), self.seed)]
        )
        self.low_, span = inliers.min(axis=0), np.ptp(inliers, axis=0)
        self.span_ = np.where(span > 0, span, span.max() or 1.0)
        scaled = (inliers - self.low_) / self.span_
        axes = PrincipalAxes.fit(scaled)
        self.dimensions_ = max(1, min(self.dimensions or axes.intrinsic_dimension, len(axes.variances)))
        self.beta_ = self._select_beta(np.sqrt(axes.variances[: self.dimensions_]))
        weights, self.losses_ = training.train_network(
            self._initialise_weights(scaled, axes),
            lambda weights, batch: self._compute_loss(batch, _reconstruct(weights, batch), axes),
            scaled,
            batch=max(BATCH_SIZE, 4 * self.dimensions_),
            learning_rate=lambda _: LEARNING_RATE,
            max_step_count=2000,
            patience=4,
            seed=self.seed,
            progress=progress,
        )
        self.encoder_, self.encoder_bias_, self.decoder_, self.decoder_bias_ = weights
        return self._score(rows, progress)

    def _initialise_weights(self, scaled: np.ndarray, axes: PrincipalAxes) -> list[np.ndarray]:
        """Weights that project on the axes with every ReLU active, and shrink each axis by β."""
        if not len(axes.variances):
            return [
                np.zeros((scaled.shape[1], 1)),
                np.ones(1),
                np.zeros((1, scaled.shape[1])),
                np.zeros(scaled.shape[1]),
            ]
        directions, scales = axes.directions[:, : self.dimensions_], np.sqrt(axes.variances[: self.dimensions_])
        hidden_offset = scales - axes.project(scaled, self.dimensions_).min(axis=0)
        centre = axes.centre.clip(0.02, 0.98)
        decoder = (directions * (1 - self.beta_ / scales).clip(0.01)).T / (centre * (1 - centre))
        return [
            directions,
            hidden_offset - axes.centre @ directions,
            decoder,
            np.log(centre / (1 - centre)) - hidden_offset @ decoder,
        ]

    def _select_beta(self, scales: np.ndarray) -> float:
        return 0.0

    def _compute_loss(self, batch: Tensor, reconstruction: Tensor, axes: PrincipalAxes) -> Tensor:
        return ERROR_WEIGHT * (batch - reconstruction).square().sum(dim=1).mean()

    def _score(self, rows: np.ndarray, progress: Progress) -> np.ndarray:
        return training.apply_network(
            lambda weights, batch: (batch - _reconstruct(weights, batch)).square().sum(dim=1),
            [self.encoder_, self.encoder_bias_, self.decoder_, self.decoder_bias_],
            (rows - self.low_) / self.span_,
            progress,
        )

    def describe(self) -> str:
        return f"the squared reconstruction error of an autoencoder with {self.dimensions_} hidden units"

    def caveats(self) -> list[str]:
        return describe_clamping("dimensions", self.dimensions, self.dimensions_)


@dataclass
class MseEigAutoencoder(MseAutoencoder):
    """The loss also shrinks every principal direction by β, so the error grows along the pattern as well as off it.

    Parameters
    ----------
    dimensions : int, optional
        The width of the bottleneck. Default: the data's intrinsic dimension.
    beta : float, optional
        The shrinkage, on the 0 to 1 scale. Default: the paper's rule.
    seed : int
        For the batches.

    Attributes
    ----------
    scores_ : ndarray of shape (items,)
        The training rows' scores.
    dimensions_ : int
        The dimensions that were used.
    beta_ : float
        The shrinkage that was used.
    losses_ : ndarray of shape (checks,)
        The loss as training went on.
    """

    name: ClassVar = "mse-eig"
    label: ClassVar = "MSE-eig autoencoder"
    citation: ClassVar = (
        "Shen Y, Yang L (2022). The importance of suppressing complete reconstruction in autoencoders "
        "for unsupervised outlier detection. arXiv:2211.03054."
    )
    settings: ClassVar = (DIMENSIONS, BETA)

    beta: float | None = None

    def _select_beta(self, scales: np.ndarray) -> float:
        if self.beta is not None or not len(scales):
            return self.beta or 0.0
        return float(min(0.3 * scales.max(), scales.min()))

    def _compute_loss(self, batch: Tensor, reconstruction: Tensor, axes: PrincipalAxes) -> Tensor:
        shrinkage = _compute_principal_scales(batch, axes, self.dimensions_) - _compute_principal_scales(
            reconstruction, axes, self.dimensions_
        )
        return super()._compute_loss(batch, reconstruction, axes) + (shrinkage - self.beta_).square().sum()

    def describe(self) -> str:
        return f"{super().describe()}, trained with the MSE-eig loss (β = {self.beta_:.3g})"


def _reconstruct(weights: list[Tensor], batch: Tensor) -> Tensor:
    encoder, encoder_bias, decoder, decoder_bias = weights
    return ((batch @ encoder + encoder_bias).relu() @ decoder + decoder_bias).sigmoid()


def _compute_principal_scales(batch: Tensor, axes: PrincipalAxes, count: int) -> Tensor:
    """The square roots of the `count` largest eigenvalues of the batch's covariance."""
    import torch

    centred = batch - batch.mean(dim=0)
    if min(centred.shape) > max(128, 2 * count + 16):
        # One step of subspace iteration from the data's own axes finds the leading ones at a fraction of the cost.
        initial_basis = torch.tensor(axes.directions[:, : count + 16], dtype=batch.dtype)
        centred = centred @ torch.linalg.qr(centred.detach().T @ (centred.detach() @ initial_basis)).Q
    gram = centred @ centred.T if centred.shape[1] > len(centred) else centred.T @ centred
    # The root's gradient is infinite at zero.
    return (torch.linalg.eigvalsh(gram.double())[-count:].clamp(min=0) / (len(batch) - 1) + 1e-10).sqrt()

"""The scales on which a response may be modelled."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from oddsift.calibration import precision

# Where the largest value is less than so many times the smallest, all scales give the same residuals.
MIN_SPAN_FOR_CURVED_SCALES = 1.25
MAX_NEGATIVE_RATIO = 0.1  # blanks scatter around zero; with values further below it, a column holds no amounts
STRAY_FRACTION = 0.02  # of the values, and at least one, may be faults of any sign
SUBSAMPLE_SIZE = 5000
MAX_ABS_TRANSFORMED = 600.0  # beyond this, sinh overflows


class Scale(StrEnum):
    LINEAR = "linear"
    SQUARE_ROOT = "square root"
    LOGARITHMIC = "logarithmic"


@dataclass(frozen=True)
class Transform:
    """Within `knee` of zero a curved scale is a straight line, so it also takes zeros and negative values."""

    scale: Scale = Scale.LINEAR
    knee: float = 1.0

    def apply(self, values: np.ndarray) -> np.ndarray:
        scaled = values / self.knee
        if self.scale is Scale.SQUARE_ROOT:
            return scaled / (np.sqrt(np.abs(scaled) + 1) + 1)
        return np.arcsinh(scaled) if self.scale is Scale.LOGARITHMIC else scaled

    def invert(self, transformed: np.ndarray) -> np.ndarray:
        if self.scale is Scale.SQUARE_ROOT:
            return self.knee * transformed * (np.abs(transformed) + 2)
        if self.scale is Scale.LOGARITHMIC:
            return self.knee * np.sinh(transformed.clip(-MAX_ABS_TRANSFORMED, MAX_ABS_TRANSFORMED))
        return self.knee * transformed

    def compute_slopes(self, values: np.ndarray) -> np.ndarray:
        """Return the derivative of `apply` at `values`."""
        scaled = np.abs(values) / self.knee
        if self.scale is Scale.SQUARE_ROOT:
            return 0.5 / np.sqrt(scaled + 1) / self.knee
        return (1 / np.hypot(scaled, 1) if self.scale is Scale.LOGARITHMIC else np.ones_like(scaled)) / self.knee


@dataclass(frozen=True)
class Resolution:
    """The step in which a response was recorded: an amount or, for titres, the logarithm of the dilution factor."""

    step: float
    log_step: float = 0.0

    @classmethod
    def fit(cls, values: np.ndarray) -> Resolution:
        ordered = np.sort(values[:: 1 + len(values) // SUBSAMPLE_SIZE])[:, None]
        log_step = precision.estimate_dilution_steps(ordered)[0] if ordered[0, 0] > 0 else 0.0
        return cls(float(precision.estimate_resolutions(ordered)[0]), float(log_step))

    def compute_steps(self, transform: Transform, values: np.ndarray) -> np.ndarray:
        """Return the size of one step at `values`, on the scale of `transform`."""
        return np.full(len(values), self.log_step) if self.log_step else self.step * transform.compute_slopes(values)


def are_amounts(values: np.ndarray) -> bool:
    """Return whether `values` have a natural zero, below which only noise and faults lie."""
    ordered, stray_count = np.sort(values), 1 + int(STRAY_FRACTION * len(values))
    return bool(ordered[stray_count] >= -MAX_NEGATIVE_RATIO * max(ordered[-1 - stray_count], 0))


def build_transforms(values: np.ndarray, resolution: Resolution) -> list[Transform]:
    """Return the candidate transforms of the observed `values`."""
    if resolution.log_step:
        return [Transform(Scale.LOGARITHMIC, float(values.min()) / 100)]
    magnitudes = np.abs(values[values != 0])
    linear = Transform(Scale.LINEAR, float(np.median(magnitudes)) if len(magnitudes) else 1.0)
    positive = values[values > 0]
    if len(positive) < 2 or not are_amounts(values):
        return [linear]
    if values.max() < MIN_SPAN_FOR_CURVED_SCALES * values.min():
        return [linear]
    knee = max(resolution.step, float(positive.min()) / 100)
    if len(positive) < len(values):
        knee = max(resolution.step, float(positive.min()), -float(values.min()))
    return [linear, Transform(Scale.LOGARITHMIC, knee), Transform(Scale.SQUARE_ROOT, knee)]

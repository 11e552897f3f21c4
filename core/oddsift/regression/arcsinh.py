"""A variance-stabilising scale for columns that have no fitted transform."""

import numpy as np

from oddsift.numerics.scaling import MAX_MAGNITUDE, compute_sorted_quantiles
from oddsift.regression.transforms import Scale, Transform

SUBSAMPLE_SIZE = 5000
KNEE_FRACTION = 0.02  # of the large values; above it, amounts are compared as ratios
MAX_KNEE_MULTIPLE = 1e50  # values are clipped here, so that their squares stay finite


def fit_arcsinh_transforms(values: np.ndarray) -> list[Transform]:
    """Return a transform for each column of `values`: logarithmic for amounts, and linear if values are negative."""
    ordered = np.sort(values[:: 1 + len(values) // SUBSAMPLE_SIZE], axis=0)
    low, quartile, high = (np.nan_to_num(compute_sorted_quantiles(ordered, fraction)) for fraction in (0.02, 0.25, 0.9))
    large = np.maximum(np.abs(low), np.abs(high))
    knees = KNEE_FRACTION * np.where(low > 0, np.minimum(large, quartile / KNEE_FRACTION / 4), large)
    knees = np.where(knees > 0, knees.clip(max=MAX_MAGNITUDE), 1)
    return [
        Transform(Scale.LOGARITHMIC if is_amount else Scale.LINEAR, float(knee))
        for knee, is_amount in zip(knees, low > -KNEE_FRACTION * large, strict=True)
    ]


def apply_transforms(transforms: list[Transform], values: np.ndarray) -> np.ndarray:
    """Return `values`, whose last axis has one entry for each of `transforms`, on the transformed scales."""
    limits = MAX_KNEE_MULTIPLE * np.array([transform.knee for transform in transforms])
    clipped = values.clip(-limits, limits)
    return np.stack([transform.apply(clipped[..., index]) for index, transform in enumerate(transforms)], axis=-1)


def invert_transforms(transforms: list[Transform], values: np.ndarray) -> np.ndarray:
    """Return the inverse of `apply_transforms`."""
    return np.stack([transform.invert(values[..., index]) for index, transform in enumerate(transforms)], axis=-1)


def stabilise_variance(values: np.ndarray) -> np.ndarray:
    """Return `values` (n_rows, n_columns) on the scales of `fit_arcsinh_transforms`."""
    return apply_transforms(fit_arcsinh_transforms(values), values)

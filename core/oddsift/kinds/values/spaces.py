"""Summary statistics as spaces, for kinds that are not tables."""

from typing import Any

import numpy as np

from oddsift.data import Subset
from oddsift.kinds.space import Space, Transform
from oddsift.numerics.scaling import RobustScaler, compress_tails
from oddsift.work import RunContext


def build_scaled_space(
    train: Subset[Any], measure: Transform, work: RunContext, min_scales: np.ndarray | float = 0.0
) -> Space:
    """`measure` gives (items, statistics), with none missing."""
    scaler = RobustScaler.fit(measure(train, work), min_scale=min_scales)
    return Space.from_transform(train, lambda items, work: compress_tails(scaler.apply(measure(items, work))), work)

"""The mean and SD that define the limits of a control chart."""

from dataclasses import dataclass

import numpy as np

from oddsift.wording import compute_decimal_count

# Inliers' scores have a long upper tail, and up to 6% of them lie 3 SD above their mean. This Yeo-Johnson power
# compresses the tail; a lower one would also bring flagged items within 3 SD.
SCORE_POWER = 0.25


@dataclass(frozen=True)
class ControlLimits:
    measurement: str
    group: str  # empty where the items are not scored in groups
    mean: float
    sd: float
    count: int  # of the reference's items that they come from
    power: float  # of the Yeo-Johnson scale on which the mean and SD are taken; 1 is the identity

    @classmethod
    def fit(cls, measurement: str, group: str, values: np.ndarray, power: float) -> ControlLimits:
        scaled = _apply_yeo_johnson(values, power)
        return cls(measurement, group, float(scaled.mean()), float(scaled.std(ddof=1)), len(values), power)

    @property
    def places(self) -> int:
        """The number of significant decimal digits of a value."""
        return compute_decimal_count(self.value_at(1) - self.value_at(0))

    def z(self, values: np.ndarray) -> np.ndarray:
        """Return the z-scores of `values` on the Yeo-Johnson scale."""
        return (_apply_yeo_johnson(values, self.power) - self.mean) / self.sd

    def value_at(self, z: float) -> float:
        scaled = self.mean + z * self.sd
        if self.power == 1:
            return scaled
        power = self.power if scaled >= 0 else 2 - self.power
        return float(np.sign(scaled) * ((1 + power * abs(scaled)) ** (1 / power) - 1))


def _apply_yeo_johnson(values: np.ndarray, power: float) -> np.ndarray:
    if power == 1:
        return values
    powers = np.where(values >= 0, power, 2 - power)
    return np.sign(values) * ((1 + np.abs(values)) ** powers - 1) / powers

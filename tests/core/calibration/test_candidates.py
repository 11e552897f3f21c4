import numpy as np
import pytest

from oddsift.calibration.candidates import apply_box_cox
from oddsift.calibration.null import NullDistribution


@pytest.mark.parametrize("power", [0.5, 0.25, 0.0])
def test_the_slope_of_a_scale_is_its_derivative_on_both_sides_of_the_knee(power):
    centred, step = np.linspace(-14, 30, 101), 1e-6
    bend, knee = np.full(101, 0.1), np.full(101, 0.25)
    (lower, _), (upper, _) = (apply_box_cox(centred + side * step, bend, knee, power) for side in (-1, 1))
    assert apply_box_cox(centred, bend, knee, power)[1] == pytest.approx(np.log((upper - lower) / (2 * step)), abs=1e-5)


def test_a_zero_among_log_normal_values_is_surprising():
    values = np.random.default_rng(0).lognormal(2, 1, (300, 12)).round(2)
    values[0] = 0
    p = NullDistribution(values).p(values[0], np.arange(12), np.ones(12, bool))
    assert np.mean(p < 1e-4) >= 0.75

import numpy as np
import pandas as pd
import pytest

from oddsift.data.labels import parse_amounts


@pytest.mark.parametrize(
    "amounts",
    [
        {"250 mg": 250, "500 mg": 500, "1 g": 1000, "Vehicle": np.nan},
        {"0": 0, "100 mM": 100, "1 M": 1000},
        {"100 nM": 100, "1,000 nM": 1000, "10 µM": 10_000},
        {"3,125 µM": 3.125, "6,25 µM": 6.25},
        {"5 min": 5, "1:200": 0.005, "2.5": 2.5},
    ],
)
def test_doses_come_in_the_smallest_of_their_units(amounts):
    np.testing.assert_allclose(parse_amounts(pd.Index(list(amounts))), list(amounts.values()))

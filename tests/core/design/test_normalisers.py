"""A fault that is plain only against the reading's normaliser."""

import numpy as np
import pandas as pd
import pytest

import oddsift


def luciferase(rng, fault):
    efficiency, factors = (
        rng.lognormal(0, 0.3, 15),
        rng.normal(1, 0.05, 15) * np.where(np.arange(15) == 4, 1 + 2 * fault, 1),
    )
    firefly = np.repeat([2e3, 9e4, 6e4, 1e4, 8e4], 3) * efficiency * factors
    columns = {"Construct": np.repeat(list("vwxyz"), 3), "Renilla": 5e4 * efficiency, "Firefly": firefly}
    return pd.DataFrame(columns).round()


def threshold_cycles(rng, fault):
    loading, noise = rng.normal(0, 0.8, 16), rng.normal(0, 0.12, (2, 16))
    target = np.repeat([30, 24, 26, 28], 4) + loading + noise[0] + 2.2 * fault * (np.arange(16) == 4)
    return pd.DataFrame(
        {"Treatment": np.repeat(list("abcd"), 4), "Actb": 17 + loading + noise[1], "Il6": target}
    ).round(2)


@pytest.mark.parametrize("experiment", [luciferase, threshold_cycles])
def test_it_is_flagged_and_clean_runs_are_not(experiment):
    clean, faulty = (
        [oddsift.scan(experiment(np.random.default_rng(seed), fault)) for seed in range(8)] for fault in (0, 1)
    )
    assert sum(result.flagged.any() for result in clean) <= 1
    assert sum(result.flagged[4] and result.order[0] == 4 for result in faulty) >= 7


def test_unrelated_readings_get_no_such_test():
    rng = np.random.default_rng(0)
    frame = luciferase(rng, 0).assign(Renilla=rng.lognormal(10, 0.3, 15).round())
    assert "Against its normaliser" not in [member.label for member in oddsift.scan(frame).members]

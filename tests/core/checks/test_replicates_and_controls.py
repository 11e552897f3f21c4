"""Dropouts, replicates that are too wide, and blanks that read."""

import numpy as np
import pandas as pd
import pytest

import oddsift
from finding_samples import of_kind, only, told


@pytest.fixture
def rng():
    return np.random.default_rng(5)


def triplicates(rng, reading, levels, noise):
    values = np.repeat(list(levels.values()), 3) + rng.normal(0, noise, 3 * len(levels))
    return pd.DataFrame({"Sample": np.repeat(list(levels), 3), reading: values.round(3)})


def cycles(rng):
    return triplicates(rng, "Ct", {f"Liver {at}": 19 + 1.3 * at for at in range(8)} | {"NTC": np.nan}, 0.08)


def test_a_dropout_is_named_and_a_silent_control_is_not(rng):
    table = cycles(rng)
    assert told(table) == []
    table.loc[7, "Ct"] = np.nan
    assert only(table, "missing").items.tolist() == [7]


@pytest.mark.parametrize("limit", [{"tolerance": 0.5}, {"tolerance_cv": 1.5}])
def test_replicates_wider_than_the_tolerance(rng, limit):
    table = cycles(rng)
    table.loc[3:5, "Ct"] = [20.0, 20.3, 20.7]
    wide = only(table, "spread", **limit)
    assert wide.items.tolist() == [3, 4, 5] and "Liver 1" in wide.text


def test_a_control_without_template_that_amplifies(rng):
    table = cycles(rng)
    table.loc[24:25, "Ct"] = [38.9, 27.4]
    assert [each.items.tolist() for each in of_kind(oddsift.scan(table), "control")] == [[25]]


SAMPLES = {f"Extract {at}": 0.7 + 0.1 * at for at in range(7)}


def test_a_blank_that_reads_like_a_sample(rng):
    table = triplicates(rng, "A450", SAMPLES | {"Blank": 0.05}, 0.01)
    assert told(table) == []
    table.loc[22, "A450"] = 0.93
    assert only(table, "control").items.tolist() == [22]


@pytest.mark.parametrize(
    "controls",
    [{"Negative control": 1.1, "Positive control": 0.05}, {"Blank": 1.7, "Standard 8": 0.1}],
    ids=["untreated cells", "a competitive assay"],
)
def test_controls_that_are_meant_to_read(rng, controls):
    assert told(triplicates(rng, "A450", SAMPLES | controls, 0.01)) == []


def test_a_blank_that_grew(rng):
    hours, grows = np.arange(0, 24, 0.5), np.arange(24) < 19
    curves = 0.04 + grows[:, None] * rng.normal(1, 0.03, (24, 1)) / (1 + np.exp(10 - hours))
    table = pd.DataFrame(curves + rng.normal(0, 0.003, curves.shape), columns=hours.astype(str))
    table.insert(0, "Name", [f"{'Clone' if at < 18 else 'Blank'} {at}" for at in range(24)])
    assert [each.items.tolist() for each in of_kind(oddsift.scan(table), "control")] == [[18]]

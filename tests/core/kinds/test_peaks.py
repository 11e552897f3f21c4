"""Chromatograms and spectra, whose faults are small beside the differences in how much was injected."""

import numpy as np
import pytest

from engine_samples import get_flagged_indices, make_curves, run_analysis
from oddsift.kinds.curves.peaks import NewPeakScorer

AXIS = np.linspace(0, 20, 400)
TIMES = np.array([4, 8, 11, 16])
HEIGHTS = np.array([1, 0.5, 0.25, 0.6])
FAULTY_INDEX = 3


def make_peak(time, width=0.25):
    return np.exp(-(((AXIS - time) / width) ** 2))


def make_chromatograms(count, seed=0, heights=HEIGHTS, fault_factors=1):
    rng = np.random.default_rng(seed)
    run_heights = heights * rng.lognormal(0, 0.03, (count, 4)) * rng.lognormal(0, 0.2, (count, 1))
    run_heights[FAULTY_INDEX] *= fault_factors
    peaks = make_peak(TIMES[:, None] + rng.normal(0, 0.02, (count, 1, 1)))
    return (run_heights[..., None] * peaks).sum(axis=1) + rng.normal(0, 0.001, (count, len(AXIS)))


def rank_curves(values, **annotations):
    return run_analysis(make_curves(values, AXIS, **annotations), {"order": "none"})


def parse_position(reason):
    return float(reason.split(" at ")[1].split(",")[0])


@pytest.mark.parametrize("count", [8, 60])
def test_a_small_new_peak_is_flagged_and_named(count):
    values = make_chromatograms(count)
    assert not get_flagged_indices(rank_curves(values))
    values[FAULTY_INDEX] += 0.05 * make_peak(13.5)
    result = rank_curves(values)
    assert get_flagged_indices(result) == [FAULTY_INDEX] and parse_position(
        result.reasons[FAULTY_INDEX]
    ) == pytest.approx(13.5, abs=0.3)


@pytest.mark.parametrize(("factors", "word", "time"), [([1, 1, 0, 1], "Lower", 11), ([1, 1.6, 1, 1], "Higher", 8)])
def test_a_peak_out_of_proportion_is_flagged_and_named(factors, word, time):
    result = rank_curves(make_chromatograms(20, fault_factors=np.array(factors)))
    reason = result.reasons[FAULTY_INDEX]
    assert (
        get_flagged_indices(result) == [FAULTY_INDEX]
        and reason.startswith(word)
        and parse_position(reason) == pytest.approx(time, abs=0.5)
    )


def test_among_replicates_a_peak_is_held_against_its_own_sample():
    heights = np.random.default_rng(0).lognormal(0, 0.5, (8, 4)).repeat(3, axis=0)
    samples = np.repeat(list("ABCDEFGH"), 3)
    assert get_flagged_indices(
        rank_curves(make_chromatograms(24, heights=heights, fault_factors=np.array([1, 1.8, 1, 1])), Sample=samples)
    ) == [FAULTY_INDEX]


def test_a_sharp_peak_that_all_replicates_have_is_no_fault():
    heights = np.random.default_rng(0).lognormal(0, 0.5, (25, 4)).repeat(3, axis=0)
    values = make_chromatograms(75, heights=heights)
    values[6:9] += 0.5 * make_peak(13.5, 0.06)
    assert not get_flagged_indices(rank_curves(values, Sample=np.repeat([f"S{number}" for number in range(25)], 3)))


@pytest.mark.parametrize("width", [0.1, 0.3, 1.0])
def test_a_new_peak_is_placed_whatever_its_width(width):
    noise = np.random.default_rng(0).normal(0, 0.01, (21, 2, len(AXIS)))
    noise[0, 1] += make_peak(12, width)
    channels, points = np.nonzero(NewPeakScorer(noise[1:]).locate_largest_peak(noise[0]))
    assert set(channels) == {1} and AXIS[points].mean() == pytest.approx(12, abs=width)


def test_a_very_long_curve_is_judged_and_explained_as_a_short_one_is():
    fine = np.linspace(0, 20, 4000)
    values = np.array(
        [np.interp(fine, AXIS, run) for run in make_chromatograms(20, fault_factors=np.array([1, 1.6, 1, 1]))]
    )
    result = run_analysis(make_curves(values, fine), {"order": "none"})
    assert get_flagged_indices(result) == [FAULTY_INDEX] and parse_position(
        result.reasons[FAULTY_INDEX]
    ) == pytest.approx(8, abs=0.5)

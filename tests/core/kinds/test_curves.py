import numpy as np
import pytest
from scipy.signal import savgol_filter
from scipy.stats import norm
from sklearn.metrics import roc_auc_score

import oddsift
from engine_samples import get_flagged_indices, get_space_rows, make_curves, make_dataset, make_spectra, run_analysis
from oddsift import OddsiftError
from oddsift.analysis import compute_curve_band, explain, preview_curves
from oddsift.cache import Cache
from oddsift.data import Curves
from oddsift.detectors import METHODS
from oddsift.kinds.curves.kernels import KERNELS, MiniRocketTransformer
from oddsift.kinds.curves.kind import CURVES
from oddsift.kinds.curves.warping import compute_dtw_distances
from oddsift.progress import ignore_progress


def make_spectra_with_extra_peak():
    axis, values = make_spectra()
    values[5] += 0.5 * np.exp(-(((axis - 720) / 12) ** 2))
    return axis, values


@pytest.mark.parametrize("distance", ["auto", *CURVES.distances])
def test_an_extra_peak_is_flagged_and_located(distance):
    axis, values = make_spectra_with_extra_peak()
    result = run_analysis(make_curves(values, axis), {"distance": distance})
    start, stop = explain(result, 5).detail.stretch
    assert get_flagged_indices(result) == [5]
    assert 695 < start < 720 < stop < 745
    assert result.reasons[5].startswith("Higher than similar curves") and "at 720" in result.reasons[5]


def test_a_one_point_spike_is_flagged():
    axis, values = make_spectra()
    values[8, 80] += 0.15
    assert get_flagged_indices(run_analysis(make_curves(values, axis))) == [8]


@pytest.mark.parametrize(("count", "odd", "height"), [(6, 1, 1.0), (12, 2, 0.3), (40, 6, 0.2)])
def test_curves_that_share_an_extra_peak_do_not_hide_it(count, odd, height):
    axis, values = make_spectra(count)
    values[:odd] += height * np.exp(-(((axis - 720) / 12) ** 2))
    assert get_flagged_indices(run_analysis(make_curves(values, axis))) == list(range(odd))


def test_a_shifted_curve_is_flagged_among_curves_of_many_shapes():
    values = np.sin(np.linspace(0, 4 * np.pi, 80) + np.random.default_rng(0).uniform(0, 7, (40, 1)))
    values[7] += 0.6
    assert get_flagged_indices(run_analysis(make_curves(values))) == [7]


def test_centred_curves_are_not_flagged_for_the_rounding_of_their_level():
    values = make_spectra()[1]
    values -= values.mean(axis=1, keepdims=True)
    values[3] += 1e-6
    assert get_flagged_indices(run_analysis(make_curves(values))) == []


@pytest.mark.parametrize(("noise", "word"), [(0.06, "Noisier"), (0.001, "Smoother")])
def test_another_level_of_noise_is_flagged_and_named(noise, word):
    axis, values = make_spectra()
    noise_levels = np.where(np.arange(40) == 2, noise, 0.02)[:, None]
    result = run_analysis(make_curves(values + noise_levels * np.random.default_rng(1).normal(size=values.shape), axis))
    assert get_flagged_indices(result) == [2]
    assert result.reasons[2].startswith(f"{word} than most curves: its points scatter by")


def test_the_geometric_method_joins_in_only_for_a_separate_group():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(200, 60)) + rng.normal(size=(200, 2)) @ [np.ones(60), np.linspace(-2, 2, 60)]
    assert "Separate group" not in [member.label for member in run_analysis(make_curves(values)).members]
    values[:24] = rng.normal(size=(24, 60)) + np.linspace(-12, 12, 60)
    result = run_analysis(make_curves(values))
    assert "Separate group" in [member.label for member in result.members]
    assert roc_auc_score(np.arange(200) < 24, result.base_scores) > 0.98


def test_the_reason_leads_with_a_large_peak_that_similar_curves_share():
    axis, values = make_spectra(100)
    heights = np.exp(0.6 * norm.ppf(np.linspace(0.99, 0.01, 100)))
    heights[:5] = np.linspace(3.6, 3.4, 5)
    values += heights[:, None] * np.exp(-(((axis - 720) / 12) ** 2))
    values[0] -= 0.08 * np.exp(-(((axis - 440) / 8) ** 2))
    result = run_analysis(make_curves(values, axis))
    first, second = result.reasons[0].split("; ")
    assert first.startswith("Higher than most curves") and "3.6 at 720" in first
    assert second.startswith("lower than similar curves") and "at 44" in second
    start, stop = explain(result, 0).detail.stretch
    assert 690 < start < 720 < stop < 750


def test_the_calcium_peak_of_a_real_glass_is_named(public_data):
    reason = oddsift.scan(public_data / "curves/glass_spectra/glass.csv").reasons[57]
    assert reason.startswith("Higher than most curves") and "at 355" in reason.split(";")[0]


def test_a_kernel_share_is_that_of_a_plain_convolution():
    values = np.random.default_rng(0).normal(size=(5, 1, 50))
    kernels = MiniRocketTransformer(values)
    outputs = np.correlate(np.pad(values[2, 0] / np.median(values.std(axis=2)), 4, "edge"), KERNELS[0])
    assert kernels.transform(values, ignore_progress)[2, 0] == pytest.approx(
        (outputs > kernels._thresholds[0][0, 0, 0]).mean()
    )


def test_kernels_ignore_level_unit_and_seed():
    values = make_spectra(12)[1]
    original = get_space_rows(make_curves(values).content, "shares")
    moved = get_space_rows(make_curves(1e-12 * (values + 1e4 * np.arange(12)[:, None])).content, "shares", seed=5)
    assert (original == moved).mean() > 0.99


@pytest.mark.parametrize("method", METHODS)
def test_every_method_can_compare_by_kernels(method):
    rng = np.random.default_rng(0)
    periods = np.where(np.arange(30) == 4, 9, 14)[:, None]
    values = np.sin(2 * np.pi * np.arange(120) / periods + rng.uniform(0, 7, (30, 1))) + rng.normal(0, 0.1, (30, 120))
    assert run_analysis(make_curves(values), {"method": method, "distance": "kernels"}).order[0] == 4


def test_a_long_gap_does_not_make_a_noisy_curve_look_smooth():
    values = np.random.default_rng(0).normal(size=(60, 200))
    values[3, 60:130] = np.nan
    result = run_analysis(make_curves(values))
    assert get_flagged_indices(result) == [] and "moother" not in result.reasons[3]


def test_a_pulse_among_flat_curves_is_located_and_an_empty_curve_is_not_smooth():
    values = np.zeros((12, 50))
    values[0, 20:30] = 1
    assert run_analysis(make_curves(values)).reasons[0].startswith("Higher than similar curves from 20 to 29")
    values = make_spectra()[1]
    values[0] = np.nan
    assert run_analysis(make_curves(values)).reasons[0].startswith("No single stretch")


def test_a_gap_across_a_peak_is_reported_but_not_flagged():
    axis, values = make_spectra()
    values[3, 15:36] = values[4, :10] = np.nan
    result = run_analysis(make_curves(values, axis))
    assert get_flagged_indices(result) == []
    assert "31 missing points in 2 curves" in result.notes[0].text
    assert compute_curve_band(result).values[3, 0, 25] == pytest.approx(1, abs=0.15)
    assert np.isnan(explain(result, 3).detail.observed[0, 15:36]).all()


def test_a_quiet_channel_counts_beside_a_loud_one():
    axis, values = make_spectra_with_extra_peak()
    both = Curves(axis, np.stack([1e4 * make_spectra(seed=1)[1], values], axis=1), ("GFP", "OD"))
    result = run_analysis(make_dataset(both, 40))
    assert get_flagged_indices(result) == [5]
    assert " in OD " in result.reasons[5]


def test_preparation_follows_its_formulas():
    axis, values = make_spectra(6)

    def prepare_curves(values=values, **settings):
        return preview_curves(make_curves(values, axis), settings).values[:, 0]

    np.testing.assert_array_equal(prepare_curves(crop_from=600, crop_to=500), values[:, 25:51])
    np.testing.assert_allclose(prepare_curves(smooth=9), savgol_filter(values, 9, 2))
    np.testing.assert_allclose(prepare_curves(np.tile(axis**2, (6, 1)), derivative=1)[0, 1:-1], 2 * axis[1:-1])
    np.testing.assert_allclose(prepare_curves(normalise="snv").std(axis=1), 1)
    np.testing.assert_allclose(np.trapezoid(np.abs(prepare_curves(normalise="area")), axis), 1)
    np.testing.assert_allclose(prepare_curves(values + 3 + 0.01 * axis, baseline="linear"), values, atol=0.02)
    np.testing.assert_allclose(prepare_curves(values + (axis / 300) ** 2, baseline="curved"), values, atol=0.05)
    with pytest.raises(OddsiftError, match="400 to 796"):
        prepare_curves(crop_from=900)


@pytest.mark.parametrize("band", [1, 4, 30])
def test_time_warping_equals_the_textbook_recursion(band):
    first, second = np.random.default_rng(band).normal(size=(2, 20, 2))
    cost = np.full((21, 21), np.inf)
    cost[0, 0] = 0
    for i, j in np.ndindex(20, 20):
        if abs(i - j) <= band:
            cost[i + 1, j + 1] = ((first[i] - second[j]) ** 2).sum() + min(cost[i, j], cost[i + 1, j], cost[i, j + 1])
    assert compute_dtw_distances(first, second[None], band)[0] == pytest.approx(np.sqrt(cost[20, 20]))


def test_averaging_for_time_warping_is_reported_on_every_run():
    long, cache = make_curves(np.random.default_rng(0).normal(size=(8, 400))), Cache()
    for method in ("auto", "knn"):
        assert (
            "averaged down to 300"
            in run_analysis(long, {"distance": "dtw", "method": method}, cache=cache).notes[0].text
        )


def test_a_reference_is_matched_by_axis_value_or_refused():
    axis, values = make_spectra_with_extra_peak()
    reference = make_curves(make_spectra(seed=1)[1], axis, name="good.csv")
    assert get_flagged_indices(run_analysis(make_curves(values[:8, 10:], axis[10:]), reference=reference)) == [5]
    with pytest.raises(OddsiftError, match="good.csv: its axis runs from 1400 to 1796"):
        run_analysis(make_curves(values, axis + 1000), reference=reference)


def test_one_wrong_point_is_flagged_among_a_few_short_curves():
    minutes, detection_count = np.array([0, 15, 30, 60, 90, 120.0]), 0
    for rng in map(np.random.default_rng, range(5)):
        glucose = np.array([100, 300, 350, 250, 180, 130]) * rng.lognormal(0, 0.12, (10, 1))
        glucose *= rng.lognormal(0, 0.06, glucose.shape)
        glucose[3, 2] *= 0.35
        detection_count += get_flagged_indices(run_analysis(make_curves(glucose, minutes))) == [3]
    assert detection_count == 5


def test_four_curves_are_too_few_to_call_clean():
    axis, values = make_spectra()
    small_headline, large_headline = (run_analysis(make_curves(values[:count], axis)).headline for count in (4, 12))
    assert "too few" in small_headline.lower() and large_headline.startswith("Nothing stands out")

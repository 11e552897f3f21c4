"""The classical tests against their published examples and tables."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import oddsift
from engine_samples import get_flagged_indices
from oddsift.calibration import classical
from oddsift.calibration.pca_limits import PcaLimits
from oddsift.model.rout_curves import run_rout_on_curve

# Rosner (1983), as given in the NIST/SEMATECH e-Handbook of Statistical Methods.
ROSNER = np.array([
    -0.25, 0.68, 0.94, 1.15, 1.20, 1.26, 1.26, 1.34, 1.38, 1.43, 1.49, 1.49, 1.55, 1.56, 1.58, 1.65, 1.69, 1.70,
    1.76, 1.77, 1.81, 1.91, 1.94, 1.96, 1.99, 2.06, 2.09, 2.10, 2.14, 2.15, 2.23, 2.24, 2.26, 2.35, 2.37, 2.40,
    2.47, 2.54, 2.62, 2.64, 2.90, 2.92, 2.92, 2.93, 3.21, 3.26, 3.30, 3.59, 3.68, 4.30, 4.64, 5.34, 5.42, 6.01,
])  # fmt: skip


def test_grubbs_on_tietjen_and_moores_uranium_isotopes():
    statistics, levels = classical.run_grubbs_test(
        np.array([199.31, 199.53, 200.19, 200.82, 201.92, 201.95, 202.18, 245.57])
    )
    assert statistics[-1] == pytest.approx(2.4687, abs=1e-4) and (levels <= 0.05).tolist() == [False] * 7 + [True]


def test_generalised_esd_on_rosners_example():
    statistics, levels = classical.run_generalised_esd_test(ROSNER)
    assert statistics[:-5:-1] == pytest.approx([3.118, 2.942, 3.179, 2.810], abs=1e-3)
    assert ROSNER[levels <= 0.05].tolist() == [5.34, 5.42, 6.01] and classical.run_grubbs_test(ROSNER)[1].min() > 0.05


@pytest.mark.parametrize(
    ("count", "level", "critical"),
    [(3, 0.05, 0.970), (5, 0.05, 0.710), (10, 0.05, 0.466), (10, 0.1, 0.412), (20, 0.05, 0.342)],
)
def test_dixons_critical_values_are_rorabachers(count, level, critical):
    def level_at(ratio):
        return classical.run_dixon_test(np.append(np.linspace(0, 1 - ratio, count - 1), 1))[1].min()

    assert level_at(critical + 0.002) < level < level_at(critical - 0.002)


def test_rout_follows_motulsky_and_browns_steps():
    statistics, levels = classical.run_rout(ROSNER)
    spread = np.ptp(ROSNER[-2:]) / np.ptp(statistics[-2:])
    centre = optimize.minimize_scalar(lambda mean: np.log1p(((ROSNER - mean) / spread) ** 2).sum(), (1, 3)).x
    sizes = np.sort(np.abs(ROSNER - centre))
    assert spread == pytest.approx(np.percentile(sizes, 68.27) * 54 / 53, rel=1e-5)
    for q in (0.01, 0.05, 0.2):
        first = next(
            (i for i in range(37, 55) if 2 * stats.t.sf(sizes[i - 1] / spread, 53) < q * (54 - (i - 1)) / 54), 55
        )
        assert (levels < q).sum() == 55 - first


def test_tukeys_fences_stand_on_the_hinges():
    values = [1, 2, 3, 4, 5, 6, 7, 13.1, -3.1]  # hinges 2 and 6, so fences at -4 and 12
    result = oddsift.scan(pd.DataFrame({"x": values}), method="tukey")
    assert get_flagged_indices(result) == [7] and not result.has_error_rate


def test_t_squared_on_jacksons_two_methods():
    first = [10.0, 10.4, 9.7, 9.7, 11.7, 11.0, 8.7, 9.5, 10.1, 9.6, 10.5, 9.2, 11.3, 10.1, 8.5]
    second = [10.7, 9.8, 10.0, 10.1, 11.5, 10.8, 8.8, 9.3, 9.4, 9.6, 10.4, 9.0, 11.6, 9.8, 9.2]
    rows = np.column_stack([first, second])
    limits = PcaLimits(rows, 2, autoscale=False)
    t_squared, _ = limits.statistics(rows[:1])
    at_the_limit = rows.mean(axis=0) + (rows[:1] - rows.mean(axis=0)) * np.sqrt(8.187 / t_squared)
    assert limits.levels(at_the_limit)[0] == pytest.approx(0.05, abs=2e-4)


def test_the_q_limit_holds_its_level():
    rows = np.random.default_rng(0).normal(size=(20_000, 8)) * [9, 7, 1, 0.9, 0.8, 0.6, 0.5, 0.3]
    assert np.mean(PcaLimits(rows, 2, autoscale=False).levels(rows)[1] <= 0.05) == pytest.approx(0.05, abs=0.008)


@pytest.mark.parametrize("method", ["grubbs", "esd", "dixon", "rout"])
def test_they_work_within_small_groups(method):
    frame = pd.DataFrame(
        {"Dose": ["low"] * 5 + ["high"] * 5, "Signal": [1.1, 1.3, 1.2, 1.0, 9.5, 10.2, 9.1, 9.8, 10.6, 9.4]}
    )
    assert get_flagged_indices(oddsift.scan(frame, method=method, group="Dose")) == [4]


def test_skewed_data_is_named_and_what_cannot_be_done_is_refused():
    skewed = pd.DataFrame({"Titre": np.random.default_rng(0).lognormal(0, 1, 60)})
    assert "Titre is too skewed for Grubbs' test" in oddsift.scan(skewed, method="grubbs").notes[0].text
    assert not oddsift.scan(pd.DataFrame({"x": stats.norm.ppf(np.linspace(0.02, 0.98, 60)) + 9}), method="grubbs").notes
    with pytest.raises(oddsift.OddsiftError, match="up to 30 values"):
        oddsift.scan(skewed, method="dixon")
    with pytest.raises(oddsift.OddsiftError, match="cannot use a reference"):
        oddsift.scan(skewed, reference=skewed, method="esd")


def compute_logistic(doses, low, high, log_ec50, slope):
    return low + (high - low) / (1 + np.exp(slope * (log_ec50 - np.log(doses))))


def test_rout_on_a_curve_agrees_with_a_direct_minimisation_of_the_merit():
    doses = np.repeat(3.0 ** np.arange(8), 3)
    values = compute_logistic(doses, 5, 100, 4, 1.2) + np.random.default_rng(0).normal(0, 2, 24)
    values[10] += 30
    parameters = [5, 100, 4, 1.2]

    def compute_merit(candidate, rsdr):
        return np.log1p(((values - compute_logistic(doses, *candidate)) / rsdr) ** 2).sum()

    for _ in range(30):
        abs_residuals = np.abs(values - compute_logistic(doses, *parameters))
        rsdr = np.percentile(abs_residuals, 68.27) * 24 / 20
        parameters = optimize.minimize(compute_merit, parameters, (rsdr,)).x
    statistics, levels = run_rout_on_curve(doses, values)
    assert statistics == pytest.approx(abs_residuals / rsdr, abs=0.05)
    assert np.flatnonzero(levels <= 0.01).tolist() == [10]
    assert levels[10] == pytest.approx(24 * 2 * stats.t.sf(statistics[10], 20))


def test_rout_flags_nothing_on_an_exact_line():
    doses = np.arange(10.0)
    assert run_rout_on_curve(doses, 0.1 + 0.3 * doses)[1].min() > 0.5


@pytest.mark.parametrize(("row_count", "column_count"), [(12, 4), (20, 15), (30, 60)])
def test_t_squared_and_q_hold_their_rate_against_a_small_reference(row_count, column_count):
    random, p_values = np.random.default_rng(0), []
    for _ in range(80):
        rows = random.normal(size=(row_count + 200, 2)) @ random.normal(0, 1.5, (2, column_count))
        rows += random.normal(size=rows.shape)
        p_values.append(PcaLimits(rows[:row_count], None, autoscale=True).compute_new_row_p_values(rows[row_count:]))
    assert 0.025 < np.mean(np.array(p_values) <= 0.05) < 0.065 and np.mean(np.array(p_values) <= 0.003) < 0.006

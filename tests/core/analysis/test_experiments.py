import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.optimize import curve_fit

import experiment_samples as samples
import oddsift
from experiment_samples import OUTLIER_INDEX, WELLS, write_csv
from oddsift.analysis.dose_response import get_dose_response
from oddsift.analysis.groups import get_groups, summarise_replicates
from oddsift.analysis.plates import get_plates
from oddsift.analysis.samples import compute_sample_correlations, compute_sample_quantiles
from oddsift.examples import EXAMPLES


@pytest.mark.parametrize("name", [name for name, example in EXAMPLES.items() if example.design])
def test_an_example_of_a_design_reports_exactly_the_injected_faults(name):
    data = EXAMPLES[name].make()
    result = oddsift.scan(data)
    named = {*np.flatnonzero(result.flagged), *(item for finding in result.findings for item in finding.items)}
    assert result.design and named == set(np.flatnonzero(data.columns["Planted"] != "nothing"))


def test_replicates_are_summarised_without_the_excluded_and_in_order():
    table = samples.make_treatments(groups=12)
    shuffled = table.sample(frac=1, random_state=0)
    result = oddsift.scan(shuffled.reset_index(drop=True))
    assert get_groups(result).names.tolist() == [f"Drug {number}" for number in range(12)]
    summary = summarise_replicates(result, 0, shuffled.index == OUTLIER_INDEX)
    for group in range(12):
        values = table["IL6"].drop(OUTLIER_INDEX)[table["Treatment"] == f"Drug {group}"].to_numpy()
        mean, sd = values.mean(), values.std(ddof=1)
        expected = {"n": len(values), "mean": mean, "sd": sd, "cv": 100 * sd / mean, "range": np.ptp(values)}
        assert summary.iloc[group].to_dict() == pytest.approx(expected)


def test_curves_ec50_and_recovery_agree_with_scipy():
    table = samples.make_doses()
    response, excluded_mask = get_dose_response(oddsift.scan(table), 0), table.index == OUTLIER_INDEX
    assert response.names.tolist() == ["K0", "K1"]
    fits, with_all = (response.fit(np.array([1, 0]), mask) for mask in (excluded_mask, excluded_mask & False))
    for index, name in enumerate(["K1", "K0"]):
        items = np.flatnonzero((table["Compound"] == name) & ~excluded_mask)
        dose, signal, groups = *table.iloc[items, 1:].to_numpy().T, response.groups.numbers[items]
        (low, rise, ec50, slope), _ = curve_fit(
            lambda x, low, rise, ec50, slope: low + rise / (1 + (ec50 / x) ** slope),
            *(dose, signal, [0, 3, 10, 1], np.sqrt(response.variances[groups])),
        )
        assert fits.ec50[index] == pytest.approx(ec50, rel=0.005)
        middle = np.abs(np.log(dose / ec50)).argmin()
        back_calculated = ec50 / (rise / (signal[dose == dose[middle]].mean() - low) - 1) ** (1 / slope)
        assert fits.recovery[groups[middle]] == pytest.approx(100 * back_calculated / dose[middle], abs=0.5)
    assert with_all.ec50[0] == pytest.approx(fits.ec50[0]) and with_all.ec50[1] < 0.9 * fits.ec50[1]


def test_a_series_with_too_few_doses_left_has_no_curve():
    table = samples.make_doses()
    fits = get_dose_response(oddsift.scan(table), 0).fit(np.array([0, 1]), table.index < 24)
    assert fits.has_curve.tolist() == [False, True] and np.isnan(fits.ec50[0])


def test_boxes_and_correlations_agree_with_pandas(tmp_path):
    table = samples.make_counts().set_index("gene_id") * 1000.5 + 5000
    table = table.mask(np.random.default_rng(0).random(table.shape) < 0.02)
    result, logs = oddsift.scan(write_csv(table.reset_index(), tmp_path, "proteins.csv")), np.log2(table)
    np.testing.assert_allclose(
        compute_sample_quantiles(result), logs.quantile([0.05, 0.25, 0.5, 0.75, 0.95]).T, atol=0.02
    )
    items, correlations = compute_sample_correlations(result)
    np.testing.assert_allclose(correlations, logs.iloc[:, items].corr(), atol=0.002)
    assert np.count_nonzero(np.diff(items[items != OUTLIER_INDEX] < 6)) == 1, "the two conditions lie apart"


def test_wells_that_repeat_are_told_apart_by_the_column_that_names_their_plates():
    values = np.random.default_rng(0).normal(size=192).round(3)
    table = pd.DataFrame({"Well": WELLS * 2, "Barcode": np.repeat(["North", "South"], 96), "OD": values})
    plates = get_plates(oddsift.scan(table))
    assert plates.names == ("North", "South") and plates.wells[96 + 14].tolist() == [1, 2] and plates.numbers[110] == 1


def test_a_sample_sheet_supplies_the_design(tmp_path):
    table = samples.make_treatments().sample(frac=1, random_state=0)  # or the order of the rows would give it away
    table["Tube"] = [f"T{number:02}" for number in range(24)]
    sheet = write_csv(table[["Tube", "Treatment"]][::-1], tmp_path, "sheet.csv")
    readings = write_csv(table[["Tube", "IL6"]], tmp_path, "readings.csv")
    assert not oddsift.scan(readings).flagged.any()
    result = oddsift.scan(readings, annotations=str(sheet))
    assert result.design.conditions == ("Treatment",) and table.index[result.flagged].tolist() == [OUTLIER_INDEX]


def test_the_interval_of_an_ec50_agrees_with_scipy():
    table = samples.make_doses()
    response, excluded_mask, both = (
        get_dose_response(oddsift.scan(table), 0),
        table.index == OUTLIER_INDEX,
        np.arange(2),
    )
    intervals = response.compute_ec50_intervals(both, response.fit(both, excluded_mask), excluded_mask)
    for series, name in enumerate(("K0", "K1")):
        used = table[(table["Compound"] == name) & ~excluded_mask]
        best, covariance = curve_fit(
            lambda dose, log_ec50, slope, low, rise: low + rise / (1 + (np.exp(log_ec50) / dose) ** slope),
            used["Dose (nM)"],
            used["Signal"],
            [2.5, 1, 0, 3],
            np.sqrt(response.variances[response.groups.numbers[used.index]]),
        )
        half_width = stats.t.ppf(0.975, len(used) - 4) * np.sqrt(covariance[0, 0])
        assert np.log(intervals[series]) == pytest.approx(
            [best[0] - half_width, best[0] + half_width], abs=half_width / 50
        )


def test_samples_are_read_off_the_standards_of_their_own_target():
    rng, standards, amounts = np.random.default_rng(0), 1000 / 2.5 ** np.arange(7), [30, 200, 0.5, 9000]
    rows = [
        (
            target,
            "Standard" if index < 7 else f"Serum {index}",
            amount if index < 7 else np.nan,
            0.1 + 3 / (1 + ec50 / amount),
        )
        for target, ec50 in (("IL6", 40), ("TNF", 150))
        for index, amount in enumerate([*standards.round(1), *amounts])
        for _ in range(3)
    ]
    table = pd.DataFrame(rows, columns=["Target", "Sample", "Concentration", "OD"])
    table["OD"] += rng.normal(0, 0.005, len(table))
    result = oddsift.scan(table, group=["Target", "Sample"], dose="Concentration")
    response = get_dose_response(result, 0)
    series, doses = response.interpolate_doses(np.zeros(len(table), bool))
    assert doses[series >= 0] == pytest.approx([30, 200, 0, np.inf] * 2, rel=0.04)
    assert np.isnan(doses[response.groups.series >= 0]).all()

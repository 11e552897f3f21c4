"""Drifts and steps."""

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import oddsift
from finding_samples import ANALYTES, NOISES, as_tps, of_kind, only, sd, sera, spectra, told, treated_sera


@pytest.fixture
def rng():
    return np.random.default_rng(7)


@pytest.mark.parametrize("noise", NOISES)
def test_clean_runs_have_no_findings(rng, noise):
    assert told(sera(rng, 70, noise)) == told(treated_sera(rng, 20, noise)) == []


def test_a_drift_is_measured_in_the_order_of_the_dates_and_not_of_the_file(rng):
    table = sera(rng, 80)
    table["Ferritin"] *= np.linspace(1, 0.7, 80)
    drift = only(table.sample(frac=1, random_state=1), "drift")
    assert drift.columns == ("Ferritin",) and "Measured on" in drift.text and "falls" in drift.text
    assert drift.facts["moved"]["Ferritin"] == pytest.approx([820, 574], rel=0.05)


def test_measurements_that_move_together_are_one_finding(rng):
    table = sera(rng, 90)
    for name, size in {"Urea": 6, "Sodium": -2.5, "Lactate": 2}.items():
        table.loc[55:, name] += size * sd(name)
    step = only(table, "shift")
    assert set(step.columns) == {"Urea", "Sodium", "Lactate"} and step.items.tolist() == list(range(55, 90))
    assert "S-0056 (2023-03-05)" in step.text


def test_a_gross_step_is_found_in_a_short_series(rng):
    table = sera(rng, 12).drop(columns="Analyst")
    table.loc[6:, "Sodium"] += 15 * sd("Sodium")
    assert only(table, "shift").items.tolist() == list(range(6, 12))


def test_a_step_that_comes_back_names_both_ends(rng):
    table = sera(rng, 100)
    table.loc[40:59, "Albumin"] += 4 * sd("Albumin")
    (step,) = of_kind(oddsift.scan(table), "shift")
    assert "from S-0041 (2023-02-18) to S-0060" in step.text


def test_a_lone_wild_value_makes_no_drift_and_hides_none(rng):
    table = sera(rng, 40)
    table.loc[39, "Urea"] = 47.3
    table["Albumin"] += np.linspace(0, 5 * sd("Albumin"), 40)
    assert [each.columns for each in of_kind(oddsift.scan(table), "drift", "shift")] == [("Albumin",)]


@pytest.mark.parametrize("column", ["Reagent lot", "Kartusche"])
@pytest.mark.parametrize("first", [14, 45])
def test_a_step_that_an_annotation_explains_is_named_once_as_that(rng, column, first):
    table = sera(rng, 60).assign(**{column: np.where(np.arange(60) < first, "K17", "K23")})
    table.loc[first:, "Sodium"] += 5 * sd("Sodium")
    result = oddsift.scan(table)
    assert len(result.findings) == 1 and f"{column} K" in result.findings[0].text


def test_a_drift_is_not_told_again_as_its_first_and_last_days(rng):
    table = sera(rng, 60).drop(columns="Measured on").assign(Injection=range(1, 61), Day=np.repeat([*"abcde"], 12))
    table["Urea"] += np.linspace(0, 9 * sd("Urea"), 60)
    assert "Injection" in only(table, "drift").text


def test_a_drift_shows_behind_the_treatments(rng):
    table = treated_sera(rng, 90)
    table["Urea"] *= 1 + 0.25 * table["Measured on"].rank(pct=True)
    assert only(table, "drift").columns == ("Urea",)


def injections(rng, count, is_pool):
    areas = np.exp(np.where(is_pool[:, None], 0.02, 0.5) * rng.normal(size=(count, 3))) * [3e5, 8e4, 2e6]
    names = [f"QC_{at}" if pool else f"Urine_{at}" for at, pool in enumerate(is_pool)]
    return pd.DataFrame(areas, columns=["Hippurate", "Citrate", "Creatinine"]).assign(Name=names)


@pytest.mark.parametrize("has_types", [True, False])
def test_pooled_controls_show_a_drift_that_the_samples_hide(rng, has_types):
    is_pool = np.arange(84) % 7 == 0
    table = injections(rng, 84, is_pool).assign(**{"Injection order": np.cumsum(rng.integers(1, 3, 84))})
    table["Citrate"] *= np.linspace(1, 0.8, 84)
    drift = only(table.assign(Type=np.where(is_pool, "QC", "Study")) if has_types else table, "drift")
    first, last = drift.facts["moved"]["Citrate"]
    assert drift.columns == ("Citrate",) and "pooled controls" in drift.text
    assert last / first == pytest.approx(0.81, abs=0.04)


def test_a_drift_that_starts_afresh_in_each_batch(rng):
    table = sera(rng, 100).drop(columns="Measured on")
    table = table.assign(Batch=np.repeat(["w", "x", "y", "z"], 25), Injection=np.tile(np.arange(1, 26), 4))
    table["Ferritin"] *= 1 - 0.01 * table["Injection"]
    drift = only(table, "drift")
    assert "within each Batch" in drift.text and drift.columns == ("Ferritin",)


def test_a_measurement_that_gives_the_order_does_not_drift_with_itself(rng):
    table = sera(rng, 50)[["Specimen", *ANALYTES]].assign(Elapsed=rng.uniform(0, 90, 50).round(2))
    assert told(table, order="Elapsed") == []


def test_a_file_that_was_sorted_has_no_drift(rng):
    assert told(sera(rng, 80, "correlated")[["Specimen", *ANALYTES]].sort_values("Urea")) == []


def test_spectra_that_change_partway_are_told_where(rng):
    step = only(spectra(rng, 50, 0.2 * (np.arange(50) >= 30)), "shift")
    assert step.items.tolist() == list(range(30, 50)) and abs(400 + 4 * step.facts["point"][1] - 560) <= 24


def test_landmarks_that_creep_as_the_digitising_goes_on(rng, tmp_path):
    shapes = rng.uniform(0, 100, (8, 2)) + rng.normal(0, 0.5, (40, 8, 2))
    shapes[:, 3, 0] += np.linspace(0, 6, 40)
    assert "SD apart" in only(as_tps(shapes, tmp_path), "drift").text


def test_images_that_fade_over_the_times_in_their_names(rng, tmp_path):
    for position in (1, 2):
        for time in range(14):
            pixels = rng.normal(150 - 6 * time + 10 * position, 12, (24, 24)).clip(0, 255).astype(np.uint8)
            Image.fromarray(pixels).save(tmp_path / f"cells_s{position}_t{time}.png")
    (drift,) = of_kind(oddsift.scan(tmp_path), "drift", "shift")
    assert drift.check == "drift" and "Brightness (%) falls" in drift.text and "Time" in drift.text


@pytest.mark.parametrize("is_shuffled", [False, True])
@pytest.mark.parametrize("order", ["Day", "Injection"])
def test_a_spike_within_a_drift_is_flagged(rng, order, is_shuffled):
    weights = 18 + 0.35 * np.arange(25) + rng.normal(0, 0.1, 25)
    table = pd.DataFrame({order: np.arange(1, 26), "Weight": weights.round(2)})
    assert [finding.check for finding in oddsift.scan(table).findings] == ["drift"]
    table.loc[14, "Weight"] -= 3
    rows = rng.permutation(25) if is_shuffled else np.arange(25)
    result = oddsift.scan(table.iloc[rows].reset_index(drop=True))
    assert rows[result.flagged].tolist() == [14] and [finding.check for finding in result.findings] == ["drift"]


def test_neither_a_step_nor_a_peak_is_flagged_as_a_spike(rng):
    runs = np.arange(1, 61)
    levels = 50 + 20 * (runs > 20) + 15 * np.exp(-(((runs - 42) / 8) ** 2)) + rng.normal(0, 0.4, 60)
    assert not oddsift.scan(pd.DataFrame({"Injection": runs, "Area": levels.round(1)})).flagged.any()


def test_a_table_sorted_within_groups_has_no_drift(rng):
    table = sera(rng, 40)[list(ANALYTES)].sort_values("Ferritin")
    assert told(pd.concat([table[start : start + 8].sort_values("Urea") for start in range(0, 40, 8)])) == []


def test_growth_of_subjects_listed_visit_by_visit_is_no_drift(rng):
    subjects = np.concatenate([rng.permutation(12) for _ in range(4)])
    weights = 20 + rng.normal(0, 2, 12)[subjects] + np.repeat([0, 3, 6, 9], 12) + rng.normal(0, 0.4, 48)
    table = pd.DataFrame({"Mouse": [f"m{subject}" for subject in subjects], "Weight": weights.round(1)})
    assert of_kind(oddsift.scan(table), "drift", "shift") == []


@pytest.mark.parametrize("size", [6, 20, 60])
def test_a_strong_drift_in_an_undated_file_is_not_taken_for_sorting(rng, size):
    table = sera(rng, 50)[["Specimen", *ANALYTES]]
    table["Sodium"] += np.linspace(0, size * sd("Sodium"), 50)
    assert only(table, "drift").columns == ("Sodium",)


@pytest.mark.parametrize("day_count", [3, 12])
def test_treatments_run_on_separate_days_are_no_step_and_no_outlying_batch(rng, day_count):
    days = np.repeat(pd.date_range("2024-05-06", periods=day_count).strftime("%Y-%m-%d"), 60 // day_count)
    assert told(treated_sera(rng, 60).assign(**{"Measured on": days})) == []

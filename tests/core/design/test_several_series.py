"""A long table of several series without replicates."""

import numpy as np
import pandas as pd
import pytest

import oddsift
from engine_samples import get_flagged_indices
from experiment_samples import make_decays, write_csv
from oddsift.data import Design
from oddsift.project import Project, Review, load_project, save_project

ALONG_TIME = Design(("Buffer",), series_axis="Minutes", guessed=True)


def expected_in(reason):
    return float(reason.split("expected about ")[1].split(". ")[0].replace(",", ""))


@pytest.mark.parametrize("seed", range(3))
def test_a_point_off_its_own_series_is_flagged_though_it_lies_among_the_others(seed, tmp_path):
    frame = make_decays(seed)
    assert not oddsift.scan(write_csv(frame, tmp_path, "clean.csv")).flagged.any()
    true = frame.loc[19, "Left"]
    frame.loc[19, "Left"] += 15
    result = oddsift.scan(write_csv(frame, tmp_path, "decays.csv"))
    assert result.design == ALONG_TIME and get_flagged_indices(result) == [19] and result.types[19] == "structural"
    assert result.design_line == "Each item against a smooth curve over Minutes, one for each Buffer"
    assert expected_in(result.reasons[19]) == pytest.approx(true, abs=2)


def test_the_order_of_the_rows_and_a_unit_on_the_axis_change_nothing():
    frame = make_decays(0)
    frame.loc[19, "Left"] += 15
    order = np.random.default_rng(0).permutation(len(frame))
    other = frame.assign(Minutes=frame["Minutes"].map("{} min".format)).iloc[order]
    np.testing.assert_allclose(oddsift.scan(other).p, oddsift.scan(frame).p[order], rtol=1e-6)


def test_two_curves_are_not_too_few():
    frame = make_decays(1, rates=(0.01, 0.04))
    frame.loc[11, "Left"] -= 15
    assert get_flagged_indices(oddsift.scan(frame)) == [11]


def test_each_species_has_its_own_relation():
    rng = np.random.default_rng(0)
    species, lengths = np.tile([0, 1, 2], 15), rng.uniform(8, 45, 45).round(1)
    masses = np.array([0.015, 0.006, 0.011])[species] * lengths**3 * rng.lognormal(0, 0.05, 45)
    masses[22] *= 2  # which would suit another species
    frame = pd.DataFrame({"Species": np.array(["perch", "pike", "roach"])[species], "Length": lengths, "Mass": masses})
    result = oddsift.scan(frame.round(1))
    assert (
        "Species" in result.regression.conditional.responses[0].columns
        and get_flagged_indices(result) == [22]
        and result.types[22] == "structural"
    )


def test_long_series_are_judged_by_their_neighbours():
    rng, strain = np.random.default_rng(0), np.tile(np.arange(200) / 20, 3)
    stress = np.repeat([300, 420, 510], 200) * np.tanh(strain / np.repeat([1, 2, 4], 200)) + rng.normal(0, 1, 600)
    stress[270] -= 40
    result = oddsift.scan(pd.DataFrame({"Alloy": np.repeat(list("ABC"), 200), "Strain": strain, "Stress": stress}))
    assert result.design.series_axis == "Strain" and np.flatnonzero(result.q < 0.01).tolist() == [270]


def test_series_that_differ_by_an_offset_alone_get_no_curves_of_their_own():
    rng, frame = np.random.default_rng(0), make_decays(0, rates=(0.02,) * 6)
    frame["Left"] += np.repeat(rng.normal(0, 10, 6), 8)
    (response,) = oddsift.scan(frame).regression.responses
    assert {term.columns for term in response.terms if term.variance_fraction > 0.002} == {("Buffer",), ("Minutes",)}


def test_controls_that_drift_are_no_series():
    rng, runs = np.random.default_rng(0), np.tile(np.arange(1, 31), 2)
    values = np.repeat([5.0, 20.0], 30) * (1 + 0.004 * runs + rng.normal(0, 0.015, 60))
    result = oddsift.scan(pd.DataFrame({"Level": np.repeat(["low", "high"], 30), "Run": runs, "Glucose": values}))
    assert result.design.series_axis is None and "drift" in [finding.check for finding in result.findings]


@pytest.mark.parametrize("count", [4, 9])
def test_one_whole_series_unlike_the_others_is_a_finding(count):
    frame = make_decays(0, rates=(0.03,) * count).rename(columns={"Buffer": "Flask", "Minutes": "Distance"})
    assert not oddsift.scan(frame).findings
    frame.loc[8:15, "Left"] = make_decays(1, rates=(0.002,))["Left"].to_numpy()
    result = oddsift.scan(frame)
    named = {item for finding in result.findings for item in finding.items.tolist()}
    assert named == set(range(8, 16)) and not result.headline.startswith("Nothing")


def test_the_axis_can_be_given_or_refused():
    frame = make_decays(0)
    given = oddsift.scan(frame, group="Buffer", series_axis="minutes").design
    assert given == Design(("Buffer",), series_axis="Minutes")
    assert oddsift.scan(frame, series_axis="none").design.series_axis is None
    with pytest.raises(oddsift.OddsiftError, match="“Buffer” cannot be the axis of a series"):
        oddsift.scan(frame, series_axis="Buffer")
    with pytest.raises(oddsift.OddsiftError, match="either a dose or the axis"):
        oddsift.scan(frame, series_axis="Minutes", dose="Minutes")


def test_a_row_without_a_place_on_the_axis_is_named():
    frame = make_decays(0).astype({"Minutes": float})
    frame.loc[5, "Minutes"] = np.nan
    result = oddsift.scan(frame, group="Buffer", series_axis="Minutes")
    assert any(note.warning and note.text.endswith("a place on a series of 4: 6.") for note in result.all_notes)


def test_new_points_are_judged_against_the_references_series():
    new = pd.DataFrame({"Buffer": ["B", "D", "D"], "Minutes": [25, 25, 45]})
    new["Left"] = 100 * np.exp(-np.array([0.01, 0.01, 0.04]) * new["Minutes"])
    assert get_flagged_indices(oddsift.fit(make_decays(0)).score(new, ignore=["Minutes"])) == [1]


def test_the_design_is_saved(tmp_path):
    result = oddsift.scan(make_decays(0))
    save_project(Project(result, Review(len(result))), tmp_path / "decays.oddsift")
    assert load_project(tmp_path / "decays.oddsift").result.design == ALONG_TIME


@pytest.mark.parametrize(
    "labels", [[f"{top}-{top + 10} cm" for top in range(0, 80, 10)], [f"{day}.01.2026" for day in range(10, 26, 2)]]
)
def test_ranges_and_dates_are_places_on_an_axis(labels, tmp_path):
    frame = make_decays(0).drop(columns="Minutes").assign(Taken=labels * 4)
    frame.loc[19, "Left"] += 15
    result = oddsift.scan(write_csv(frame, tmp_path, "decays.csv"))
    assert result.design.series_axis == "Taken" and get_flagged_indices(result) == [19]


def test_a_few_time_courses_in_rows_are_judged_cell_by_cell(tmp_path):
    months = np.array([0, 1, 3, 6, 12])
    assays = 100 - np.outer([0.05, 0.4, 1.2, 0.8], months) + np.random.default_rng(0).normal(0, 0.15, (4, 5))
    assays[1, 2] -= 5
    frame = pd.DataFrame(assays.round(1), columns=[f"{month} months" for month in months])
    frame.insert(0, "Formulation", ["F1", "F2", "F3", "F4"])
    result = oddsift.scan(write_csv(frame, tmp_path, "stability.csv"))
    assert result.design.series_axis == "Time" and result.dataset.ids[result.flagged].tolist() == ["F2, 3 months"]


def test_a_stretch_of_a_long_series_far_out_of_range_is_flagged():
    rng, seconds = np.random.default_rng(0), np.tile(np.arange(200), 2)
    levels = 20 + np.sin(seconds / np.repeat([9, 14], 200)) + rng.normal(0, 0.02, 400)
    levels[50:55] += 30
    result = oddsift.scan(pd.DataFrame({"Probe": np.repeat(["in", "out"], 200), "Distance": seconds, "Level": levels}))
    assert result.flagged[50:55].all() and result.flagged.sum() <= 6


def in_rows(count, seed):
    hours = [f"{hour} h" for hour in (0, 1, 3, 6, 12)]
    frame = pd.DataFrame(np.random.default_rng(seed).normal(10, 1, (count, 5)).round(2), columns=hours)
    frame.insert(0, "Lot", [f"L{number}" for number in range(count)])
    return frame


def test_against_a_reference_a_few_series_in_rows_stay_whole(tmp_path):
    new, good = write_csv(in_rows(4, 0), tmp_path, "new.csv"), write_csv(in_rows(30, 1), tmp_path, "good.csv")
    result = oddsift.scan(new, reference=good)
    assert len(oddsift.read(new)) > len(result) == len(oddsift.fit(good).score(new)) == 4
    assert len(oddsift.read(new, **result.dataset.source.options)) == 4


def test_a_reference_of_a_few_rows_has_new_data_read_as_it_was(tmp_path):
    new, good = (write_csv(in_rows(4, seed), tmp_path, f"{seed}.csv") for seed in (0, 1))
    assert len(oddsift.fit(good).score(new)) == 20

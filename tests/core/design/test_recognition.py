"""Which design is found, with no option set, under other names, layouts and sizes."""

import numpy as np
import pandas as pd
import pytest

import oddsift
from design_samples import READING, inject_fault, make_crossed_design, make_dose_series, make_replicates
from engine_samples import get_flagged_indices, make_correlated_rows
from oddsift.data.labels import get_column_texts
from oddsift.project import Project, Review, export_cleaned, load_project, save_project


@pytest.fixture
def rng():
    return np.random.default_rng(3)


@pytest.fixture
def saved(tmp_path):
    def scan(frame, **choices):
        frame.to_csv(tmp_path / "experiment.csv", index=False)
        return oddsift.scan(tmp_path / "experiment.csv", **choices)

    return scan


@pytest.mark.parametrize("name", ["Treatment", "Ansatz", "处理", "Обработка", "k7"])
@pytest.mark.parametrize(("count", "size"), [(5, 3), (3, 12), (150, 4)])
def test_replicates_are_found_by_their_structure(name, count, size, rng):
    frame, item = inject_fault(rng, *make_replicates(rng, count, size), size=15)
    result = oddsift.scan(frame.rename(columns={"Ansatz": name}))
    assert result.design.conditions == (name,) and name in result.design_line
    assert result.order[0] == item and result.flagged[item]


def test_the_order_of_the_rows_does_not_matter(rng):
    frame, _ = inject_fault(rng, *make_replicates(rng, 12, 3), size=15)
    order = rng.permutation(len(frame))
    np.testing.assert_allclose(oddsift.scan(frame.iloc[order]).p, oddsift.scan(frame).p[order], rtol=1e-3)


def test_a_fault_inside_the_overall_range_needs_the_design():
    values = [10.1, 9.7, 10.4, 53.5, 57.8, 148, 151, 143, 157, 301, 288, 310, 22.0, 20.9, 21.4]
    frame = pd.DataFrame({"Sample": np.repeat(list("PQRST"), 3), "IL6": values})
    result, plain = oddsift.scan(frame), oddsift.scan(frame, group="none")
    assert get_flagged_indices(result) == [5] and "148" in result.reasons[5]
    assert get_flagged_indices(plain) == [] and plain.design_line == ""


def test_long_and_wide_forms_agree(rng, saved):
    long, item = inject_fault(rng, *make_replicates(rng, 8, 3), size=15)
    values = long[READING].to_numpy().reshape(8, 3)
    side_by_side = pd.DataFrame(values, columns=["Wdh 1", "Wdh 2", "Wdh 3"])
    side_by_side.insert(0, "Ansatz", long["Ansatz"].unique())
    in_columns = pd.DataFrame(values.T, columns=["Kontrolle", *long["Ansatz"].unique()[1:]])
    expected = saved(long)
    assert get_flagged_indices(expected) == [item]
    for wide in (side_by_side, in_columns):
        np.testing.assert_allclose(saved(wide).p, expected.p, rtol=1e-6)


def test_conditions_in_columns_may_have_unequal_counts(rng, saved):
    columns = {
        name: pd.Series(rng.normal(mean, 1, size).round(1))
        for name, mean, size in zip("PQR", (20, 35, 50), (5, 9, 7), strict=True)
    }
    columns["P"][2] = 34.5
    result = saved(pd.DataFrame(columns))
    assert len(result) == 21 and get_flagged_indices(result) == [2]


def test_remarks_and_an_empty_condition_leave_a_sheet_of_conditions_as_it_is(rng, saved):
    means = {"Control": 20, "Low": 35, "High": 50}
    sheet = pd.DataFrame({name: rng.normal(mean, 1, 6).round(1) for name, mean in means.items()})
    remarks = pd.Series({2: "repeated"}).reindex(sheet.index)
    np.testing.assert_array_equal(saved(sheet.assign(Later=None, Remarks=remarks)).p, saved(sheet).p)


def test_columns_that_are_different_measurements_stay_a_table(rng, saved):
    values = 30 + make_correlated_rows(25, 3, noise=0.1)
    for names in (["Weight (g)", "Length (mm)", "Width (mm)"], ["x1", "x2", "x3"], ["Left", "Right", "Front"]):
        assert len(saved(pd.DataFrame(values.round(2), columns=names))) == 25


def test_a_text_column_that_explains_nothing_changes_nothing(rng):
    frame = pd.DataFrame(make_correlated_rows(90)).add_prefix("m")
    result = oddsift.scan(frame.assign(Farbe=rng.choice(["rot", "blau", "grün"], 90), Sex=rng.choice(["F", "M"], 90)))
    assert not result.design
    np.testing.assert_array_equal(result.scores, oddsift.scan(frame).scores)


@pytest.mark.parametrize("name", ["Status", "label", "Sorte"])
def test_a_column_that_marks_the_odd_items_does_not_explain_them_away(name):
    values = make_correlated_rows(100)
    values[:6] += 12
    result = oddsift.scan(pd.DataFrame(values).add_prefix("m").assign(**{name: ["u"] * 6 + ["v"] * 94}))
    assert not result.design and get_flagged_indices(result) == list(range(6))


def test_subject_and_visit_are_allowed_for_together(rng):
    frame, item = inject_fault(rng, *make_crossed_design(rng, 15, 4, 1), size=10)
    result = oddsift.scan(frame)
    assert set(result.design.columns) == {"Tier", "Besuch"} and get_flagged_indices(result) == [item]


def test_what_the_experimenter_set_is_never_scored(rng):
    frame, _ = make_dose_series(rng, 2, 8, 2)
    result = oddsift.scan(frame.assign(Day=np.tile([1, 2], 16)))
    assert result.dataset.content.names == (READING,) and result.design.dose == "Menge"


def test_a_well_that_is_read_for_two_targets_is_not_its_own_replicate(rng):
    wells = [f"{row}{column}" for row in "ABCD" for column in range(1, 5)]
    copies = np.repeat(rng.uniform(100, 900, 16), 2) * rng.normal(1, 0.05, 32)
    frame = pd.DataFrame({"Well": np.repeat(wells, 2), "Dye": ["FAM", "VIC"] * 16, "Copies": copies.round()})
    assert "Well" not in oddsift.scan(frame).design.columns


def test_replicates_are_found_in_numbered_names(rng, saved):
    frame, item = inject_fault(rng, *make_replicates(rng, 5, 4), size=15)
    names = [f"{stem}_{number}" for stem in ("wt", "ko", "het", "10uM", "50uM") for number in range(1, 5)]
    result = saved(pd.DataFrame({"Probe": names, READING: frame[READING]}))
    assert result.design_line == "Each item against its 3 replicates, by name without its number"
    assert get_flagged_indices(result) == [item]


def test_the_names_of_files_give_no_design(rng, tmp_path):
    for name, level in (("low", 1), ("high", 9)):
        for number in range(1, 6):
            curve = pd.DataFrame({"nm": range(400, 440), "A": rng.normal(level, 0.1, 40)})
            curve.to_csv(tmp_path / f"{name}_{number}.csv", index=False)
    assert not oddsift.scan(tmp_path).design


def test_a_label_that_is_written_once_holds_for_its_rows_even_if_the_first_is_excluded(rng, saved, tmp_path):
    frame, _ = make_replicates(rng, 6, 3)
    frame.loc[3, READING] = round(3 * frame.loc[3, READING], 2)
    expected = saved(frame)
    result = saved(frame.assign(Ansatz=frame["Ansatz"].mask(frame["Ansatz"].duplicated())))
    np.testing.assert_array_equal(result.p, expected.p)
    assert get_flagged_indices(result) == [3] and any("Written once" in note.text for note in result.all_notes)

    project = Project(result, Review(len(result)))
    project.review.mark([3], "exclude")
    save_project(project, tmp_path / "study.oddsift")
    export_cleaned(load_project(tmp_path / "study.oddsift"), tmp_path / "cleaned.csv")
    cleaned = pd.read_csv(tmp_path / "cleaned.csv")
    assert cleaned["Ansatz"].count() == 6
    pd.testing.assert_frame_equal(cleaned.ffill(), frame.drop(index=3).reset_index(drop=True))


def test_an_occasional_remark_is_not_carried_down(rng, saved):
    remarks = pd.Series({0: "new tips", 1: "late", 17: "cloudy"}).reindex(range(30))
    result = saved(pd.DataFrame({"Bemerkung": remarks, READING: rng.normal(9, 1, 30).round(2)}))
    assert (get_column_texts(result.dataset, "Bemerkung") != "").sum() == 3


def test_groups_may_be_given_and_repeated(rng):
    frame, _ = make_crossed_design(rng, 4, 3, 3)
    result = oddsift.scan(frame, group=["Tier", "Besuch"])
    assert result.design.conditions == ("Tier", "Besuch") and not result.design.guessed
    assert np.bincount(result.groups).tolist() == [3] * 12


def test_letter_case_tells_genotypes_apart_but_no_other_labels(rng):
    values = np.repeat([10, 20, 30], 6) + rng.normal(0, 1, 18)
    for labels in (np.repeat(["AA", "Aa", "aa"], 6), np.repeat(["WT", "wt", "Het", "het", "KO", "Ko"], 3)):
        result = oddsift.scan(pd.DataFrame({"Genotype": labels, READING: values.round(1)}))
        assert np.bincount(result.groups).tolist() == [6, 6, 6]


def test_a_dose_needs_enough_levels(rng):
    frame, _ = make_dose_series(rng, 1, 8, 3)
    with pytest.raises(oddsift.OddsiftError, match="cannot be the dose"):
        oddsift.scan(frame.assign(Stufe=["low", "high"] * 12), dose="Stufe")


def test_factors_that_matter_only_together_are_found(rng):
    means = 10 ** (5 + 2.0 * np.array([[1, -1, 0], [-1, 0, 1], [0, 1, -1]])).ravel().repeat(3)
    counts = (means * rng.lognormal(0, 0.2, 27)).round() * np.where(np.arange(27) == 4, 30, 1)
    labels = {"Stamm": np.repeat(list("ABC"), 9), "Medium": np.tile(np.repeat(["LB", "M9", "TB"], 3), 3)}
    result = oddsift.scan(pd.DataFrame({**labels, "KBE": counts}))
    assert set(result.design.conditions) == {"Stamm", "Medium"} and get_flagged_indices(result) == [4]


def test_a_latin_square_is_found_though_each_factor_hides_the_others(rng):
    cow, period = np.divmod(np.arange(25), 5)
    factors, effects = {"Kuh": cow, "Phase": period, "Futter": (cow + period) % 5}, np.array([-4, -2, 0, 2, 4])
    milk = 30 + sum(effects[codes] for codes in factors.values()) + rng.normal(0, 0.4, 25) + 7 * (np.arange(25) == 8)
    labels = {name: [f"{name} {code}" for code in codes] for name, codes in factors.items()}
    result = oddsift.scan(pd.DataFrame({**labels, "Milch": milk.round(2)}))
    assert set(result.design.columns) == set(factors) and get_flagged_indices(result) == [8]


def test_the_levels_of_a_factorial_are_no_odd_batches(rng):
    plan = pd.MultiIndex.from_product([[-1, 1]] * 4, names=list("ABCD")).to_frame(index=False)
    result = oddsift.scan(plan.assign(Yield=(60 + plan @ [8, 5, -4, 3] + rng.normal(0, 0.7, 16)).round(1)))
    assert result.design.batches and not result.findings


def counted_tubes(rng, size):
    counts = rng.lognormal(8, 1, 8).repeat(size) * rng.normal(1, 0.03, 8 * size)
    return (counts * np.where(np.arange(8 * size) == 7, 1.8, 1)).round()


@pytest.mark.parametrize("tubes", [[f"{tube}{letter}" for tube in range(1, 9) for letter in "abc"], range(1, 25)])
def test_triplicates_are_found_by_their_letters_or_by_their_rows_alone(tubes, rng, saved):
    result = saved(pd.DataFrame({"Tube": tubes, "cpm": counted_tubes(rng, 3)}))
    assert "its 2 replicates" in result.design_line and get_flagged_indices(result) == [7]


@pytest.mark.parametrize("seed", range(4))
def test_neighbours_in_a_sorted_or_drifting_list_are_no_replicates(seed):
    rng = np.random.default_rng(seed)
    for values in (np.sort(rng.lognormal(3, 0.5, 36)), 50 + rng.normal(size=48).cumsum(), np.sqrt(np.arange(21.0))):
        assert not oddsift.scan(pd.DataFrame({"Reading": values.round(2)})).design


def test_a_numeric_condition_may_have_lost_replicates(rng, saved):
    sizes = [3, 4, 3, 3, 2]
    rates = np.repeat([1, 6, 14, 11, 2], sizes) * rng.normal(1, 0.04, 15) * np.where(np.arange(15) == 5, 1.8, 1)
    result = saved(pd.DataFrame({"Temperature": np.repeat([4, 25, 37, 42, 55], sizes), "Rate": rates.round(2)}))
    assert result.design.grouping == ("Temperature",) and result.order[0] == 5 and result.flagged[5]


def test_six_vessels_beside_their_times_are_replicates_but_six_weeks_are_not(rng, saved):
    minutes = np.array([5, 10, 15, 20, 30, 45])
    released = 100 * (1 - np.exp(-minutes[:, None] / 11)) * rng.normal(1, 0.015, 6) + rng.normal(0, 0.5, (6, 6))
    released[3, 2] -= 20
    vessels = pd.DataFrame(released.round(1), pd.Index(minutes, name="Time (min)"), range(1, 7)).add_prefix("Vessel ")
    result = saved(vessels.reset_index())
    assert result.dataset.ids[result.flagged].tolist() == ["20, Vessel 3"]
    weights = rng.lognormal(3, 0.5, (12, 1)) * np.linspace(1, 1.15, 6) * rng.normal(1, 0.003, (12, 6))
    assert len(saved(pd.DataFrame(weights.round(2), columns=range(1, 7)).add_prefix("Weighing "))) == 12


def test_the_items_names_are_refused_as_a_dose(rng):
    with pytest.raises(oddsift.OddsiftError, match="cannot be the dose"):
        oddsift.scan(make_replicates(rng, 6, 3)[0], dose="(id)")


@pytest.mark.parametrize("form", ["R{number}-{group}", "{number}_{group}", "{group}_rep{number}_6h"])
def test_the_number_of_a_replicate_may_stand_anywhere_in_its_name(form, rng, saved):
    names = [form.format(number=number, group=group) for number in range(1, 5) for group in ("DMSO", "Rapa", "Torin")]
    values = np.tile([10, 25, 60], 4) * rng.normal(1, 0.03, 12)
    values[4] *= 2
    assert get_flagged_indices(saved(pd.DataFrame({"Name": names, "LC3": values.round(2)}))) == [4]


def test_duplicates_from_each_site_are_replicates(rng):
    values = rng.lognormal(3, 0.8, 14).repeat(2) * rng.normal(1, 0.03, 28)
    values[9] *= 2
    result = oddsift.scan(pd.DataFrame({"Site": np.repeat(list("ABCDEFGHIJKLMN"), 2), "Nitrate": values.round(2)}))
    assert result.design.conditions == ("Site",) and get_flagged_indices(result) == [8, 9]


def test_levels_in_equal_numbers_were_set_even_in_a_random_order(rng, saved):
    lines, hours = np.repeat(list("ABC"), 18), np.tile(np.repeat([24, 48, 72], 6), 3)
    frame = pd.DataFrame(
        {"Line": lines, "h": hours, "Cells": rng.lognormal(11, 0.8, 9).repeat(6) * rng.normal(1, 0.05, 54)}
    )
    assert set(saved(frame.round().iloc[rng.permutation(54)]).design.conditions) == {"Line", "h"}


@pytest.mark.parametrize("heading", ["Hours", "p.i."])
def test_uneven_times_beside_sets_of_replicates_label_the_rows(heading, rng, saved):
    hours = np.array([0, 1, 2, 4, 8, 24])
    frame = pd.DataFrame({heading: hours})
    for strain, rate in (("WT", 0.1), ("KO", 0.03)):
        for number in (1, 2, 3):
            frame[f"{strain} {number}"] = (100 * np.exp(-rate * hours) * rng.normal(1, 0.03, 6)).round(1)
    frame.loc[2, "KO 2"] /= 2
    result = saved(frame)
    assert result.dataset.ids[result.flagged].tolist() == ["2, KO 2"]


def test_three_numbered_replicates_in_rows_are_judged_cell_by_cell(rng, saved):
    frame = pd.DataFrame(
        rng.lognormal(2, 1, 8) * rng.normal(1, 0.03, (3, 8)), columns=[f"pET {name}x" for name in "ABCDEFGH"]
    )
    frame.insert(0, "Replicate", [1, 2, 3])
    frame.iloc[1, 4] *= 2
    result = saved(frame.round(2))
    assert result.dataset.ids[result.flagged].tolist() == ["2, pET Dx"]

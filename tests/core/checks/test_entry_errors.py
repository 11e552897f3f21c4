"""Slips of entry, and that each proposed fix gives back what should have been typed."""

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageFilter
from scipy.spatial.distance import pdist, squareform

import oddsift
from finding_samples import ANALYTES, as_tps, of_kind, only, sera, spectra, told, treated_sera
from oddsift.project.corrections import apply_corrections, create_corrections
from oddsift.results.finding import Edit


@pytest.fixture
def rng():
    return np.random.default_rng(3)


def assert_restores(finding, typed, right):
    mended = typed.copy()
    for edit in finding.fix:
        is_text = mended[edit.column].dtype == "str"
        mended.loc[edit.item, edit.column] = edit.text if is_text else float(edit.text or "nan")
    pd.testing.assert_frame_equal(mended, right)


@pytest.mark.parametrize(
    ("rows", "columns", "factor"),
    [
        ([4], ["Ferritin"], 0.001),
        ([30], ["Lactate"], 10),
        ([4, 21, 33], ["Urea"], 100),
        ([9], ["Urea", "Lactate"], 1000),
        (list(range(1, 45, 3)), ["Sodium"], 1000),
    ],
)
def test_wrong_units(rng, rows, columns, factor):
    right = treated_sera(rng, 45)
    typed = right.copy()
    typed.loc[rows, columns] *= factor
    assert_restores(only(typed, "unit"), typed, right)


def conditions_in_columns(rng):
    return pd.DataFrame((rng.normal(1, 0.05, (8, 3)) * [12.5, 20.5, 31.5]).round(2), columns=["Sham", "Low", "High"])


def replicates_in_rows(rng):
    values = (rng.normal(1, 0.03, (10, 3)) * np.linspace(5, 60, 10)[:, None]).round(2)
    return pd.DataFrame(values, columns=["Rep 1", "Rep 2", "Rep 3"]).assign(Sample=[f"Soil {at}" for at in range(10)])


@pytest.mark.parametrize("make", [conditions_in_columns, replicates_in_rows])
def test_accepting_a_fix_leaves_nothing_to_find_in_wide_sheets(rng, tmp_path, make):
    table = make(rng)
    right = table.iloc[4, 1]
    table.iloc[4, 1] = round(right * 100)
    table.to_csv(path := tmp_path / "typed.csv", sep=";", decimal=",", index=False)
    dataset, finding = oddsift.read(path), only(path, "unit")
    assert [float(edit.text) for edit in finding.fix] == [right]
    corrections = {item: (own,) for (item, _), own in create_corrections(dataset, finding.fix).items()}
    mended = oddsift.scan(apply_corrections(dataset, corrections))
    assert not mended.findings and not mended.flagged.any()


def test_a_value_that_no_power_of_ten_mends_is_flagged_but_not_explained(rng):
    table = sera(rng, 40)
    table.loc[7, "Sodium"] *= 31
    result = oddsift.scan(table)
    assert result.flagged[7] and not result.findings


def test_a_treatment_that_raises_a_value_a_thousandfold_is_no_slip(rng):
    table = treated_sera(rng, 45)
    table.loc[table["Treatment"] == "Rapamycin", "Lactate"] *= 1000
    assert told(table) == []


def test_swapped_columns(rng):
    right = treated_sera(rng, 36)
    typed = right.copy()
    typed.loc[17, ["Albumin", "Sodium"]] = right.loc[17, ["Sodium", "Albumin"]].to_numpy()
    assert_restores(only(typed, "swap"), typed, right)


def test_swapped_landmarks(rng, tmp_path):
    shapes = rng.uniform(0, 100, (9, 2)) + rng.normal(0, 0.8, (25, 9, 2))
    shapes[6, [2, 7]] = shapes[6, [7, 2]]
    assert only(as_tps(shapes, tmp_path), "swap").text == "wing6 would be ordinary with landmarks 3 and 8 exchanged."


def test_a_shape_at_another_scale(rng, tmp_path):
    shapes = (rng.uniform(0, 100, (9, 2)) + rng.normal(0, 0.8, (25, 9, 2))) * rng.lognormal(0, 0.1, (25, 1, 1))
    assert not oddsift.scan(as_tps(shapes, tmp_path)).findings
    shapes[6] = 4 * np.median(shapes, axis=0) + rng.normal(0, 3, (9, 2))
    assert only(as_tps(shapes, tmp_path), "size").text.startswith("wing6 is 4 times the usual size")


@pytest.mark.parametrize("count", [20, 75])
def test_a_wrong_label(rng, count):
    right = treated_sera(rng, count)
    typed = right.copy()
    typed.loc[2, "Treatment"] = "Metformin"
    assert_restores(only(typed, "label"), typed, right)


def counts(rng, is_treated):
    means = rng.lognormal(5, 1.5, 600) * np.exp(np.outer(is_treated, rng.normal(0, 0.6, 600)))
    return rng.poisson(means * rng.lognormal(0, 0.15, means.shape))


@pytest.mark.parametrize("size", [3, 4, 9])
def test_two_omics_samples_that_were_exchanged(rng, size):
    names = [f"{group}_{at + 1}" for group in ("ctrl", "heat") for at in range(size)]
    values = counts(rng, np.arange(2 * size) >= size)

    def matrix():
        return pd.DataFrame(values.T, columns=names).assign(Gene=[f"g{at}" for at in range(600)])[["Gene", *names]]

    assert told(matrix()) == []
    values[[1, size]] = values[[size, 1]]
    found = {each.items[0]: each.facts["looks_like"] for each in of_kind(oddsift.scan(matrix()), "label")}
    assert found == {1: "heat", size: "ctrl"}


@pytest.mark.parametrize(
    ("usual", "typo"),
    [("Vehicle", "vehicle"), ("Vehicle", "Vehicel"), ("LPS", "LSP"), ("KO", "K0"), ("Wild type", "Wild-type")],
)
def test_a_label_spelled_another_way(rng, usual, typo):
    right = treated_sera(rng, 30).replace("Vehicle", usual)
    typed = right.copy()
    typed.loc[5, "Treatment"] = typo
    assert_restores(only(typed, "label"), typed, right)


def test_labels_that_are_meant_to_differ_get_no_fix(rng):
    table = sera(rng, 30).assign(Arm=["Drug A"] * 28 + ["Drug B"] * 2, Locus=["AA", "Aa", "aa"] * 10)
    assert not any(finding.fix for finding in oddsift.scan(table).findings)


@pytest.mark.parametrize("code", [-999, 99999, -1])
def test_codes_are_emptied_and_hide_no_outlier(rng, code):
    right = sera(rng, 50)
    right.loc[[3, 8, 20, 41], "Albumin"], right.loc[12, "Albumin"] = np.nan, 58.1
    result = oddsift.scan(typed := right.fillna(code))
    assert np.flatnonzero(result.flagged).tolist() == [12]
    assert_restores(*result.findings, typed, right)


def test_a_reading_that_looks_like_a_code_is_kept(rng):
    table = sera(rng, 50)
    table.loc[3, "Ferritin"] = 999
    assert of_kind(oddsift.scan(table), "code") == []


def test_codes_in_curves(rng):
    table = spectra(rng, 30)
    table.iloc[[4, 19], 25] = -9999
    result = oddsift.scan(table)
    (code,) = result.findings
    assert code.items.tolist() == [4, 19] and "-9999" in code.text and not result.flagged.any()


def test_readings_beyond_a_limit(rng):
    table = sera(rng, 30).astype({"Ferritin": str})
    table.loc[[6, 9], "Ferritin"] = ["OVRFLW", ">950"]
    assert only(table, "limit").items.tolist() == [6, 9]


def test_saturation_is_told_from_the_ties_of_rounded_values(rng):
    table = pd.DataFrame({"OD": rng.normal(2.5, 0.4, 400).round(2), "Grade": rng.integers(1, 6, 400)})
    assert told(table) == []
    table["OD"] = table["OD"].clip(upper=3.1)
    assert only(table, "limit").items.tolist() == np.flatnonzero(table["OD"] == 3.1).tolist()


def test_a_spectrum_with_a_flat_top(rng):
    table = spectra(rng, 30)
    table.iloc[8, 1:] = (1.5 * table.iloc[8, 1:]).clip(upper=1.2)
    assert only(table, "limit").items.tolist() == [8]


def test_an_item_that_lacks_far_more_than_the_others(rng):
    table = pd.DataFrame(rng.normal(10, 1, (60, 24))).add_prefix("Element ").mask(rng.random((60, 24)) < 0.02)
    assert told(table, kind="table") == []
    table.iloc[31, 3:12] = np.nan
    assert only(table, "missing", kind="table").items.tolist() == [31]


def test_copies_of_rows_curves_and_ids(rng):
    table, curves, renamed = sera(rng, 40), spectra(rng, 40), sera(rng, 40)
    table.loc[29, list(ANALYTES)] = table.loc[2, list(ANALYTES)]
    curves.iloc[29, 1:] = curves.iloc[2, 1:]
    renamed.loc[29, "Specimen"] = renamed.loc[2, "Specimen"]
    for source in (table, curves, renamed):
        assert only(source, "duplicate").items.tolist() == [2, 29]


def test_a_copy_among_distances(rng):
    points, names = rng.normal(size=(25, 6)), [f"isolate{at}" for at in range(25)]
    points[20] = points[4]
    assert only(pd.DataFrame(squareform(pdist(points)), names, names), "duplicate").items.tolist() == [4, 20]


def test_coarse_rows_agree_by_chance(rng):
    scores = pd.DataFrame((rng.normal(3, 0.8, (200, 1)) + rng.normal(0, 0.6, (200, 7))).round().clip(1, 5))
    assert scores.duplicated().any() and of_kind(oddsift.scan(scores.add_prefix("Q"), kind="table"), "duplicate") == []


def test_an_image_that_was_resized_brightened_and_saved_again(rng, tmp_path):
    for at in range(10):
        noise = Image.fromarray(rng.integers(0, 200, (24, 24), np.uint8))
        (picture := noise.resize((96, 96)).filter(ImageFilter.SMOOTH)).save(tmp_path / f"blot{at}.png")
    picture.resize((80, 80)).point(lambda value: value * 1.1).save(tmp_path / "blot_new.jpg", quality=85)
    (copy,) = of_kind(oddsift.scan(tmp_path), "duplicate")
    assert "blot9.png" in copy.text and "blot_new.jpg" in copy.text and len(copy.items) == 2


def test_a_value_typed_in_a_second_column_is_emptied(rng):
    table = sera(rng, 30)
    table.loc[11, "Albumin"] = table.loc[11, "Urea"]
    assert only(table, "swap").fix == (Edit(11, "Albumin", ""),)


def test_counts_of_two_significant_digits_agree_by_chance():
    counts = [2.1e3, 3.4e3, 1.8e3, 2.6e3, 4.4e7, 2.9e7, 4.4e7, 6.1e7, 7.2e5, 5.5e5, 9.3e5, 6.4e5]
    assert not oddsift.scan(pd.DataFrame({"Strain": np.repeat(list("PQR"), 4), "CFU": counts})).findings


def test_two_parts_from_one_mould_are_not_copies(tmp_path):
    rng = np.random.default_rng(3)
    moulds = np.kron(rng.integers(0, 2, (11, 4, 4)) * 160 + 40, np.ones((32, 32)))
    for at, mould in enumerate([*moulds, moulds[0]]):
        Image.fromarray((mould + rng.normal(0, 4, mould.shape)).astype(np.uint8)).save(tmp_path / f"part{at}.png")
    assert not of_kind(oddsift.scan(tmp_path), "duplicate")
    (tmp_path / "part11.png").write_bytes((tmp_path / "part0.png").read_bytes())
    assert len(of_kind(oddsift.scan(tmp_path), "duplicate")) == 1


def test_a_unit_error_is_found_on_a_subject_s_own_growth_curve():
    rng, weeks = np.random.default_rng(0), np.tile(np.arange(8), 10)
    masses = np.exp(rng.normal(1, 0.4, 10).repeat(8) + rng.normal(0.4, 0.05, 10).repeat(8) * weeks)
    masses *= rng.normal(1, 0.02, 80) * np.where(np.arange(80) == 19, 10, 1)
    table = pd.DataFrame({"Mouse": np.repeat([*"abcdefghij"], 8), "Week": weeks, "Volume": masses.round(2)})
    unit = only(table, "unit")
    assert unit.items.tolist() == [19] and unit.facts["power"] == 1

"""Computed columns, clocks and near constants are not tested, and a broken relation is noticed."""

import numpy as np
import pandas as pd
import pytest

import oddsift
from oddsift.schema.inference import infer_schema

FORMULAS = {
    "total": lambda table: table["Kiwi"] + table["Oslo"] + table["Teal"],
    "mean": lambda table: (table["Kiwi"] + table["Oslo"]) / 2,
    "difference": lambda table: table["Kiwi"] - table["Teal"],
    "percentage": lambda table: 100 * table["Oslo"] / table["Kiwi"],
    "body mass index": lambda table: 1e4 * table["Kiwi"] / table["Teal"] ** 2,
    "logarithm": lambda table: 10 * np.log10(table["Oslo"]),
}


def make_table(formula=None, row_count=40, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.lognormal([4.5, 3, 4], 0.3, (row_count, 3)).round(2), columns=["Kiwi", "Oslo", "Teal"])
    return table.assign(Moss=formula(table).round(2)) if formula else table


def get_roles(dataset):
    return infer_schema(dataset, {}, np.ones(len(dataset), bool)).roles


def get_warnings(dataset):
    return [note.text for note in dataset.receipt.notes if note.warning]


@pytest.mark.parametrize("row_count", [20, 3000])
@pytest.mark.parametrize("formula", FORMULAS)
def test_a_formula_is_derived(formula, row_count):
    dataset = oddsift.read(make_table(FORMULAS[formula], row_count))
    assert dataset.content.names == ("Kiwi", "Oslo", "Teal")
    assert get_roles(dataset)["Moss"] == "derived"
    assert any("computed" in note.text and "“Moss”" in note.text for note in dataset.receipt.notes)
    assert not get_warnings(dataset)


def test_a_value_read_off_a_curve_is_derived():
    table = make_table(lambda table: 50 * (table["Oslo"] / (90 - table["Oslo"])) ** 0.8)
    assert get_roles(oddsift.read(table))["Moss"] == "derived"


@pytest.mark.parametrize("formula", FORMULAS)
def test_a_broken_relation_stays_a_response_and_names_its_row(formula, tmp_path):
    table = make_table(FORMULAS[formula])
    table.loc[7, "Moss"] = round(1.3 * table.loc[7, "Moss"], 2)
    table.to_csv(tmp_path / "table.csv", index=False)
    dataset = oddsift.read(tmp_path / "table.csv")
    assert "Moss" in dataset.content.names
    assert any("“Moss”" in text and "row 9" in text for text in get_warnings(dataset))


@pytest.mark.parametrize("seed", range(5))
def test_a_second_precise_method_is_a_measurement(seed):
    noise = np.random.default_rng(seed + 10).normal(1, 0.005, 20)
    dataset = oddsift.read(make_table(lambda table: table["Kiwi"] * noise, 20, seed))
    assert "Moss" in dataset.content.names and not get_warnings(dataset)


def test_group_summaries_are_derived_and_no_predictors():
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(10), 3)
    table = pd.DataFrame(
        {"Sample": np.array(list("abcdefghij"))[groups], "Kiwi": rng.normal(20 + groups, 0.3).round(3)}
    )
    grouped = table.groupby("Sample")["Kiwi"]
    roles = get_roles(
        oddsift.read(table.assign(Oslo=grouped.transform("mean"), Teal=grouped.transform("std")).round(3))
    )
    assert [roles[name] for name in ("Kiwi", "Oslo", "Teal")] == ["response", "derived", "derived"]


def test_clocks_and_trivial_differences_are_no_responses():
    rng = np.random.default_rng(0)
    seconds = rng.uniform(60, 200, 40).cumsum().round(1)
    table = make_table().assign(Lynx=1.7e9 + seconds, Ruby=seconds, Fern=rng.normal(1.87527, 2e-5, 40).round(5))
    dataset = oddsift.read(table)
    assert dataset.content.names == ("Kiwi", "Oslo", "Teal")
    assert {get_roles(dataset)[name] for name in ("Lynx", "Ruby", "Fern")} == {"note"}


def test_the_only_measurement_may_vary_in_its_sixth_digit():
    masses = np.random.default_rng(0).normal(100, 0.0003, 30).round(4)
    assert oddsift.read(pd.DataFrame({"Mass": masses})).content.names == ("Mass",)

"""The role of each column, the settings that change it, and the run order that follows from the roles."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import oddsift
from oddsift import api
from oddsift.data.design import ID
from oddsift.data.keys import get_item_keys
from oddsift.design.run_order import run_order
from oddsift.errors import OddsiftError
from oddsift.project import Project, Review, load_project, save_project
from oddsift.project.corrections import apply_corrections, create_corrections
from oddsift.results.finding import Edit
from oddsift.schema import get_numeric_values
from oddsift.schema.inference import infer_schema
from oddsift.schema.roles import PREDICTOR_ROLES


def make_study():
    rng = np.random.default_rng(0)
    animals, weeks = np.repeat(np.arange(12), 5), np.tile(np.arange(5), 12)
    columns = {
        "Kiwi": animals + 1,
        "Diet": np.array(["chow", "fat"])[animals // 6],
        "Week": weeks,
        "Age": rng.normal(60, 9, 12).round(1)[animals],
        "Analyst": rng.choice(["Ada", "Ben", "Cy"], 60),
        "Replicate": np.tile([1, 2], 30),
        "Status": rng.choice(["good", "doubtful"], 60),
        "Oslo": np.where(np.arange(60) % 20 == 3, "x", "y"),
        "Weight": (20 + weeks + rng.normal(size=60)).round(2),
        "Glucose": rng.normal(7, 1, 60).round(2),
    }
    return pd.DataFrame(columns)


def infer(dataset, **settings):
    return infer_schema(dataset, settings, np.ones(len(dataset), bool))


def test_each_column_gets_its_role():
    schema = infer(oddsift.read(make_study()))
    assert schema.roles == {
        "Kiwi": "subject",
        "Diet": "factor",
        "Week": "factor",
        "Age": "covariate",
        "Analyst": "block",
        "Replicate": "note",
        "Status": "note",
        "Oslo": "note",
        "Weight": "response",
        "Glucose": "response",
    }
    assert not schema.fixed_columns and schema.dose_column is None


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"group": "diet"}, ["Diet"]),
        ({"group": "none"}, []),
        ({"group": "none", "batch": "Analyst"}, ["Analyst"]),
        ({"group": "Kiwi", "series_axis": "Week"}, ["Kiwi", "Week"]),
        ({"group": "none", "roles": ("Oslo=factor", "Absent=block")}, ["Oslo"]),
    ],
)
def test_given_columns_are_the_only_predictors(settings, expected):
    schema = infer(oddsift.read(make_study()), **settings)
    assert schema.get_columns(*PREDICTOR_ROLES) == expected and schema.fixed_columns == set(expected)


@pytest.mark.parametrize(
    "settings",
    [{"group": "Absent"}, {"dose": "Diet"}, {"series_axis": "Diet"}, {"roles": ("Diet=boss",)}, {"roles": ("Diet",)}],
)
def test_an_unusable_setting_is_refused(settings):
    with pytest.raises(OddsiftError):
        infer(oddsift.read(make_study()), **settings)


def test_amounts_with_units_are_the_dose_and_have_positions():
    labels = ["blank", "1 nM", "10 nM", "100 nM", "1 µM", "10 µM"] * 3
    table = pd.DataFrame({"Kiwi": labels, "Oslo": list("abc") * 6, "Signal": np.random.default_rng(0).normal(size=18)})
    dataset = oddsift.read(table)
    assert infer(dataset).dose_column == "Kiwi" and infer(dataset, dose="none").dose_column is None
    np.testing.assert_allclose(get_numeric_values(dataset, "Kiwi")[:6], [np.nan, 1, 10, 100, 1e3, 1e4])
    assert get_numeric_values(dataset, "Oslo") is None


def test_repeated_ids_of_curves_are_a_predictor():
    dataset = oddsift.read(np.random.default_rng(0).normal(size=(12, 40)).cumsum(axis=1), kind="curves")
    relabelled = type(dataset)(dataset.content, pd.Index(list("abc") * 4), dataset.columns, {}, dataset.source)
    assert infer(relabelled).roles == {ID: "factor"} and ID not in infer(dataset).roles


def test_a_sorted_table_has_a_run_order_only_by_a_column():
    table, rng = make_study(), np.random.default_rng(1)
    assert run_order(oddsift.read(table), {}) is None
    assert run_order(oddsift.read(table.rename(columns={"Week": "Time point"})), {}) is None
    assert run_order(oddsift.read(table.iloc[rng.permutation(60)].reset_index(drop=True)), {}).is_assumed
    assert run_order(oddsift.read(table.assign(Injection=rng.permutation(60) + 1)), {}).column == "Injection"
    assert run_order(oddsift.read(table), {"roles": ("Age=run order",)}).column == "Age"


def test_roles_move_responses_and_can_be_undone():
    dataset = oddsift.read(make_study())
    result = oddsift.scan(dataset, roles={"Weight": "covariate", "Age": "response", "Absent": "note"})
    assert result.dataset.content.names == ("Glucose", "Age")
    np.testing.assert_array_equal(result.dataset.content.values[:, 1], dataset.columns["Age"])
    assert infer(result.dataset, **result.settings).roles["Weight"] == "covariate"
    assert get_item_keys(result.dataset).keys(np.arange(60)) == get_item_keys(dataset).keys(np.arange(60))
    assert api.run(result.dataset, api.Plan(result.settings)).dataset is result.dataset
    assert oddsift.scan(result.dataset).dataset is dataset


def test_roles_must_leave_a_response():
    with pytest.raises(OddsiftError, match="no response"):
        oddsift.scan(make_study(), roles=["Weight=note", "Glucose=note"])


def test_roles_survive_a_project_and_a_correction(tmp_path):
    result = oddsift.scan(make_study(), roles={"Weight": "note", "Age": "response"})
    save_project(Project(result, Review(len(result))), tmp_path / "study.oddsift")
    project = load_project(tmp_path / "study.oddsift")
    assert project.dataset.content.names == ("Glucose", "Age")
    (correction,) = create_corrections(project.dataset, [Edit(3, "Age", "99")]).values()
    dataset = api.run(apply_corrections(project.dataset, {3: (correction,)}), api.Plan.from_project(project)).dataset
    assert dataset.content.names == ("Glucose", "Age") and dataset.content.values[3, 1] == 99
    assert oddsift.scan(tmp_path / "study.oddsift", roles=None).dataset.content.names == ("Weight", "Glucose")


def test_roles_apply_to_the_reference_too():
    changed = make_study()
    changed.loc[5, "Weight"] = 500
    assert oddsift.scan(changed, reference=make_study(), group="none").flagged[5]
    assert not oddsift.scan(changed, reference=make_study(), group="none", roles={"Weight": "note"}).flagged[5]


def test_the_command_line_repeats_roles(tmp_path):
    table = make_study()
    table.loc[5, "Weight"], table.loc[9, "Age"] = 500, 900
    table.to_csv(tmp_path / "study.csv", index=False)
    command = [sys.executable, Path(__file__).parents[3] / "main.py", "scan", tmp_path / "study.csv"]
    options = ["--set", "roles=Weight=note", "--set", "roles=Age=response", "--group", "none"]
    subprocess.run([*command, *options, "--out", tmp_path / "ranking.csv"], check=True)
    flagged_positions = set(pd.read_csv(tmp_path / "ranking.csv", encoding="utf-8-sig").query("flagged")["position"])
    assert 10 in flagged_positions and 6 not in flagged_positions

"""Columns that were set are no measurements, under any header and row order, and measurements keep their test."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

import oddsift

NEUTRAL_HEADERS = ["Kiwi", "Oslo", "Teal", "Moss", "Lynx", "Ruby"]


def make_grid(*levels):
    return np.array(list(product(*levels)), float)


def make_central_composite(axial, centre=0.0, step=1.0):
    stars = np.vstack([sign * axial * np.eye(3) for sign in (-1, 1)])
    return centre + step * np.vstack([make_grid(*[(-1, 1)] * 3), stars, np.zeros((6, 3))])


def make_subjects_with_ages():
    rng = np.random.default_rng(1)
    subjects = np.repeat(np.arange(1, 16), rng.integers(3, 8, 15))
    return np.column_stack([subjects, rng.normal(40, 9, 16).round(1)[subjects]])


DESIGNS = {
    "coded factorial": make_grid(*[(-1, 1)] * 3),
    "factorial of 0 and 1": make_grid(*[(0, 1)] * 5),
    "central composite": make_central_composite(1.682),
    "central composite in natural units": make_central_composite(2, centre=12, step=1),
    "subjects over time": make_grid(range(1, 9), (0, 1, 2, 3, 4)),
    "dilutions": np.repeat(100 / 3.0 ** np.arange(7), 3).round(3)[:, None],
    "unbalanced doses": np.repeat([0.0, 5, 10, 50, 100, 400], [9, 5, 6, 4, 7, 5])[:, None],
    "regular sequence": np.arange(20, 95, 5.0)[:, None],
    "subjects with their ages": make_subjects_with_ages(),
}


def read_table(table, tmp_path, **options):
    table.to_csv(tmp_path / "table.csv", index=False)
    return oddsift.read(tmp_path / "table.csv", **options)


@pytest.mark.parametrize("change", ["none", "row removed", "row repeated", "faulty response"])
@pytest.mark.parametrize("design", DESIGNS)
def test_only_the_response_is_measured(design, change, tmp_path):
    rng = np.random.default_rng(0)
    settings = rng.permutation(DESIGNS[design])
    settings = {"row removed": settings[1:], "row repeated": np.vstack([settings, settings[:1]])}.get(change, settings)
    table = pd.DataFrame(settings, columns=NEUTRAL_HEADERS[: settings.shape[1]])
    table.insert(0, "Opal", (50 + settings[:, 0] / 10 + rng.normal(size=len(table))).round(2))
    if change == "faulty response":
        table.loc[2, "Opal"] *= 10
    dataset = read_table(table, tmp_path)
    assert (len(dataset), dataset.content.names) == (len(table), ("Opal",))


@pytest.mark.parametrize("header", ["Analyst", "Lab", "Operator"])
def test_randomly_assigned_batches_are_labels(header, tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({header: rng.integers(1, 5, 60), "Yield": rng.normal(10, 1, 60).round(2)})
    assert read_table(table, tmp_path).content.names == ("Yield",)


MEASUREMENTS = {
    "Colonies": lambda rng, groups: rng.poisson(1 + 2 * groups),
    "Score": lambda rng, groups: rng.integers(1, 6, len(groups)),
    "Grade": lambda rng, groups: (groups + rng.normal(0, 0.5, len(groups))).round().clip(0, 3),
    "Titre": lambda rng, groups: 10 * 2 ** rng.binomial(5, 0.5, len(groups)),
    "pH": lambda rng, groups: (6 + groups + rng.normal(0, 0.08, len(groups))).round(1),
    "Content": lambda rng, groups: rng.normal(60, 2, len(groups)).round(),
    "Time": lambda rng, groups: rng.normal(30, 3, len(groups)).round(),
    "conc": lambda rng, groups: rng.normal(1.1, 0.03, len(groups)).round(2),
}


@pytest.mark.parametrize("is_sorted", [False, True])
@pytest.mark.parametrize("header", MEASUREMENTS)
def test_coarse_measurements_stay_responses(header, is_sorted):
    kept_count = 0
    for seed in range(10):
        rng, groups = np.random.default_rng(seed), np.arange(60) % 4
        table = pd.DataFrame({"Diet": np.array(list("abcd"))[groups], header: MEASUREMENTS[header](rng, groups)})
        table["Weight"] = rng.normal(25, 2, 60).round(2)
        kept_count += header in oddsift.read(table.sort_values(header) if is_sorted else table).content.names
    assert kept_count >= (8 if is_sorted else 9)


def test_the_only_varying_column_is_the_response(tmp_path):
    table = pd.DataFrame({"Kiwi": np.repeat([1, 2], 12), "Oslo": np.tile([0, 5, 10, 20, 40, 60], 4)})
    assert read_table(table, tmp_path).content.names == ("Oslo",)


def test_a_mistyped_age_keeps_its_role_and_is_named(tmp_path):
    table = pd.DataFrame(make_subjects_with_ages(), columns=["Kiwi", "Age"])
    table["Weight"] = np.random.default_rng(0).normal(25, 2, len(table)).round(2)
    table.loc[8, "Age"] *= 10
    dataset = read_table(table, tmp_path)
    assert dataset.content.names == ("Weight",)
    assert any(note.warning and "“Age”" in note.text and "row 10" in note.text for note in dataset.receipt.notes)


@pytest.mark.parametrize(
    ("key", "point_count", "kind"), [("Mouse", 20, "table"), ("Mouse", 21, "curves"), ("Well", 10, "curves")]
)
def test_short_series_give_one_item_a_value(key, point_count, kind, tmp_path):
    labels = [f"{row}{column}" for row in "ABC" for column in range(1, 11)] if key == "Well" else range(1, 31)
    table = pd.DataFrame(product(labels, range(0, 5 * point_count, 5)), columns=[key, "Time"])
    table["Signal"] = (table["Time"] + np.random.default_rng(0).normal(size=len(table))).round(2)
    dataset = read_table(table, tmp_path)
    assert (dataset.kind, len(dataset)) == (kind, len(table) if kind == "table" else 30)
    other_kind = "curves" if kind == "table" else "table"
    assert read_table(table, tmp_path, kind=other_kind).kind == other_kind

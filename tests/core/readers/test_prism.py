"""Exclusions, survival tables and logarithmic doses in Prism files."""

import numpy as np
import pytest

import oddsift
from oddsift.readers import read
from reader_samples import format_import_log


def format_column(tag, title, *subcolumns):
    """A cell that ends in an asterisk is excluded, as Prism displays it."""

    def format_cell(cell):
        return f'<d Excluded="1">{cell[:-1]}</d>' if cell.endswith("*") else f"<d>{cell}</d>"

    content = "".join(f"<Subcolumn>{''.join(map(format_cell, map(str, cells)))}</Subcolumn>" for cells in subcolumns)
    return f"<{tag}><Title>{title}</Title>{content}</{tag}>"


def write_table(directory, x_title, x_cells, data_sets, table_type="XY"):
    columns = [format_column(tag, x_title, x_cells) for tag in ("XColumn", "XAdvancedColumn")]
    columns += [format_column("YColumn", name, *subcolumns) for name, subcolumns in data_sets.items()]
    table = f'<Table XFormat="numbers" TableType="{table_type}"><Title>Data</Title>{"".join(columns)}</Table>'
    (directory / "t.pzfx").write_text(f"<GraphPadPrismFile>{table}</GraphPadPrismFile>", "utf-8")
    return directory / "t.pzfx"


def test_an_excluded_x_excludes_its_row(tmp_path):
    data_sets = {"A": [[1.5, "2.5*", 3.5, "4.5*"], [1.6, 2.6, 3.6, 4.6]], "B": [[5.5, "", 7.5, 8.5]]}
    dataset = read(write_table(tmp_path, "Dose", [1, "2*", 4, 8], data_sets))
    assert dataset.content.values[:, 0].tolist() == [1.5, 1.6, 3.5, 3.6, 4.6, 5.5, 7.5, 8.5]
    assert "excluded in Prism: 3 values" in format_import_log(dataset, warnings_only=True)


def test_a_survival_table_gives_times_with_censored_ones_as_bounds(tmp_path):
    data_sets = {"Control": [[1, 0, 1, 1]], "Treated": [["", "", "", "", 1, 1, 0]]}
    dataset = read(write_table(tmp_path, "Days", [78, 34, "9*", 123, 211, 88, 365], data_sets, "Survival"))
    assert dataset.content.names == ("Days",)
    assert dataset.content.values[:, 0].tolist() == [78, 34, 123, 211, 88, 365]
    assert dataset.content.bounds[:, 0].tolist() == [0, 1, 0, 0, 0, 1]
    assert dataset.columns["Data set"].tolist() == ["Control"] * 3 + ["Treated"] * 3
    assert dataset.columns["Outcome"].tolist() == ["Event", "Censored", "Event", "Event", "Event", "Censored"]


@pytest.mark.parametrize(
    ("title", "cells", "heading", "expected"),
    [
        ("log[Agonist], M", [-9, -8, -7, -6], "[Agonist], M", [1e-9, 1e-8, 1e-7, 1e-6]),
        ("Log(inhibitor)", [-1, 0, 1, 2], "inhibitor", [0.1, 1, 10, 100]),
        ("Dose (log<Sub>2</Sub> µM)", [0, 1, 3, 4], "Dose (µM)", [1, 2, 8, 16]),
        ("ln(concentration)", [0, 1, 2, 3], "concentration", np.exp([0, 1, 2, 3])),
        ("-logM", [9, 8, 7, 6], "M", [1e-9, 1e-8, 1e-7, 1e-6]),
        ("log(body mass)", [1.2, 1.3, 2.9, 3.3], "log(body mass)", [1.2, 1.3, 2.9, 3.3]),
        ("Analog dose", [1, 2, 3, 4], "Analog dose", [1, 2, 3, 4]),
    ],
)
def test_only_logarithms_of_doses_are_converted(tmp_path, title, cells, heading, expected):
    dataset = read(write_table(tmp_path, title, cells, {"A": [[1.5, 20.5, 70.5, 99.5]]}))
    np.testing.assert_allclose(dataset.columns[heading], expected, rtol=1e-5)
    assert list(dataset.ids) == [f"A, {cell}" for cell in cells]


def test_a_dose_off_its_curve_is_flagged_on_a_logarithmic_scale(tmp_path):
    log_doses = np.arange(-10, -2)
    noise = np.random.default_rng(0).normal(0, 2, (2, 3, 8))
    responses = 100 / (1 + 10.0 ** (np.array([-7, -6])[:, None, None] - log_doses)) + noise
    responses[0, :, 5] -= 40
    path = write_table(tmp_path, "log[Drug], M", log_doses, dict(zip("AB", responses.round(2), strict=True)))
    result = oddsift.scan(path)
    assert list(result.dataset.ids[result.flagged]) == [f"A, -5, #{number}" for number in (1, 2, 3)]

import numpy as np
import pandas as pd
import pytest

import oddsift
from experiment_samples import WELLS
from oddsift.data.layout import format_layout_entries, parse_layout, parse_pasted_labels
from oddsift.errors import OddsiftError

PLATE = pd.DataFrame({"Well": WELLS, "OD": np.random.default_rng(0).normal(size=96).round(3)})


def test_a_layout_is_written_briefly_and_read_back():
    layout = {"Sample": {(0, 0): "a: b=c", (0, 1): "a: b=c", (0, 3): "a: b=c", (1, 0): "007"}}
    assert format_layout_entries(layout) == ("A1-A2 A4: Sample=a: b=c", "B1: Sample=007")
    assert parse_layout(format_layout_entries(layout)) == layout


def test_labels_become_annotations_and_wells_without_one_are_named():
    data = oddsift.read(PLATE, layout=["H12-B1: Sample=007", "A1-A2: Dose=0.5"])
    assert data.columns["Sample"].eq("007").tolist() == [False] * 12 + [True] * 84
    assert data.columns["Dose"][:2].tolist() == [0.5, 0.5] and data.annotations == ["Sample", "Dose"]
    assert any("10 wells without a label: A3" in note.text and note.warning for note in data.receipt.notes)


@pytest.mark.parametrize(
    "table, entry, message",
    [
        (PLATE, "A1 Z99: Sample=x", "no part of a layout"),
        (PLATE, "Sample=x", "no part of a layout"),
        (PLATE, "A1: OD=x", "has a column “OD” already"),
        (PLATE[["OD"]], "A1: Sample=x", "not named as wells"),
    ],
)
def test_a_layout_that_cannot_apply_is_rejected(table, entry, message):
    with pytest.raises(OddsiftError, match=message):
        oddsift.read(table, layout=[entry])


@pytest.mark.parametrize(
    "text, expected",
    [
        ("1\t2\t3\r\n4\t5\t6\r\n", {(1, 1): "1", (2, 3): "6"}),
        ("A\tA\nB\tB", {(1, 1): "A", (2, 2): "B"}),
        ("\t3\t4\nC\tx\ty\nD\tz\tw", {(2, 2): "x", (3, 3): "w"}),
    ],
)
def test_pasted_cells_start_at_the_selection_unless_they_have_coordinates(text, expected):
    labels = parse_pasted_labels(text, (1, 1))
    assert {well: labels[well] for well in (min(labels), max(labels))} == expected

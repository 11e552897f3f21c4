"""Verdicts from a table."""

import numpy as np
import pandas as pd
import pytest

import oddsift
from oddsift.progress import ignore_progress
from oddsift.project import Project, Review, export_ranking
from oddsift.project.corrections import apply_corrections, create_corrections
from oddsift.project.logbook import log_changes
from oddsift.project.review import Mark, Remarks
from oddsift.project.verdict_files import import_verdicts
from oddsift.readers import read
from oddsift.results.finding import Edit

IDS = ["ctrl", "12", "13", "Blank 2", "Mean", "alpha", "beta", "-gamma"]
TABLE = pd.DataFrame(np.random.default_rng(0).normal(size=(len(IDS), 2)), IDS, ["Ca", "Na"])


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
@pytest.mark.parametrize(
    "notes",
    [{"ctrl": "", "12": "", "13": "", "Blank 2": ""}, {"alpha": "too low", "beta": "0.5", "ctrl": "", "Mean": "a: b"}],
)
def test_no_verdict_is_lost_where_some_ids_or_notes_are_numbers(tmp_path, notes, suffix):
    table = pd.DataFrame({"id": list(notes), "verdict": "exclude", "note": list(notes.values())})
    (table.to_csv if suffix == ".csv" else table.to_excel)(path := tmp_path / f"verdicts{suffix}", index=False)
    review, _ = import_verdicts(path, read(TABLE), Review(len(IDS)), ignore_progress)
    assert {IDS[item]: review.note(item) for item in review.find_items_with_verdict("exclude")} == notes


def test_texts_that_start_like_formulas_round_trip(tmp_path):
    result, review = oddsift.scan(TABLE), Review(len(IDS))
    review.mark([IDS.index("-gamma")], "exclude", "-80 freezer failed", "=thawed")
    review.mark([0], "keep", "'quoted'")
    export_ranking(Project(result, review), tmp_path / "ranking.csv")
    assert import_verdicts(tmp_path / "ranking.csv", result.dataset, Review(len(IDS)), ignore_progress)[0] == review


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_a_ranking_with_many_corrected_values_finds_its_items_in_the_uncorrected_data(tmp_path, suffix):
    dataset, review = read(TABLE), Review(len(IDS))
    review.correct(create_corrections(dataset, [Edit(item, "Ca", f"0.{item + 1}") for item in range(6)]))
    review.mark([2, 7], "exclude", "clot", "Instrument fault")
    log_changes(Review(len(IDS)), review, dataset.ids)
    export_ranking(
        Project(oddsift.scan(apply_corrections(dataset, review.corrections)), review), tmp_path / f"r{suffix}"
    )
    imported, _ = import_verdicts(tmp_path / f"r{suffix}", read(TABLE[::-1]), Review(len(IDS)), ignore_progress)
    assert imported.find_items_with_verdict("exclude").tolist() == [0, 5] and not imported.absent


def test_a_workbooks_ranking_is_read_even_if_another_sheet_is_larger(tmp_path):
    result, review = oddsift.scan(TABLE), Review(len(IDS))
    review.mark([2], "keep")
    review.absent = tuple(Mark(f"key {index}", str(index), "exclude", Remarks("1.5", "2.5")) for index in range(100))
    export_ranking(Project(result, review), tmp_path / "ranking.xlsx")
    imported, _ = import_verdicts(tmp_path / "ranking.xlsx", result.dataset, Review(len(IDS)), ignore_progress)
    assert imported.codes.tolist() == review.codes.tolist()

"""Reviewed projects for the tests of saving, exporting and reporting."""

import dataclasses
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from engine_samples import run_analysis
from oddsift.data.correction import iter_corrections
from oddsift.project import Project, Review
from oddsift.project.corrections import apply_corrections, create_corrections, get_cell_texts
from oddsift.project.logbook import log_changes
from oddsift.project.record import ReviewMetadata
from oddsift.project.record_tables import build_corrections_table, build_exclusions_table, build_log_table
from oddsift.readers import read
from oddsift.results.finding import Edit
from sample_files import OUTLIER_INDEX, write_sample

ROOT = Path(__file__).parents[1]
NOTE = "Haemolysed: 5 µl at 37 °C, 样品\nsecond line"
UNSTORED_FIELDS = ("saved", "schema", "regression")  # the last two are derived again from a stored result


def create_reviewed_project(result, reference=None):
    review = Review(len(result))
    review.mark([OUTLIER_INDEX], "exclude", NOTE)
    review.mark([2], "keep")
    review.mark([3], "unsure")
    return Project(result, review, reference)


def create_sample_project(name, directory, **settings):
    return create_reviewed_project(run_analysis(read(write_sample(name, directory)), settings))


def create_recorded_project(directory):
    """The sample table with a correction, an excluded value, a cause, and the log of all that."""
    dataset = read(write_sample("table", directory))
    review, (first, second, *_) = Review(len(dataset)), dataset.content.names
    review.study = ReviewMetadata("Liver panel, µ-series", "Ana Silva")
    review.mark([OUTLIER_INDEX], "exclude", NOTE, "Sample damaged or contaminated")
    review.mark([2], "keep")
    review.mark([3], "unsure")
    (inlier_text,) = get_cell_texts(dataset, first, [1])
    review.correct(
        create_corrections(dataset, [Edit(0, first, inlier_text), Edit(4, second, "")], "Checked in the lab book")
    )
    log_changes(Review(len(dataset)), review, dataset.ids)
    return Project(run_analysis(apply_corrections(dataset, review.corrections)), review)


def create_table_project(directory, **columns):
    """The sample table with some columns replaced or added."""
    path = write_sample("table", directory)
    pd.read_csv(path).assign(**columns).to_csv(path, index=False)
    return create_reviewed_project(run_analysis(read(path, {"id": "Sample"}), {"method": "knn"}))


def run_oddsift(*arguments, **options):
    command = [sys.executable, ROOT / "main.py", *arguments]
    return subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120, **options)


def assert_same(actual, expected, where="project"):
    """Assert recursively that `actual` equals `expected` in every field."""
    if dataclasses.is_dataclass(expected):
        assert type(actual) is type(expected), where
        for field in dataclasses.fields(expected):
            if field.name not in UNSTORED_FIELDS:
                assert_same(getattr(actual, field.name), getattr(expected, field.name), f"{where}.{field.name}")
    elif isinstance(expected, pd.DataFrame):
        pd.testing.assert_frame_equal(actual, expected, check_column_type=False, obj=where)
    elif isinstance(expected, pd.Index):
        assert list(actual) == list(expected), where
    elif isinstance(expected, np.ndarray | np.generic):
        np.testing.assert_array_equal(actual, expected, err_msg=where, strict=isinstance(expected, np.ndarray))
    elif isinstance(expected, Mapping):
        assert list(actual) == list(expected), where
        for key in expected:
            assert_same(actual[key], expected[key], f"{where}[{key}]")
    elif isinstance(expected, tuple | list):
        for index, pair in enumerate(zip(actual, expected, strict=True)):
            assert_same(*pair, f"{where}[{index}]")
    else:
        assert actual == expected, where


def _summarize_record(project):
    tables = build_exclusions_table(project), build_corrections_table(project), build_log_table(project.review, 5)
    cells = [
        [get_cell_texts(dataset, correction.column, [item]) for dataset in (project.dataset.as_read, project.dataset)]
        for item, correction in iter_corrections(project.dataset.applied)
    ]
    return {
        "study": [project.review.study.title, project.review.study.analyst],
        "record": [table.to_numpy().tolist() for table in tables],
        "corrected cells": cells,
    }


def summarize_visible_state(project):
    """Return the stored, user-visible state of `project` as JSON values."""
    result, review = project.result, project.review
    return {
        "kind": result.dataset.kind,
        "settings": dict(result.settings),
        "ranking": result.to_frame()[["rank", "id", "position", "score", "flagged", "reason"]].to_dict("list"),
        "outlier map": [result.along.tolist(), result.off.tolist()],
        **(_summarize_record(project) if review.log else {}),
        "verdicts": [[review.verdict(item), review.note(item)] for item in range(len(review))],
        "notes": [note.text for note in result.all_notes],
        "steps": list(result.steps),
    }

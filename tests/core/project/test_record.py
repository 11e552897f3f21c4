import numpy as np
import pandas as pd
import pytest
from scipy import stats

from engine_samples import run_analysis
from oddsift.project import Project, Review, export_ranking
from oddsift.project.corrections import create_corrections
from oddsift.project.logbook import MAX_IDS_PER_ENTRY, log_changes
from oddsift.project.record_tables import build_log_table
from oddsift.project.record_texts import format_outcome, format_sensitive_conclusions
from oddsift.project.with_and_without import with_and_without
from oddsift.readers import read
from oddsift.results.finding import Edit
from record_samples import MASKING_OUTLIER_INDEX, create_study_frame


def create_project(frame, **settings):
    return Project(run_analysis(read(frame), {"method": "knn", **settings}), Review(len(frame)))


def test_the_statistics_and_intervals_are_those_of_scipy():
    frame = create_study_frame().assign(Sex=["F", "F", "M", "M"] * 6)
    frame.loc[6, "Glucose (mM)"] = np.nan
    project = create_project(frame, group="Sex")  # the diet is added, having a control
    project.review.mark([MASKING_OUTLIER_INDEX, 2], "exclude")
    comparison = with_and_without(project)
    assert len(comparison.differences) == 4 * 3  # pairs that differ in one column, by measurements
    for side, rows in (("all", frame), ("without", frame.drop([MASKING_OUTLIER_INDEX, 2]))):
        grouped = rows.groupby(rows["Sex"].radd("Sex ") + ", " + rows["Diet"])
        for row in comparison.groups.to_dict("records"):
            values = grouped.get_group(row["group"])[row["measurement"]].dropna()
            actual = [row[f"{name}_{side}"] for name in ("n", "mean", "sd", "median")]
            assert actual == pytest.approx([len(values), np.mean(values), np.std(values, ddof=1), np.median(values)])
        for row in comparison.differences.to_dict("records"):
            group_values, other_values = (
                grouped.get_group(row[name])[row["measurement"]].dropna() for name in ("group", "against")
            )
            interval = stats.ttest_ind(group_values, other_values, equal_var=False).confidence_interval()
            assert (row[f"low_{side}"], row[f"high_{side}"]) == pytest.approx(interval)


def test_it_reports_when_a_conclusion_depends_on_an_item_or_on_a_single_value():
    project = create_project(create_study_frame())
    project.review.mark([0], "exclude")
    assert format_outcome(with_and_without(project)).startswith("No conclusion hangs")
    project.review.undo()
    project.review.mark([MASKING_OUTLIER_INDEX], "exclude")
    (by_item,) = format_sensitive_conclusions(with_and_without(project), 9)
    assert by_item.startswith("Weight (g) is clearly higher in HFD than in Control only without the excluded.")
    project.review.undo()
    project.review.correct(create_corrections(project.dataset, [Edit(MASKING_OUTLIER_INDEX, "Weight (g)", "")]))
    assert format_sensitive_conclusions(with_and_without(project), 9) == [by_item]


def test_a_code_for_a_missing_value_counts_on_neither_side():
    frame = create_study_frame()
    frame.loc[0, "Glucose (mM)"] = -999
    project = create_project(frame)
    project.review.correct(create_corrections(project.dataset, [Edit(0, "Glucose (mM)", "")]))
    groups = with_and_without(project).groups
    assert not groups["changed"].any() and groups["mean_all"].min() > 0


def test_a_group_that_loses_all_its_items_and_data_without_groups_are_reported():
    project = create_project(create_study_frame(), group="Diet")
    project.review.mark(range(1, 24, 2), "exclude")
    assert with_and_without(project).groups["n_without"].tolist() == [12, 0] * 3
    ungrouped = create_project(create_study_frame().drop(columns="Diet"))
    ungrouped.review.mark([MASKING_OUTLIER_INDEX], "exclude")
    assert "no groups" in format_outcome(with_and_without(ungrouped))


def test_the_log_has_one_entry_for_a_verdict_on_many_and_a_cause_goes_with_its_exclusion():
    ids = pd.Index([f"S{item}" for item in range(MAX_IDS_PER_ENTRY + 5)])
    review = Review(len(ids))
    for step in ((range(len(ids)), "exclude", None, "Clot"), ([3], "keep")):
        before = review.copy()
        review.mark(*step)
        log_changes(before, review, ids)
    assert build_log_table(review, 1)[["items", "changed", "old", "new"]].to_numpy().tolist() == [
        ["S0 and 1,004 more", "Verdict", "", "exclude"],
        ["S0 and 1,004 more", "Cause", "", "Clot"],
        ["S3", "Verdict", "exclude", "keep"],
        ["S3", "Cause", "Clot", ""],
    ]


def test_the_workbook_has_the_record_as_sheets(tmp_path):
    project = create_project(create_study_frame())
    project.review.mark([MASKING_OUTLIER_INDEX], "exclude", cause="=Ill")
    project.review.correct(create_corrections(project.dataset, [Edit(0, "Glucose (mM)", "8")]))
    log_changes(Review(24), project.review, project.dataset.ids)
    export_ranking(project, tmp_path / "ranking.xlsx")
    sheets = pd.read_excel(tmp_path / "ranking.xlsx", None, engine="openpyxl")
    assert sheets["Exclusions"][["id", "group", "cause"]].to_numpy().tolist() == [["M14", "HFD", "=Ill"]]
    assert sheets["Corrections"]["column"].tolist() == ["Glucose (mM)"] and len(sheets["Log"]) == 3
    assert sheets["Differences"]["hangs on the exclusions"].tolist() == [True, False, False]
    assert sheets["With and without"]["n, without the excluded"].tolist() == [12, 11] * 3
    assert "before the latest corrections" in sheets["About"].to_string()

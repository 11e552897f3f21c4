import os
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import oddsift
import window_samples
from oddsift.data.dates import find_date_column, parse_dates
from oddsift.errors import OddsiftError
from oddsift.folders import get_user_directory
from oddsift.progress import ignore_progress
from oddsift.project import Project, Review, load_project
from oddsift.routine import findings
from oddsift.routine.charting import ChartConfig
from oddsift.routine.charts import build_control_charts
from oddsift.routine.limits import SCORE_POWER, ControlLimits
from oddsift.routine.references import get_reference, list_saved_references, save_reference
from routine_samples import create_control_runs, create_runs_with_areas, create_saved_reference, write_table

STORED = Path(__file__).with_name("stored")


@pytest.fixture
def reference(tmp_path):
    return create_saved_reference(write_table(create_control_runs(60), tmp_path / "good.csv"))


@pytest.fixture
def record_table(reference, tmp_path):
    score_file = reference.open().fit(ignore_progress)
    return lambda table, name="new.csv": reference.record(
        score_file(write_table(table, tmp_path / name), ignore_progress)
    )


def test_a_reference_is_an_ordinary_project_that_outlives_its_data(reference, tmp_path):
    (tmp_path / "good.csv").unlink()
    assert list_saved_references() == [reference] and get_reference(" hplc ") == reference
    assert len(load_project(reference.folder / "reference.oddsift").result) == 60
    result = reference.open().fit(ignore_progress)(
        write_table(create_runs_with_areas([0, 9]), tmp_path / "new.csv"), ignore_progress
    )
    assert result.flagged.tolist() == [False, True] and result.reference_name == "HPLC"


def test_renaming_keeps_the_history_and_removing_leaves_nothing(reference, record_table):
    record_table(create_runs_with_areas([0, 1]))
    reference.renamed("Säule <2>")
    assert get_reference("säule <2>").history.results().total == 2
    reference.remove()
    assert not list((get_user_directory("data") / "references").iterdir())


@pytest.mark.parametrize(("name", "message"), [("hplc", "already"), ("  ", "Give"), ("../x", "folder")])
def test_a_name_that_would_confuse_is_refused(reference, name, message):
    with pytest.raises(OddsiftError, match=message):
        create_saved_reference(create_control_runs(20), name)
    assert list_saved_references() == [reference]


def test_what_nothing_can_be_compared_with_is_refused(tmp_path):
    with pytest.raises(OddsiftError, match="distance matrix"):
        create_saved_reference(window_samples.distances(tmp_path))


def test_it_is_compatible_with_other_files_with_its_measurements(reference, tmp_path):
    new = create_control_runs(1, seed=1)
    assert reference.is_compatible_with(oddsift.read(new.rename(columns=str.upper).assign(Extra=1.5)))
    assert not reference.is_compatible_with(oddsift.read(new.drop(columns="Width µm")))
    assert not reference.is_compatible_with(oddsift.read(tmp_path / "good.csv"))


def test_limits_leave_out_what_is_flagged_or_excluded():
    table = create_control_runs(60)
    table.loc[3, "Peak area"] = 9000
    review = Review(60)
    review.mark([5], "exclude")
    limits = save_reference(Project(oddsift.scan(table), review), "A").charting.limits[0]
    inliers = table["Peak area"].drop([3, 5])
    assert (limits.mean, limits.sd, limits.count) == pytest.approx((inliers.mean(), inliers.std(), 58))


def test_a_scores_limits_are_set_on_a_yeo_johnson_scale_and_named_in_scores():
    scores = np.array([-2.0, -0.5, 0, 0.3, 1, 4])
    limits = ControlLimits.fit("Score", "", scores, SCORE_POWER)
    assert limits.z(scores) == pytest.approx(stats.zscore(stats.yeojohnson(scores, SCORE_POWER), ddof=1))
    assert [limits.value_at(z) for z in limits.z(scores)] == pytest.approx(scores)


def test_each_group_has_its_own_limits_and_chart(tmp_path):
    table = create_control_runs(60).assign(Level=["low", "high"] * 30)
    table.loc[1::2, "Peak area"] += 3000
    reference = create_saved_reference(table, group="level")
    new = create_runs_with_areas([0, 50, 0]).assign(Level=["Low", "high", "other"])
    reference.record(reference.open().fit(ignore_progress)(write_table(new, tmp_path / "new.csv"), ignore_progress))
    control = build_control_charts(reference)
    areas = {chart.title: chart.values.tolist() for chart in control.charts[:2]}
    assert areas == {"Peak area (Level high)": [5000], "Peak area (Level low)": [2000]}
    assert not control.out_of_control_charts and "1 result" in findings.collect_cautions(control)[0]
    result = load_project(reference.folder / "reference.oddsift").result
    inferred_result = replace(result, settings={**result.settings, "group": None})
    assert ChartConfig.from_result(inferred_result, result.excluded).group_columns == ("Level",)


def test_nothing_is_recorded_twice(reference, record_table):
    month = create_control_runs(10, seed=1, first=100)
    assert [
        record_table(month[:4]),
        record_table(month[:4], "copy.csv"),
        record_table(month[:6]),
        record_table(month, "all.csv"),
    ] == [4, 0, 2, 4]
    assert record_table(create_control_runs(60), "good again.csv") == 0
    assert reference.history.results().about["id"].tolist() == month["Run"].tolist()


def test_without_dates_a_file_that_grows_is_distinguished_from_one_that_is_overwritten(
    reference, record_table, tmp_path
):
    runs = create_runs_with_areas([0, 0, 0, 1, 2]).drop(columns="Date").assign(Run="QC")
    assert [record_table(runs[:1]), record_table(runs[:4]), record_table(runs.iloc[[0, 4]])] == [1, 3, 2]
    written_at = pd.Timestamp.fromtimestamp(int((tmp_path / "new.csv").stat().st_mtime))
    assert reference.history.results().about["time"].iloc[-1] == written_at


def test_an_entry_that_is_interrupted_leaves_nothing(reference, record_table, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(AttributeError):
        patch.setattr("oddsift.routine.history.datetime", None)  # first needed once the items have been inserted
        record_table(create_runs_with_areas([0, 1]))
    assert reference.history.results().total == 0 and record_table(create_runs_with_areas([0, 1])) == 2


def test_findings_follow_the_dates_and_name_the_rule(reference, record_table):
    runs = create_runs_with_areas([4.5, 0, 0.5, -1.6, -1.6, -1.6, -1.6])
    record_table(runs[5:], "late.csv")
    record_table(runs[:5], "early.csv")
    control = build_control_charts(reference)
    current, earlier = findings.collect_rule_findings(control)
    assert (current.standing, earlier.standing) == ("Latest run", "Earlier")
    assert current.text == (
        "Peak area was more than 1 SD below the mean 4 times in a row, from 13 Apr 2024 to 16 Apr 2024 (rule 4-1s)."
    )
    assert earlier.text.startswith("Peak area of QC101 on 10 Apr 2024 was 2,270, ") and "rule 1-3s" in earlier.text
    assert findings.format_headline(control) == "The latest run breaks a control rule for Peak area"
    assert findings.format_false_alarm_summary(control).startswith("2 breaches of a rule in 7 results on 3 charts.")


def test_beyond_2_sd_is_only_a_warning_and_only_while_it_is_the_latest(reference, record_table):
    record_table(create_runs_with_areas([0, 2.3]))
    control = build_control_charts(reference)
    assert [finding.standing for finding in findings.collect_rule_findings(control)] == [
        "Warning"
    ] and not control.out_of_control_charts
    record_table(create_runs_with_areas([0], first=102), "next.csv")
    assert not findings.collect_rule_findings(build_control_charts(reference))


def test_a_kind_without_measurements_is_charted_by_its_score_and_dated_by_its_files(tmp_path):
    directory = window_samples.graphs(tmp_path)
    outlier_path = Path(shutil.move(directory / f"{window_samples.OUTLIER_INDEX:02}.graphml", tmp_path))
    os.utime(outlier_path, (1e9, 1e9))
    reference = create_saved_reference(directory)
    reference.record(reference.open().fit(ignore_progress)(outlier_path, ignore_progress))
    (chart,) = build_control_charts(reference).out_of_control_charts
    assert chart.title == "Score" and chart.about["time"][0].year == 2001


@pytest.mark.parametrize(
    ("reference_dates", "new", "expected"),
    [
        (["01/03/2024", "02/03/2024", "03/03/2024"], "04/05/2024 2:30 PM", "2024-05-04T14:30"),
        (["03/01/2024", "03/02/2024", "03/03/2024"], "04/05/2024", "2024-04-05"),
        (["1.3.24", "2.3.24", "13.3.24"], "2024-05-04T08:15:10+02:00", "2024-05-04T08:15:10"),
        (["01-Mar-2024"] * 3, "pending", "NaT"),
        (["04/05/2024"] * 3, "04/05/2024", "NaT"),  # nothing says which number is the month
    ],
)
def test_dates_are_read_as_the_reference_wrote_them(reference_dates, new, expected):
    column = find_date_column(oddsift.read(create_control_runs(3).assign(Date=reference_dates)))
    (date,) = parse_dates(oddsift.read(create_control_runs(1).assign(Date=new)), column)
    assert str(date) == str(np.datetime64(expected, "s"))


def test_a_birthday_is_not_the_day_of_measuring():
    assert find_date_column(oddsift.read(create_control_runs(5).rename(columns={"Date": "Date of birth"}))) is None


def test_a_scan_writes_nothing_into_the_users_directories(tmp_path):
    oddsift.scan(create_control_runs(5, seed=1), reference=write_table(create_control_runs(30), tmp_path / "good.csv"))
    assert not get_user_directory("data").exists()


def test_version_1_always_opens_and_can_be_added_to(tmp_path):
    shutil.copytree(STORED / "1", get_user_directory("data") / "references" / "stored")
    reference = get_reference("HPLC")
    control = build_control_charts(reference)
    assert control.charts[0].values.tolist() == [2000, 2540, 1970]
    assert control.results.about["flagged"].tolist() == [False, True, False]
    assert str(control.results.about["time"][0]) == "2024-04-10 00:00:00"
    assert [(entry.name, entry.items, entry.flagged) for entry in reference.history.entries(5)] == [("new.csv", 3, 1)]
    longer = write_table(create_runs_with_areas([0, 9, -0.5, 1]), tmp_path / "longer.csv")
    assert reference.record(reference.open().fit(ignore_progress)(longer, ignore_progress)) == 1


def test_a_newer_or_damaged_history_is_refused_and_left_alone(reference):
    file = reference.folder / "history.sqlite"
    with closing(sqlite3.connect(file)) as history:
        history.execute("PRAGMA user_version = 99")
    with pytest.raises(OddsiftError, match="newer Oddsift"):
        reference.history.results()
    file.write_text("not a database at all")
    with pytest.raises(OddsiftError, match="history of “HPLC” cannot be used"):
        reference.history.results()
    assert file.read_text() == "not a database at all"


def test_an_entry_reports_only_its_own_rule_violations(reference, record_table):
    text, is_broken = findings.summarize_entry(reference, record_table(create_runs_with_areas([4.5, 0, 0])))
    assert is_broken and text.endswith("broken for Peak area (1-3s).")
    text, is_broken = findings.summarize_entry(
        reference, record_table(create_runs_with_areas([0], first=103), "next.csv")
    )
    assert not is_broken and text.endswith("No control rule is broken.")
    text, _ = findings.summarize_entry(reference, record_table(create_control_runs(400, seed=1, first=200), "year.csv"))
    assert "where chance alone would give about" in text

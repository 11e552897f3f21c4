from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import oddsift
from experiment_samples import write_csv
from oddsift.examples import EXAMPLES
from oddsift.progress import ignore_progress
from oddsift.project import Project, Review
from oddsift.project.storage import save_project
from oddsift.results.finding import Finding
from oddsift_gui.report.overview import build_overview_content


def assert_initial_view(app, title):
    """The report's first page has the figure of the same view."""
    view, first = (
        app.workspace.views.current,
        build_overview_content(app.session.project(), ignore_progress)["first_picture"],
    )
    assert view.title == title
    assert (
        first.caption[:30] == ("The strangest items in order, and" if title == "Gallery" else view.caption.text())[:30]
    )


@pytest.mark.parametrize(
    ("example", "title"),
    [
        ("treatments", "Groups"),
        ("control_runs", "Run order"),
        ("gene_counts", "Correlations"),
        ("cell_images", "Gallery"),
    ],
)
def test_an_example_opens_on_the_view_that_shows_its_answer(app, example, title):
    app.window.opener.open_example(example)
    app.wait_until_idle()
    assert_initial_view(app, title)


def test_a_flag_in_the_middle_of_the_map_opens_on_the_outlier_map(app, tmp_path):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(300, 2)) @ rng.normal(size=(2, 12)) + rng.normal(0, 0.1, (300, 12))
    values[7] = rng.normal(0, 0.7, 12)
    app.drop(write_csv(pd.DataFrame(20 + values.round(2)).add_prefix("m"), tmp_path, "table.csv"))
    assert app.session.result.flagged[7]
    assert_initial_view(app, "Outlier map")


@pytest.mark.parametrize(("well", "title"), [("C2", "Dose curve"), ("B8", "Groups")])
def test_an_elisa_opens_on_the_view_of_its_top_ranked_well(app, tmp_path, well, title):
    plate = EXAMPLES["elisa_plate"].make()
    table = plate.columns.drop(columns="Planted").assign(Well=plate.ids)
    table.loc[table["Well"] == well, "OD 450"] *= 0.3
    app.drop(write_csv(table, tmp_path, "elisa.csv"))
    assert_initial_view(app, title)
    assert "EC50s" not in app.workspace.views.titles
    rows = app.view("Replicates").table.rows.shown
    estimated_doses = {rows[index][0]: rows[index][rows.headers.index("Read off")] for index in range(len(rows))}
    assert estimated_doses["Standard 1"] == "" and float(estimated_doses["Serum 1"].replace(",", "")) > 0
    for excluded, moves_the_curve in (("B8", False), ("C2", True)):
        app.session.verdicts.mark(np.flatnonzero(table["Well"] == excluded), "exclude")
        assert ("move a dose curve" in app.view("With and without").outcome.text()) == moves_the_curve


def test_f2_opens_the_cell_that_the_reason_is_about(app, tmp_path):
    table = pd.DataFrame(np.random.default_rng(0).normal(10, 0.2, (40, 4)).round(2), columns=["Na", "K", "Ca", "Mg"])
    table.loc[5, "Ca"] = 14.5
    app.drop(write_csv(table, tmp_path, "table.csv"))
    app.press("F2")
    assert app.dialog().value.text() == "14.5"


def test_a_time_series_opens_on_the_outlying_measurement(app, tmp_path):
    minutes, noise = np.arange(0, 60, 3), np.random.default_rng(0).normal(0, 0.5, (2, 20))
    product = 100 - 100 * np.exp(-minutes / 25) + noise[1] + 15 * (minutes == 30)
    columns = {"Minutes": minutes, "Substrate": 100 * np.exp(-minutes / 18) + noise[0], "Product": product}
    pd.DataFrame(columns).round(1).to_csv(tmp_path / "course.csv", index=False)
    app.drop(tmp_path / "course.csv")
    assert_initial_view(app, "Series")
    figure = app.workspace.views.current.plot.figure
    assert (figure.x.label, figure.y.label) == ("Minutes", "Product") and app.session.result.flagged[10]


def test_a_stored_blip_finding_is_still_shown(app, tmp_path):
    """No check reports one now, but projects of format 2 may hold them."""
    days = np.arange(1, 26)
    weights = 18 + 0.35 * days + np.random.default_rng(0).normal(0, 0.1, 25) - 3 * (days == 15)
    result = oddsift.scan(pd.DataFrame({"Day": days, "Weight": weights.round(2)}))
    facts = {"differences": [["Weight", 20.2, 23.2]], "shown": "Weight"}
    blip = Finding("blip", np.array([14]), ("Weight",), facts, "run order", "Item 15 is off the course.")
    save_project(Project(replace(result, findings=(blip, *result.findings)), Review(25)), tmp_path / "old.oddsift")
    app.drop(tmp_path / "old.oddsift")
    assert app.session.result.findings[0].text == blip.text
    assert_initial_view(app, "Run order")
    assert "Off the course" in [key.text for key in app.workspace.views.current.plot.figure.legend]

import numpy as np
import pytest
from PySide6.QtTest import QTest

import oddsift
from experiment_samples import write_csv
from finding_samples import ANALYTES, plate, sd, sera
from oddsift.project import Project, Review
from oddsift_gui.figures.model import Lines
from oddsift_gui.figures.run_order import build_run_order_figure
from oddsift_gui.report.content import build_report_content
from window_driver import LEFT


@pytest.fixture
def table_with_drift_and_bias():
    """Ferritin falls, and one analyst reads Sodium high."""
    table = sera(np.random.default_rng(2), 60)
    table["Ferritin"] = (table["Ferritin"] * np.linspace(1, 0.7, 60)).round()
    table.loc[table["Analyst"] == "Kofi", "Sodium"] += 4 * sd("Sodium")
    return table


def test_each_finding_opens_its_view_on_its_measurement(app, tmp_path, table_with_drift_and_bias):
    app.drop(write_csv(table_with_drift_and_bias, tmp_path, "sera.csv"))
    views, findings = app.workspace.views, app.workspace.ranking.findings.list
    assert (views.current.title, views.current.batch.value) == ("Batches", "Analyst")
    assert views.current.plot.figure.y.label == "Sodium"

    app.choose(app.view("Run order").measurement, "Urea")
    assert "Drift" not in [key.text for key in views.current.plot.figure.legend]
    for row, (title, name, count) in enumerate([("Batches", "Sodium", 15), ("Run order", "Ferritin", 60)]):
        QTest.mouseClick(findings.viewport(), LEFT, pos=findings.visualItemRect(findings.item(row)).center())
        app.wait_until_idle()
        assert (views.current.title, views.current.plot.figure.y.label) == (title, name)
        assert len(app.session.selection.items) == count
    figure = views.current.plot.figure
    assert "Drift" in [key.text for key in figure.legend] and "23 Jan" in dict(figure.x.ticks).values()


def test_the_views_are_not_offered_without_dates_or_batches(app, tmp_path):
    app.drop(write_csv(sera(np.random.default_rng(2), 30)[["Specimen", *ANALYTES]], tmp_path, "sera.csv"))
    assert not {"Run order", "Batches"} & set(app.workspace.views.titles)


def test_the_limits_are_the_reference_s(table_with_drift_and_bias):
    reference = sera(np.random.default_rng(9), 40)
    figure = build_run_order_figure(oddsift.scan(table_with_drift_and_bias, reference=reference), "Urea")
    heights = sorted(layer.y[0] for layer in figure.layers if isinstance(layer, Lines))
    assert heights == pytest.approx(reference["Urea"].mean() + reference["Urea"].std() * np.array([-3, -2, 0, 2, 3]))


def test_a_report_pictures_each_finding_and_leads_with_the_main_one(qapp, table_with_drift_and_bias):
    wells, row, _ = plate(np.random.default_rng(0), 8, 12)
    wells["Luminescence"] += 700 * (row == 3)
    captions = []
    for source in (table_with_drift_and_bias, wells):
        result = oddsift.scan(source)
        content = build_report_content(Project(result, Review(len(result))), True, False, lambda *_: None)
        captions += [picture.caption for picture in (content["first_picture"], *content["finding_pictures"].values())]
    assert "its batch's median" in captions[0] and "order of Measured on" in captions[1]
    assert "coloured by its Luminescence" in captions[2]

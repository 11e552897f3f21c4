import re

import numpy as np
import pandas as pd
import pytest
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

import experiment_samples as samples
from experiment_samples import OUTLIER_INDEX, write_csv
from window_driver import LEFT


@pytest.fixture
def treatments_app(app, tmp_path):
    app.drop(write_csv(samples.make_treatments(), tmp_path, "treatments.csv"))
    return app


def test_groups_come_first_and_the_table_follows_the_verdicts(treatments_app):
    app, views = treatments_app, treatments_app.workspace.views
    assert views.current.title == "Groups" and not {"Map", "Outlier map", "Dose curve"} & set(views.titles)
    assert app.workspace.item.picture.figure.x.label == "Drug 1"
    plot = views.current.plot
    QTest.mouseClick(
        plot.viewport(), LEFT, pos=app.pixel(plot, plot.figure.collection.x[20], plot.figure.collection.y[20])
    )
    assert app.session.selection.current == 20

    table, values = app.view("Replicates").table, samples.make_treatments()["IL6"]
    QTest.mouseClick(table.viewport(), LEFT, pos=table.visualRect(table.rows.index(1, 0)).center())
    assert (
        app.session.selection.items.tolist() == [OUTLIER_INDEX]
        and f"{values[OUTLIER_INDEX]}*" in table.rows.shown[1][-1]
    )
    app.menu("Exclude")
    name, count, mean, *_, values_text = table.rows.shown[1]
    assert (name, count) == ("Drug 1", "5") and f"[{values[OUTLIER_INDEX]}*]" in values_text
    assert float(mean) == pytest.approx(values[6:12].drop(OUTLIER_INDEX).mean(), abs=0.05)
    app.click("Copy the table")
    assert QApplication.clipboard().text().splitlines()[2].startswith(f"Drug 1\t5\t{mean}\t")

    app.compare("All the items together")
    assert views.current.title == "Values" and "Replicates" not in views.titles


def test_group_page_follows_the_selection(app, tmp_path):
    app.drop(write_csv(samples.make_treatments(groups=100, size=3), tmp_path, "many.csv"))
    app.session.selection.select([299])
    app.wait_until_idle()
    assert app.workspace.views.current.plot.figure.collection.build_highlight(np.array([299]), "accent")[0].x.size == 1
    assert app.workspace.views.current.page.currentText() == "Groups 97–100"


def test_the_ec50_is_given_with_and_without_the_excluded_up_to_the_report(app, tmp_path):
    app.drop(write_csv(samples.make_doses(ec50s=(30, 5)), tmp_path, "doses.csv"))
    view = app.workspace.views.current
    assert view.title == "Dose curve" and "without" not in view.ec50.text()
    app.session.verdicts.mark(np.array([OUTLIER_INDEX]), "exclude")
    app.wait_until_idle()
    ec50_text = view.ec50.text()
    with_all, without = map(
        float, re.fullmatch(r"EC50 .*: (\S+) \(.*\), all values; (\S+) \(.*\), without excluded", ec50_text).groups()
    )
    assert with_all < 27 and without == pytest.approx(30, rel=0.05)
    assert [cells[0] for cells in view.recovery.text.rows] == ["Recovery, all values", "Recovery, without excluded"]
    app.session.selection.select([40])
    app.wait_until_idle()
    assert view.caption.text().startswith("K1: A four-parameter logistic")
    assert float(app.view("EC50s").table.rows.shown[1][1].split()[0]) == pytest.approx(5, rel=0.05)
    app.export("Report as a web page", tmp_path / "report.html")
    assert ec50_text in (tmp_path / "report.html").read_text(encoding="utf-8")
    app.compare("All the items together")
    assert "Dose curve" not in app.workspace.views.titles


def test_a_row_of_the_heat_map_selects_its_sample(app, tmp_path):
    app.drop(write_csv(samples.make_counts(), tmp_path, "counts.csv"))
    assert app.workspace.views.current.title == "Correlations"
    plot = app.workspace.views.current.plot
    QTest.mouseClick(plot.viewport(), LEFT, pos=app.pixel(plot, 7, 4))
    assert app.workspace.item.name.text() == dict(plot.figure.y.ticks)[4]


def test_edited_layout_defines_the_design_and_persists(app, tmp_path):
    wells = [f"{row}{column}" for column in range(1, 7) for row in "ABCDEFGH"]
    signal = samples.make_doses(ec50s=(30, 5))["Signal"].to_numpy().reshape(2, 8, 3).transpose(0, 2, 1).ravel()
    source = write_csv(pd.DataFrame({"Well": wells, "OD": signal}), tmp_path, "plate.csv")
    app.drop(source)
    app.session.verdicts.mark(np.array([5]), "keep")
    app.compare("Lay out the plate")
    grid = app.dialog().grid
    app.drag(grid, [grid.visualItemRect(grid.item(*well)).center() for well in ((0, 0), (4, 1), (7, 2))])
    QTest.keyClicks(grid, "L")
    QTest.keyClicks(grid.focusWidget(), "eft; a=b\r")
    app.wait_until_idle()
    app.drag(grid, [grid.visualItemRect(grid.item(*well)).center() for well in ((0, 3), (4, 4), (7, 5))])
    QApplication.clipboard().setText("Right\n")
    app.answer("Paste")
    app.answer("Dose")
    QApplication.clipboard().setText("\t".join("x" * 12))
    app.answer("Paste")
    assert "past the plate's edge" in app.dialog().problem.text() and not grid.labels
    doses = pd.DataFrame(np.tile(1000 / 3.0 ** np.arange(8), (6, 1)).T.round(2), list("ABCDEFGH"), range(1, 7))
    QApplication.clipboard().setText(doses.to_csv(sep="\t"))
    app.answer("Paste")
    app.answer("Apply")

    def check_design():
        result = app.session.result
        assert (result.design.conditions, result.design.dose) == (("Sample",), "Dose") and result.on_curves
        assert result.dataset.columns["Sample"].tolist() == ["Left; a=b"] * 24 + ["Right"] * 24
        assert result.dataset.ids[result.flagged].tolist() == ["D2"]

    check_design()
    assert app.session.verdicts.review.verdict(5) == "keep" and app.workspace.views.current.title == "Dose curve"
    app.export("Save", tmp_path / "plate.oddsift")
    app.window.opener.open_example("treatments")
    app.wait_until_idle()
    app.drop(source)
    check_design()
    source.unlink()
    app.drop(tmp_path / "plate.oddsift")
    check_design()
    app.compare("Lay out the plate")
    app.answer("Dose")
    app.dialog().grid.selectAll()
    app.answer("Clear")
    app.answer("Apply")
    assert app.session.dataset.annotations == ["Sample"] and app.session.unsaved


def test_series_open_on_their_curves(app, tmp_path):
    table = samples.make_decays()
    table.loc[19, "Left"] += 15
    app.drop(write_csv(table, tmp_path, "decays.csv"))
    views, header = app.workspace.views, app.workspace.header
    assert views.current.title == "Series" and not {"Groups", "Replicates"} & set(views.titles)
    assert header.compare.text() == "Compared with: its series"
    plot = views.current.plot
    assert (plot.figure.x.label, plot.figure.y.label) == ("Minutes", "Left")
    assert plot.figure.layers[-1].texts == ("Buffer A", "Buffer B", "Buffer C", "Buffer D")
    curve = app.workspace.item.picture.figure.layers[0]
    np.testing.assert_allclose(curve.y, 100 * np.exp(-0.02 * curve.x), atol=1)

    views.current.series.choose(1)
    app.wait_until_idle()
    assert np.flatnonzero(np.isfinite(plot.figure.collection.x)).tolist() == list(range(8, 16))
    app.export("Report as a web page", tmp_path / "decays.html")
    assert "Each series has a smooth curve" in (tmp_path / "decays.html").read_text(encoding="utf-8")


def test_a_log_opens_on_the_measurement_with_the_spike(app, tmp_path):
    rng, indices = np.random.default_rng(0), np.arange(200)
    table = pd.DataFrame({"pH": rng.normal(7, 0.05, 200), "Flow": 3 + np.sin(indices / 12) + rng.normal(0, 0.01, 200)})
    table.loc[75, "Flow"] += 0.5
    app.drop(write_csv(table.round(3), tmp_path, "log.csv"))
    view = app.workspace.views.current
    assert app.session.result.flagged[75] and (view.title, view.plot.figure.y.label) == ("Run order", "Flow")

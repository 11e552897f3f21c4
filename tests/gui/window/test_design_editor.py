import numpy as np
import pandas as pd
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

import experiment_samples as samples
from experiment_samples import OUTLIER_INDEX, write_csv
from oddsift.results.finding import Edit
from oddsift_gui.widgets.design_tables import ROLE_COLUMN
from window_driver import LEFT


def open_editor(app):
    QTest.mouseClick(app.workspace.header.design, LEFT)
    app.wait_until_idle()
    return app.dialog()


def read_cells(table):
    model = table.model()
    columns = range(model.columnCount())
    return [[model.index(row, column).data().strip(" ▾") for column in columns] for row in range(model.rowCount())]


def read_roles(editor):
    return {name: (role, source) for name, _, role, source in read_cells(editor.roles)}


def choose_role(app, name, title):
    table = app.dialog().roles
    cell = table.model().index(list(read_roles(app.dialog())).index(name), ROLE_COLUMN)
    QTest.mouseClick(table.viewport(), LEFT, pos=table.visualRect(cell).center())
    action = next(action for action in table.menu.actions() if action.text().startswith(f"{title}\t"))
    QTest.mouseClick(table.menu, LEFT, pos=table.menu.actionGeometry(action).center())
    app.wait_until_idle()


def test_a_changed_role_runs_at_once_and_can_be_undone(app, tmp_path):
    app.drop(write_csv(samples.make_treatments(), tmp_path, "treatments.csv"))
    header, editor = app.workspace.header, open_editor(app)
    assert header.design.text() == editor.line.text() == "Each item against its 5 replicates, by Treatment"
    roles = read_roles(editor)
    assert (roles["Treatment"], roles["IL6"]) == (("Condition", "Guessed"), ("Measurement", "Guessed"))
    assert roles["Operator"] == ("Batch", "Guessed; no effect")

    choose_role(app, "Operator", "Batch")
    assert read_roles(editor)["Operator"] == ("Batch", "Set by you") and "Operator" in header.design.text()
    choose_role(app, "Treatment", "Not used")
    assert not app.session.result.flagged[OUTLIER_INDEX] and editor.headline.text() == header.headline.text()
    choose_role(app, "Treatment", "Automatic")
    assert app.session.result.flagged[OUTLIER_INDEX] and read_roles(editor)["Treatment"] == ("Condition", "Guessed")

    choose_role(app, "IL6", "Not used")
    assert "no response" in editor.problem.text() and read_roles(editor)["IL6"] == ("Measurement", "Guessed")

    app.answer("Plain analysis")
    assert header.design.text() == "Each item against all the others" and app.session.result.design_line == ""
    assert header.compare.text() == "Compared with: all items" and not editor.problem.text()
    app.answer("Back to automatic")
    assert app.session.result.design.columns == ("Treatment",) and app.session.result.design.guessed


def test_a_tolerance_is_checked_and_applied(app, tmp_path):
    app.drop(write_csv(samples.make_treatments(), tmp_path, "treatments.csv"))
    app.compare("Describe the experiment")
    field = app.dialog().tolerances[0]
    QTest.keyClicks(field.editor, "wide")
    app.answer("Close")
    assert field.problem.isVisible()
    field.editor.setText("25")
    app.answer("Close")
    assert app.dialog() is None and [finding.view for finding in app.session.result.findings] == ["replicates"]
    app.setting("method")
    assert not {"group", "batch", "dose", "order", "roles", "tolerance"} & set(app.workspace.settings.form.fields)


def test_variance_fractions_match_the_data(app, tmp_path):
    rng, codes = np.random.default_rng(0), np.repeat(np.arange(4), 50)
    effects, noise = 2.0 * codes, rng.normal(0, 1.5, 200)
    table = pd.DataFrame({"Treatment": np.array(list("ABCD"))[codes], "IL6": (100 + effects + noise).round(2)})
    app.drop(write_csv(table, tmp_path, "treatments.csv"))
    heading, *rows = read_cells(open_editor(app).terms)
    percents = {name: float(text.rstrip("%")) for name, text in rows}
    expected = 100 * table.groupby("Treatment")["IL6"].transform("mean").var() / table["IL6"].var()
    assert heading[0] == "IL6"
    assert percents == pytest.approx({"Treatment": expected, "Unexplained": 100 - expected}, abs=4)


def test_a_covariate_survives_a_correction_a_reload_and_a_project(app, tmp_path):
    table = samples.make_organ_weights()
    app.drop(write_csv(table, tmp_path, "organs.csv"))
    design, _, relation = app.workspace.header.design.text().partition("; ")
    assert design == "Each item against all the others" and all(
        word in relation for word in ("Body", "Liver", "predicted")
    )
    for title in app.workspace.views.titles:
        app.view(title)
    open_editor(app)
    choose_role(app, "Body", "Covariate")
    app.answer("Close")

    def check_role():
        result = app.session.result
        assert result.dataset.content.names == ("Liver",) and np.flatnonzero(result.flagged).tolist() == [OUTLIER_INDEX]
        assert "Body" in result.design_line and app.workspace.header.design.text() == result.design_line
        assert read_roles(open_editor(app))["Body"] == ("Covariate", "Set by you")
        app.answer("Close")
        for title in app.workspace.views.titles:
            app.view(title)

    check_role()
    app.session.correct([Edit(3, "Body", str(table.loc[3, "Body"] + 0.1))], "Misread")
    app.wait_until_idle()
    assert app.session.dataset.columns.loc[3, "Body"] == pytest.approx(table.loc[3, "Body"] + 0.1)
    check_role()
    write_csv(table.drop(index=59), tmp_path, "organs.csv")
    app.press("F5")
    assert len(app.session.dataset) == 59
    check_role()
    app.export("Save", tmp_path / "organs.oddsift")
    app.window.opener.open_example("treatments")
    app.wait_until_idle()
    app.drop(tmp_path / "organs.oddsift")
    check_role()
    open_editor(app)
    choose_role(app, "Body", "Automatic")
    assert app.session.dataset.content.names == ("Body", "Liver")


def test_thousands_of_columns_are_searched_and_changed_together(app, tmp_path):
    values = np.random.default_rng(0).normal(50, 5, (30, 2000)) + np.random.default_rng(1).uniform(0, 900, 2000)
    names = [f"{'blank' if index % 100 == 0 else 'peak'} {index}x{index % 7}" for index in range(2000)]
    app.drop(write_csv(pd.DataFrame(values.round(2), columns=names), tmp_path, "wide.csv"))
    editor = open_editor(app)
    assert editor.roles.model().rowCount() == 2000
    assert editor.minimumSizeHint().width() <= 1366 and editor.minimumSizeHint().height() <= 700
    QTest.keyClicks(editor.search, "BLANK")
    QTest.keyClick(editor.roles, Qt.Key.Key_A, Qt.KeyboardModifier.ControlModifier)
    choose_role(app, "blank 100x2", "Not used")
    assert app.session.dataset.content.names == tuple(name for name in names if name.startswith("peak"))


def test_the_axis_of_the_series_can_be_made_the_dose_and_back(app, tmp_path):
    app.drop(write_csv(samples.make_decays(), tmp_path, "decays.csv"))
    views, axes = app.workspace.views, open_editor(app).axes
    assert axes["series_axis"].currentText() == "Automatic (Minutes)"
    app.choose(axes["dose"], "Minutes")
    assert views.current.title == "Dose curve" and "Series" not in views.titles
    app.choose(axes["series_axis"], "Minutes")
    assert views.current.title == "Series" and axes["dose"].value is None
    assert app.session.result.design.conditions == ("Buffer",)
    axes["dose"].choose("Buffer")
    app.wait_until_idle()
    assert "cannot be the dose" in app.dialog().problem.text() and axes["dose"].value is None


def test_the_run_order_is_one_column_however_it_is_chosen(app, tmp_path):
    table = samples.make_organ_weights().assign(Slot=np.random.default_rng(0).permutation(60) * 1.5)
    app.drop(write_csv(table, tmp_path, "organs.csv"))
    order = open_editor(app).axes["order"]
    choose_role(app, "Slot", "Run order")
    assert order.value == "Slot" and "Run order" in app.workspace.views.titles
    app.choose(order, "none")
    assert read_roles(app.dialog())["Slot"][0] != "Run order" and "Run order" not in app.workspace.views.titles


def test_neighbouring_wells_can_be_made_replicates(app, tmp_path):
    readings = np.random.default_rng(0).normal(1, 0.1, 96).round(3)
    app.drop(write_csv(pd.DataFrame({"Well": samples.WELLS, "OD": readings}), tmp_path, "plate.csv"))
    editor = open_editor(app)
    app.choose(editor.neighbours, "(3 wells side by side)")
    assert editor.line.text() == "Each well against its 2 replicates, by 3 wells side by side"
    choose_role(app, "3 wells side by side", "Not used")
    assert editor.line.text() == "Each well against all the others" and editor.neighbours.value is None

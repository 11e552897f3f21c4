import numpy as np
import pandas as pd
import pytest
from PySide6.QtTest import QTest

import experiment_samples as samples
import oddsift
from experiment_samples import OUTLIER_INDEX, write_csv
from oddsift.progress import ignore_progress
from oddsift_gui.figures.model import Lines
from oddsift_gui.figures.series import MAX_LINE_COUNT, build_series_figure
from oddsift_gui.report.overview import build_overview_content
from oddsift_gui.theme import FLAGGED_COLOR, GROUP_COLOURS
from window_driver import LEFT


def get_group_lines(figure):
    return {layer.color: layer for layer in figure.layers if isinstance(layer, Lines) and layer.color in GROUP_COLOURS}


def get_first_caption(app):
    return build_overview_content(app.session.project(), ignore_progress)["first_picture"].caption


def test_subjects_open_over_time_in_the_colour_of_their_group(app, tmp_path):
    table = samples.make_growth()
    app.drop(write_csv(table, tmp_path, "growth.csv"))
    view = app.workspace.views.current
    assert view.title == "Series" and get_first_caption(app) == view.caption.text()
    assert app.workspace.header.design.text().endswith("over Day, one for each Mouse (within Diet)")
    figure = view.plot.figure
    colors, lines = {key.text: key.color for key in figure.legend}, get_group_lines(figure)
    for diet, rows in table.groupby("Diet"):
        heights = lines[colors[diet]].y
        assert heights[~np.isnan(heights)].tolist() == rows["Weight"].tolist() and np.isnan(heights).sum() == 7
    assert figure.collection.coloring.colors[figure.collection.coloring.codes[OUTLIER_INDEX]] == FLAGGED_COLOR
    assert (
        figure.collection.build_highlight(np.array([OUTLIER_INDEX]), "accent")[0].y.tolist()
        == table["Weight"][7:14].tolist()
    )

    app.export("Save", tmp_path / "growth.oddsift")
    app.window.opener.open_example("treatments")
    app.wait_until_idle()
    app.drop(tmp_path / "growth.oddsift")
    assert app.workspace.views.current.plot.figure.legend == figure.legend
    assert app.view("Residuals").plot.figure.collection.y[OUTLIER_INDEX] > 8


def test_thousands_of_subjects_get_few_lines_and_keep_the_flagged_one():
    table = samples.make_growth(subject_count=1500, day_count=5)
    result = oddsift.scan(table)
    figure = build_series_figure(result, 0, result.excluded)
    heights = np.concatenate([line.y for line in get_group_lines(figure).values()])
    assert np.count_nonzero(~np.isnan(heights)) == 5 * MAX_LINE_COUNT and "120 of the 1,500" in figure.caption
    assert set(table["Weight"][10:15]) <= set(heights) and np.isfinite(figure.collection.y).all()


def test_a_subject_is_not_joined_to_its_namesake_in_the_reference():
    table = samples.make_growth()
    result = oddsift.scan(table, reference=samples.make_growth(subject_count=20))
    heights = np.concatenate(
        [line.y for line in get_group_lines(build_series_figure(result, 0, result.excluded)).values()]
    )
    assert sorted(heights[~np.isnan(heights)]) == sorted(table["Weight"])


def test_the_line_says_when_items_are_judged_against_a_reference(app, tmp_path):
    paths = [write_csv(samples.make_organ_weights(count), tmp_path, f"{count}.csv") for count in (20, 80)]
    app.drop(paths[0])
    app.session.compare_with_files([str(paths[1])])
    app.wait_until_idle()
    assert app.workspace.header.design.text().startswith("Each item against the reference")


def test_dated_visits_are_drawn_over_time(app, tmp_path):
    table = samples.make_growth()
    table["Day"] = (pd.Timestamp("2024-03-01") + pd.to_timedelta(table["Day"], "D")).dt.strftime("%Y-%m-%d")
    app.drop(write_csv(table.rename(columns={"Day": "Date"}), tmp_path, "growth.csv"))
    views = app.workspace.views
    assert views.current.title == "Series" and "Replicates" not in views.titles
    assert len(get_group_lines(views.current.plot.figure)) == 2


@pytest.mark.parametrize("is_wide", [False, True])
def test_one_click_switches_between_values_and_curves(app, tmp_path, is_wide):
    table = samples.make_growth()
    if is_wide:
        table = table.pivot(index=["Mouse", "Diet"], columns="Day", values="Weight").add_prefix("Day ").reset_index()
    app.drop(write_csv(table, tmp_path, "growth.csv"))
    readings = []
    for _ in range(3):
        readings.append((app.session.dataset.kind, len(app.session.dataset)))
        app.click("Judge", app.workspace.header)
    values, curves = ("table", 112), ("curves", 16)
    assert readings == ([curves, values, curves] if is_wide else [values, curves, values])


def test_a_verdict_on_a_value_does_not_pass_to_its_curve(app, tmp_path):
    app.drop(write_csv(samples.make_growth(), tmp_path, "growth.csv"))
    app.session.verdicts.mark(np.array([0]), "exclude")
    app.click("Judge whole curves", app.workspace.header)
    app.answer("Don't save")
    assert app.session.dataset.kind == "curves" and not app.session.verdicts.review.codes.any()


def test_a_response_surface_opens_on_its_residuals(app, tmp_path):
    app.drop(write_csv(samples.make_response_surface(), tmp_path, "surface.csv"))
    views, header, result = app.workspace.views, app.workspace.header, app.session.result
    assert header.design.text() == "Each item against what x1, x2 and x3 predict"
    assert not header.series_switch.isVisible() and "replicates" not in " ".join(result.reasons)
    assert not [note for note in result.notes if note.warning]
    assert views.current.title == "Residuals" and "Replicates" not in views.titles
    assert get_first_caption(app) == views.current.caption.text()
    plot = views.current.plot
    np.testing.assert_allclose(plot.figure.collection.x, result.regression.predicted[:, 0])
    np.testing.assert_allclose(plot.figure.collection.y, result.regression.studentized_residuals[:, 0])
    app.session.selection.select([0])
    QTest.mouseClick(
        plot.viewport(),
        LEFT,
        pos=app.pixel(plot, plot.figure.collection.x[OUTLIER_INDEX], plot.figure.collection.y[OUTLIER_INDEX]),
    )
    assert app.session.selection.current == OUTLIER_INDEX and result.flagged[OUTLIER_INDEX]


def test_residuals_are_offered_for_each_response_that_others_predict(app, tmp_path):
    app.drop(write_csv(samples.make_organ_weights(), tmp_path, "organs.csv"))
    view = app.view("Residuals")
    app.choose(view.response, view.response.findText("Liver, given Body"))
    assert (
        view.plot.figure.x.label == "Predicted Liver, given Body"
        and view.plot.figure.collection.y.argmax() == OUTLIER_INDEX
    )


def test_the_line_names_a_measurement_that_follows_the_run_order(app, tmp_path):
    rng, indices = np.random.default_rng(0), np.arange(200)
    table = pd.DataFrame({"pH": rng.normal(7, 0.05, 200), "Flow": 3 + np.sin(indices / 12) + rng.normal(0, 0.01, 200)})
    app.drop(write_csv(table.round(3), tmp_path, "log.csv"))
    assert app.workspace.header.design.text() == "Each item against all the others; Flow predicted from the run order"


@pytest.mark.parametrize(
    "make_table", [samples.make_growth, samples.make_response_surface, samples.make_organ_weights, samples.make_doses]
)
def test_a_closer_look_shows_the_expected_value_of_the_reason(app, tmp_path, make_table):
    app.drop(write_csv(make_table(), tmp_path, "table.csv"))
    app.click("Look closer")
    reason, (_, _, expected, *_) = app.session.result.reasons[OUTLIER_INDEX], app.workspace.detail.values.text.rows[0]
    quoted = reason.partition("expected about ")[2].split()[0].rstrip(".;,")
    assert app.session.selection.current == OUTLIER_INDEX
    assert float(expected) == pytest.approx(float(quoted), abs=0.55 * 10 ** -len(quoted.partition(".")[2]))

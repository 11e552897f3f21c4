import xml.etree.ElementTree as ElementTree

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QLabel

import window_samples
from oddsift_gui.figures.model import Dots, Raster
from oddsift_gui.views.image_model import ImageModelOffer
from oddsift_gui.widgets.item_grid import ACCESSIBLE_TEXT_ROLE
from window_driver import LEFT, wait_until
from window_samples import OUTLIER_INDEX

KINDS = ["table", "curves", "shapes", "images", "graphs", "nodes", "distances"]


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_from_open_to_export(app, tmp_path, kind):
    app.drop(getattr(window_samples, kind)(tmp_path))
    assert app.session.dataset.kind == kind.replace("nodes", "graphs")
    assert app.session.selection.current == OUTLIER_INDEX
    assert app.workspace.item.picture.figure.layers
    for title in app.workspace.views.titles:
        assert app.view(title).caption.text()
    app.click("Look closer")
    assert app.workspace.detail.picture.view.figure.layers
    app.workspace.detail.close()
    app.export("Ranking", tmp_path / "ranking.csv")
    assert pd.read_csv(tmp_path / "ranking.csv")["position"][0] == OUTLIER_INDEX + 1
    app.export("Report as PDF", tmp_path / "report.pdf")
    assert (tmp_path / "report.pdf").read_bytes().startswith(b"%PDF")


def test_click_hover_and_arrows_are_linked(mice):
    plot, result = mice.view("Map").plot, mice.session.result
    item = int(np.argmax(np.abs(result.embedding[:, 0]) * ~result.flagged))
    pixel = mice.pixel(plot, *result.embedding[item, :2])
    QTest.mouseMove(plot.viewport(), pixel)
    wait_until(plot.hover_card.isVisible, timeout=5)
    assert plot.hover_card.name.text() == f"M{item}"
    QTest.mouseClick(plot.viewport(), LEFT, pos=pixel)
    assert mice.workspace.item.name.text() == f"M{item}"
    assert mice.workspace.ranking.list.currentIndex().row() == result.ranks[item] - 1
    QTest.keyClick(plot, Qt.Key.Key_Up)
    assert result.ranks[mice.session.selection.current] == result.ranks[item] - 1


def test_the_lasso_selects_what_it_encloses(mice):
    plot, result = mice.view("Scores").plot, mice.session.result
    box, boundary = plot.figure.box, np.log10(4.5)
    corners = [(box.left, box.bottom), (boundary, box.bottom), (boundary, box.top), (box.left, box.top)]
    mice.drag(plot, [mice.pixel(plot, *corner) for corner in corners], Qt.KeyboardModifier.ShiftModifier)
    mice.wait_until_idle()
    assert mice.session.selection.items.tolist() == result.order[:4].tolist()
    mice.choose(mice.workspace.ranking.filter, "Selected")
    mice.menu("Next item")
    assert mice.session.listing.items.tolist() == result.order[:4].tolist()


def test_dragging_pans_and_fit_undoes_it(mice):
    plot = mice.view("Map").plot
    before = plot.get_visible_box()
    mice.drag(plot, [QPoint(200, 200), QPoint(230, 200), QPoint(260, 200)])
    assert plot.get_visible_box().left < before.left
    mice.click("Show all")
    assert plot.get_visible_box() == pytest.approx(before)


def test_the_error_rate_is_shown_and_moves_without_a_new_analysis(mice):
    before, rate_button = mice.session.result, mice.workspace.header.error_rate
    assert rate_button.text() == "False discovery rate 5%"
    mice.view("Scores").error_rate.setValue(20)
    assert not mice.session.is_analysing
    mice.wait_until_idle()
    assert mice.session.result.q is before.q and rate_button.text() == "False discovery rate 20%"
    assert (mice.session.result.flagged == (before.q <= 0.2)).all()
    mice.choose(mice.setting("method").editor, "knn")
    assert mice.session.result.error_rate == 0.2
    rate_button.menu().aboutToShow.emit()
    mice.menu("5% (usual)", rate_button.menu())
    assert mice.session.result.error_rate == 0.05


def test_search_filter_and_sort(mice):
    ranking, listing = mice.workspace.ranking, mice.session.listing
    mice.choose(ranking.order, "By name")
    assert listing.items.tolist() == list(range(80))
    QTest.keyClicks(ranking.search, "FEMALE")
    mice.wait_until_idle()
    assert listing.items.tolist() == list(range(0, 80, 2))
    ranking.search.clear()
    mice.choose(ranking.filter, "Standing out")
    assert listing.items.tolist() == [OUTLIER_INDEX]


def test_the_data_table_tints_the_outlying_cell_and_sorts(mice):
    view = mice.view("Data")
    column = view.model.names.index("Calcium µM")
    text, deviation = view.model.cell(view.model.index(0, column))
    assert text == "75" and deviation > 6
    view.table.horizontalHeader().sectionClicked.emit(column)
    mice.wait_until_idle()
    assert mice.session.listing.items[-1] == OUTLIER_INDEX
    mice.choose(mice.workspace.ranking.filter, "Excluded")
    assert view.model.rowCount() == 0 and view.model.data(view.table.currentIndex(), ACCESSIBLE_TEXT_ROLE) is None


def test_colouring_and_two_measurements(mice):
    view = mice.view("Two measurements")
    mice.choose(view.color, "sex")
    mice.choose(view.y_choice, 2)
    assert [key.text for key in view.plot.figure.legend] == ["female", "male"]
    assert view.plot.figure.y.label == "Calcium µM" and view.plot.figure.collection.y[OUTLIER_INDEX] == 75


def test_groups_subsets_and_references(mice, tmp_path):
    mice.compare("sex")
    assert len(set(mice.session.result.groups)) == 2
    assert mice.workspace.header.compare.text() == "Compared with: same sex"
    mice.compare("All the items together")
    mice.compare("female")
    assert not mice.session.result.learned_from[1::2].any()
    mice.compare("Learn it from another file")
    mice.choose_file(window_samples.table(tmp_path, rows=60, name="good.csv"))
    assert len(mice.session.result.pool) == 140
    assert mice.view("Map").plot.figure.legend[-1].text == "Reference"


def test_a_mismatched_reference_is_refused_and_forgotten(mice, tmp_path):
    pd.DataFrame(np.random.default_rng(0).normal(size=(30, 2)), columns=["p", "q"]).to_csv(tmp_path / "other.csv")
    mice.compare("Learn it from another file")
    mice.choose_file(tmp_path / "other.csv")
    assert "p and q" in mice.messages["problem"]
    assert mice.session.plan.reference is None


def test_methods_are_measured_against_a_label(app, tmp_path):
    path = window_samples.table(tmp_path)
    pd.read_csv(path).assign(known=np.where(np.arange(80) == OUTLIER_INDEX, "bad", "good")).to_csv(path, index=False)
    app.drop(path)
    view = app.view("Compare methods")
    app.choose(view.label, "known")
    app.click("Run all methods")
    assert {"MSE-eig autoencoder", "Grubbs' test", "PCA with T² and Q limits"} <= {
        member.label for member in view.members
    }
    assert view.table.text.rows[0][view.table.text.headers.index("ROC-AUC")] == "1.000"


def test_wells_get_a_plate(app, tmp_path):
    app.drop(window_samples.table(tmp_path, 96, ids=[f"{row}{well:02}" for row in "ABCDEFGH" for well in range(1, 13)]))
    plot = app.view("Plate").plot
    QTest.mouseClick(plot.viewport(), LEFT, pos=app.pixel(plot, 4, 2))
    assert app.workspace.item.name.text() == "C05"


def test_clicking_a_curve_and_previewing_its_preparation(app, tmp_path):
    app.drop(window_samples.curves(tmp_path))
    app.session.selection.select([0])
    plot = app.view("Curves").plot
    QTest.mouseClick(plot.viewport(), LEFT, pos=app.pixel(plot, 550, plot.figure.collection.values[OUTLIER_INDEX, 30]))
    assert app.session.selection.current == OUTLIER_INDEX
    QTest.keyClicks(app.setting("crop_from").editor, "500\r")
    app.wait_until_idle()
    assert app.workspace.settings.preview.figure.collection.axis[0] == plot.figure.collection.axis[0] == 500


def test_the_image_viewer_changes_contrast_and_survives_a_missing_file(app, tmp_path):
    directory = window_samples.images(tmp_path)
    app.drop(directory)
    assert app.workspace.findChild(ImageModelOffer).isVisible()
    app.click("Look closer")
    viewer = app.workspace.detail.picture
    before = viewer.view.figure.layers[0].pixels.mean()
    viewer.white.setValue(viewer.white.value() // 2)
    app.wait_until_idle()
    assert viewer.view.figure.layers[0].pixels.mean() > before
    (directory / app.session.dataset.ids[app.session.result.order[1]]).unlink()
    app.click("Next", app.workspace.detail)
    assert "small copy" in viewer.caption.text()


def test_a_directory_without_the_model_is_rejected(app, tmp_path):
    app.drop(window_samples.images(tmp_path))
    app.click("Install the image model")
    app.answer("Copy from a folder")
    app.choose_file(tmp_path / "images")
    assert "config.json" in app.messages["problem"]
    assert app.workspace.findChild(ImageModelOffer).isVisible()


def test_zooming_into_a_dense_map_shows_every_dot(app, tmp_path):
    app.drop(window_samples.table(tmp_path, rows=5000))
    plot = app.view("Map").plot
    assert isinstance(plot.figure.collection_layers[0], Raster)
    plot.zoom(12, plot.view_box.mapSceneToView(app.pixel(plot, 0, 0)))
    wait_until(lambda: all(isinstance(layer, Dots) for layer in plot.figure.collection_layers), timeout=20)


def test_a_plot_is_saved_and_copied_but_never_over_an_input(mice, tmp_path):
    plot = mice.view("Map").plot
    mice.export("This plot", tmp_path / "map.png")
    assert Image.open(tmp_path / "map.png").size == (3 * plot.width(), 3 * plot.height())
    mice.export("This plot", tmp_path / "map.svg")
    assert f"M{OUTLIER_INDEX}" in "".join(ElementTree.parse(tmp_path / "map.svg").getroot().itertext())
    mice.menu("Copy this plot")
    assert QApplication.clipboard().image().width() == 2 * plot.width()

    source = (tmp_path / "mice.csv").read_bytes()
    (tmp_path / "link.png").hardlink_to(tmp_path / "mice.csv")
    mice.menu("This plot")
    mice.dialog().setOption(mice.dialog().Option.DontConfirmOverwrite)
    mice.choose_file(tmp_path / "link.png")
    assert "problem" in mice.messages and (tmp_path / "link.png").read_bytes() == source


def test_names_that_look_like_markup_stay_text(app, tmp_path):
    app.drop(window_samples.table(tmp_path, ids=[f"=<b>{item}</b>" for item in range(80)]))
    name = f"=<b>{OUTLIER_INDEX}</b>"
    labels = [label for label in app.window.findChildren(QLabel) if "<b>" in label.text()]
    assert name in [label.text() for label in labels]
    assert all(label.textFormat() == Qt.TextFormat.PlainText for label in labels)
    assert "<b>" not in app.workspace.item.name.toolTip()
    app.menu("Copy the selected items")
    assert QApplication.clipboard().text().split("\t")[1] == f"'{name}"


@pytest.mark.parametrize("columns", [["Glucose", "Weight"], ["Glucose", "Weight", "Length", "Calcium µM"]])
def test_the_chosen_measurement_stays_when_a_reference_has_other_columns(columns, mice, tmp_path):
    pd.read_csv(tmp_path / "mice.csv")[["id", "sex", *columns]].round(2).to_csv(tmp_path / "good.csv", index=False)
    mice.compare("sex")
    view = mice.view("Groups")
    view.measurement.select_by_names(["Glucose"])
    mice.compare("Learn it from another file")
    mice.choose_file(tmp_path / "good.csv")
    mice.view("Groups")
    assert view.measurement.currentText() == view.plot.figure.y.label == "Glucose"


def test_known_labels_may_be_numbers(app, tmp_path):
    table = pd.read_csv(window_samples.table(tmp_path))
    table.assign(label=table.index.isin([OUTLIER_INDEX, 20]).astype(int)).to_csv(tmp_path / "labelled.csv", index=False)
    app.drop(tmp_path / "labelled.csv")
    view = app.view("Compare methods")
    app.choose(view.label, "label")
    assert "ROC-AUC" in view.table.text.headers and "problem" not in app.messages

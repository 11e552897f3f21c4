import io
import xml.etree.ElementTree as ElementTree

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from oddsift.kinds.details import Comparison
from oddsift_gui.figures.colouring import color_by_column, parse_rgb
from oddsift_gui.figures.comparison import build_comparison_figure
from oddsift_gui.figures.curves import CurveCollection
from oddsift_gui.figures.model import HIDDEN_AXIS, Axis, Box, Dots, Figure, Labels, Lines, format_number
from oddsift_gui.figures.names import abbreviate_all_names, abbreviate_names
from oddsift_gui.figures.points import compute_polygon_mask
from oddsift_gui.figures.render import render_png, render_svg
from oddsift_gui.theme import FLAGGED_COLOR


def test_a_dot_is_drawn_at_its_coordinates(qtbot):
    figure = Figure(
        "", Box(0, 1, 0, 1), (Dots(np.array([0.25]), np.array([0.75]), FLAGGED_COLOR, 12),), HIDDEN_AXIS, HIDDEN_AXIS
    )
    pixels = np.asarray(Image.open(io.BytesIO(render_png(figure, 400, 200))))
    assert pixels.shape == (400, 800, 3)
    centre = np.argwhere((pixels == parse_rgb([FLAGGED_COLOR])).all(axis=2)).mean(axis=0)
    assert centre == pytest.approx([100, 200], abs=8)


def test_axes_show_values_as_they_are(qtbot):
    figure = Figure("", Box(0, 5e9, 0, 0.6), x=Axis("Count"), y=Axis("Absorbance"))
    for _ in range(2):  # the second drawing starts from the first one's range
        tokens = "".join(ElementTree.fromstring(render_svg(figure, 400, 300)).itertext()).split()
        assert (
            "0.4" in tokens and "4,000,000,000" in tokens and not [token for token in tokens if token.startswith("(x")]
        )


@pytest.mark.parametrize(
    "ids, expected",
    [
        (["sub-11_ses-1_dti.edgelist", "sub-21_ses-1_dti.edgelist"], ("sub-11", "sub-21")),
        (["a.png", "b.png"], ("a.png", "b.png")),
        (["a long sample name 1.5", "a long sample name 2.5"], ("a long sample name 1.5", "a long sample name 2.5")),
    ],
)
def test_long_names_lose_only_their_common_suffix(ids, expected):
    assert abbreviate_names(pd.Index(ids), [0, 1]) == expected


@pytest.mark.parametrize(
    "value, scale, text",
    [
        (3.41234, 0.5, "3.412"),
        (1234.5678, 0.02, "1,234.568"),
        (45678.9, 9000, "45,679"),
        (0, 1, "0"),
        (2e-30, 0, "2e-30"),
    ],
)
def test_numbers_keep_the_digits_in_which_items_differ(value, scale, text):
    assert format_number(value, scale) == text


def test_the_lasso_agrees_with_a_circle():
    x, y = np.random.default_rng(0).normal(size=(2, 20_000))
    angle, radius = np.linspace(0, 2 * np.pi, 400), np.hypot(x, y)
    unambiguous_mask = np.abs(radius - 1) > 0.01
    assert (compute_polygon_mask(x, y, np.column_stack([np.cos(angle), np.sin(angle)])) == (radius < 1))[
        unambiguous_mask
    ].all()


def test_a_one_point_spike_shows_in_a_density_of_curves():
    values = np.zeros((10, 20_000))
    values[3, 12_345] = 1
    crowd = CurveCollection(np.arange(20_000.0), values, np.zeros(10, dtype=bool))
    alpha = crowd.layers(Box(0, 19_999, -0.1, 1.1))[0].pixels[..., 3]
    assert np.flatnonzero(alpha[int(len(alpha) * 0.85)]).tolist() == [int(12_345 / 19_999 * alpha.shape[1])]


def test_rare_and_empty_categories_share_one_color():
    coloring = color_by_column(pd.Series([*"abcdefgh"] * 3 + ["rare", ""]), 26)
    assert [key.text for key in coloring.legend] == [*"abcdefgh", "Other or none"]
    assert len(set(coloring.codes[:8])) == 8 and coloring.codes[-2:].tolist() == [0, 0]


def test_a_comparison_leads_with_the_deviation_and_names_categories():
    observed, ones = np.array([np.nan, 1.0, 1e12]), np.ones(3)
    values = Comparison(("gap", "coat", "wild"), observed, ones, ones, ones, ones * 2, np.array([0, 0.1, 9]))
    figure = build_comparison_figure(values, {"coat": ("black", "white")})
    assert [text for _, text in figure.y.ticks] == ["wild", "coat", "gap"]
    assert next(layer for layer in figure.layers if isinstance(layer, Labels)).texts == ("1e+12", "white", "missing")
    assert figure.box.right < 6


@pytest.mark.parametrize(
    "names",
    [
        [f"2024-03-01 liver extract {mouse} positive mode run 1.mzML" for mouse in ("K12", "K13", "W7")],
        [f"anunbrokenbeginning{index}andanunbrokenending" for index in (101, 102, 230)],
        ["one", "another name altogether", "another name, not quite"],
    ],
)
def test_abbreviated_names_stay_unique(names):
    short = abbreviate_all_names(pd.Index(names), 12)
    assert len(set(short)) == len(names) and max(map(len, short)) <= 12


def test_a_line_is_as_thick_in_an_export_of_any_resolution(qtbot):
    figure = Figure(
        "", Box(0, 1, 0, 1), (Lines(np.array([0, 1.0]), np.full(2, 0.5), "#000000", 2),), HIDDEN_AXIS, HIDDEN_AXIS
    )
    for scale in (1, 4):
        pixels = np.asarray(Image.open(io.BytesIO(render_png(figure, 200, 100, scale))))
        assert (1 - pixels[:, 100 * scale, 0] / 255).sum() == pytest.approx(2 * scale, rel=0.1)


def test_overlapping_ticks_are_dropped_except_priority_ticks(qtbot):
    axis = Axis(ticks=tuple((index, f"n{index}") for index in range(2000)), priority_ticks=(777,))
    drawing = render_svg(Figure("", Box(0, 1, 0, 2000), x=HIDDEN_AXIS, y=axis), 400, 300)
    names = [token for token in "".join(ElementTree.fromstring(drawing).itertext()).split() if token.startswith("n")]
    assert "n777" in names and 12 < len(names) <= 25

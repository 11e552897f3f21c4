import numpy as np
import pandas as pd
import pytest

from oddsift.errors import OddsiftError
from oddsift.readers import read
from reader_samples import create_ellipse, format_csv_lines, format_import_log, read_lines, write_text_file

OUTLINES = [create_ellipse(40 + number, stretch=2 + number) for number in range(4)]


def assert_is_shapes(dataset, expected):
    assert dataset.kind == "shapes"
    for actual, points in zip(dataset.content.points, expected, strict=True):
        np.testing.assert_allclose(actual, points)


def test_a_long_table_of_outlines(tmp_path):
    parts = [
        pd.DataFrame(points, columns=["x", "y"]).assign(leaf=f"L{n}", tree=f"T{n // 2}")
        for n, points in enumerate(OUTLINES)
    ]
    dataset = read_lines(tmp_path, format_csv_lines(pd.concat(parts)))
    assert_is_shapes(dataset, OUTLINES)
    assert (list(dataset.ids), list(dataset.columns["tree"])) == (["L0", "L1", "L2", "L3"], ["T0", "T0", "T1", "T1"])
    assert dataset.content.closed and not dataset.content.landmarks
    assert not read_lines(tmp_path, format_csv_lines(pd.concat(parts)), closed=False).content.closed


def test_tracks_in_three_dimensions_are_put_in_order_of_time(tmp_path):
    tracks = [np.column_stack([create_ellipse(turns=0.7, stretch=n), np.arange(40)]) for n in (1, 2, 3)]
    parts = [
        pd.DataFrame(t, columns=["X", "Y", "Z"]).assign(Track=n, Frame=range(40))[::-1] for n, t in enumerate(tracks)
    ]
    dataset = read_lines(tmp_path, format_csv_lines(pd.concat(parts)))
    assert_is_shapes(dataset, tracks)
    assert not dataset.content.closed


def test_a_directory_of_headerless_coordinates_with_a_filter(tmp_path):
    for number, points in enumerate(OUTLINES):
        rows = [f"{x};{y};0;{index};{test}" for test in (0, 1) for index, (x, y) in enumerate(points * (1 + test))]
        write_text_file(tmp_path / f"{number}.txt", rows)
    assert "“Column 5=0”" in format_import_log(read(tmp_path), warnings_only=True)
    assert_is_shapes(read(tmp_path, {"where": "5=1"}), [2 * points for points in OUTLINES])
    assert_is_shapes(read(tmp_path, {"where": "5=0", "coordinates": ["2", "1"]}), [p[:, ::-1] for p in OUTLINES])


def test_a_shape_without_extent_is_listed(tmp_path):
    dataset = read(np.stack([create_ellipse(), np.ones((40, 2)), create_ellipse(stretch=3)]))
    assert list(dataset.ids) == ["1", "3"]
    assert "2: it does not have three or more points" in format_import_log(dataset)


def test_tps_landmarks_are_scaled(tmp_path):
    specimen = ["LM=3", "0 0", "4,5 0", "0 2", "IMAGE=a.jpg", "SCALE=0.5"]
    dataset = read(write_text_file(tmp_path / "t.TPS", [*specimen, "ID=007", *specimen, "ID=008"], end="\r\n"))
    assert_is_shapes(dataset, [[[0, 0], [2.25, 0], [0, 1]]] * 2)
    assert dataset.content.landmarks and list(dataset.ids) == ["007", "008"]
    with pytest.raises(OddsiftError, match="Line 7 announces 3 points, but 2 follow"):
        read(write_text_file(tmp_path / "t.tps", [*specimen, *specimen[:3]]))


DISTANCES = np.abs(np.subtract.outer(*[np.array([0.0, 1.5, 4, 9, 11])] * 2))
MATRIX = pd.DataFrame(DISTANCES, list("abcde"), list("abcde"))


@pytest.mark.parametrize(
    "text",
    [
        MATRIX.to_csv(),
        MATRIX.to_csv(index=False),
        MATRIX.to_csv(header=False),
        MATRIX.to_csv(index_label=False, sep="\t"),
        MATRIX[list("edcba")].to_csv(),
        MATRIX.where(np.tri(5) > 0).to_csv(),
    ],
)
def test_a_distance_matrix(tmp_path, text):
    dataset = read_lines(tmp_path, text)
    np.testing.assert_array_equal(dataset.content.matrix, DISTANCES)
    assert list(dataset.ids) == list("abcde")


@pytest.mark.parametrize("style", [{"header": False, "index": False}, {}])
def test_a_distance_matrix_without_names(tmp_path, style):
    np.testing.assert_array_equal(
        read_lines(tmp_path, pd.DataFrame(DISTANCES).to_csv(**style)).content.matrix, DISTANCES
    )


@pytest.mark.parametrize(("value", "cause"), [(7, "not symmetric"), (-1, "negative"), (np.nan, "no number")])
def test_a_faulty_distance_matrix_is_refused_by_cell(tmp_path, value, cause):
    matrix = MATRIX.copy()
    matrix.loc["b", "d"] = value
    with pytest.raises(OddsiftError, match=f"data.csv.*row “b”, column “d”.*{cause}"):
        read_lines(tmp_path, matrix.to_csv())

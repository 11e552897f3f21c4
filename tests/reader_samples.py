"""Small inputs for the reader tests, and helpers that write and compare them."""

import numpy as np
import pandas as pd

from oddsift.readers import read

NAMES = ["Calcium", "Protein (µg/ml)", "Na", "Urea"]


def create_serum_table(rows=30, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal([2.4, 5000, 140, 7], [0.1, 900, 2, 0.8], (rows, 4)).round(2), columns=NAMES)
    table.insert(0, "Sample", [f"S{number:03d}" for number in range(1, rows + 1)])
    return table


def create_spectra(count=12, points=60, seed=0):
    """Return an axis (points,) and smooth curves (count, points)."""
    rng = np.random.default_rng(seed)
    axis = 400 + 2.5 * np.arange(points)
    centres = rng.normal(axis.mean(), 4, (count, 1))
    values = rng.normal(1, 0.1, (count, 1)) * np.exp(-(((axis - centres) / (0.4 * points)) ** 2))
    return axis, (values + rng.normal(0, 0.004, values.shape)).round(4)


def create_ellipse(points=40, turns=1.0, stretch=2.0):
    angles = np.linspace(0.3, 0.3 + 2 * np.pi * turns, points, endpoint=False)
    return np.column_stack([stretch * np.cos(angles), np.sin(angles)]).round(4)


def format_csv_lines(table, **style):
    return table.to_csv(index=False, lineterminator="\n", **style).splitlines()


def write_text_file(path, lines, encoding="utf-8", end="\n"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes((lines if isinstance(lines, str) else end.join([*lines, ""])).encode(encoding))
    return path


def read_lines(directory, lines, **options):
    return read(write_text_file(directory / "data.csv", lines), options)


def format_import_log(dataset, warnings_only=False):
    notes = [note.text for note in dataset.receipt.notes if note.warning or not warnings_only]
    skipped = [] if warnings_only else [f"{entry.name}: {entry.why}" for entry in dataset.receipt.skipped]
    return "\n".join(notes + skipped)


def assert_is_table(dataset, table):
    """`table` has its ids first, then its measurements."""
    assert dataset.kind == "table"
    assert list(dataset.ids) == list(map(str, table.iloc[:, 0]))
    assert dataset.content.names == tuple(table.columns[1:])
    np.testing.assert_allclose(dataset.content.values, table.iloc[:, 1:].to_numpy(float))


def assert_is_curves(dataset, axis, values):
    assert dataset.kind == "curves"
    np.testing.assert_allclose(dataset.content.axis, axis)
    np.testing.assert_allclose(dataset.content.values, values if values.ndim == 3 else values[:, None])


def assert_is_graph(actual, graph):
    key = tuple if graph.is_directed() else frozenset
    edges = {
        key(actual.nodes[index] for index in edge): weight
        for edge, weight in zip(actual.edges, actual.weights, strict=True)
    }
    assert edges == {key(map(str, edge)): weight for *edge, weight in graph.edges(data="weight", default=1)}
    assert (len(actual.edges), actual.directed) == (len(graph.edges), graph.is_directed())
    assert sorted(actual.nodes) == sorted(map(str, graph))

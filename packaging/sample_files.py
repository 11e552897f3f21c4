"""Small files of each kind of data, for the bundle's smoke test and the tests. Item OUTLIER_INDEX is the outlier."""

from collections.abc import Callable
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
from PIL import Image

ITEM_COUNT = 30
OUTLIER_INDEX = 7
NAMES = [f"S{number:02}" for number in range(1, ITEM_COUNT + 1)]


def write_sample(name: str, directory: Path) -> Path:
    """Write the sample `name` in `directory`, and return the path to open."""
    file, write = SAMPLES[name]
    write(directory / file, np.random.default_rng(0))
    return directory / file


def write_treatments(path: Path) -> str:
    """Write one column per treatment. Return the id of the outlier cell, whose value is typical of another column."""
    values = np.random.default_rng(0).normal([10, 20, 30], 0.5, (8, 3))
    values[0, 0] = 20
    pd.DataFrame(values.round(2), columns=["Control", "Low dose", "High dose"]).to_csv(path, index=False)
    return "Control, row 2"


def _write_table(path: Path, rng: np.random.Generator) -> None:
    values = (
        rng.normal(size=(ITEM_COUNT, 1)) * [2, 0.1, 0.5]
        + rng.normal(size=(ITEM_COUNT, 3)) * [0.3, 0.02, 0.1]
        + [25, 2.4, -4]
    )
    values[OUTLIER_INDEX, 1] += 2
    frame = pd.DataFrame(values.round(3), columns=["Weight (g)", "Calcium (µM)", "Δ temperature (°C)"])
    frame.insert(0, "Sample", NAMES)
    frame.assign(Sex=["female", "male"] * (ITEM_COUNT // 2)).to_csv(path, index=False)


def _write_curves(path: Path, rng: np.random.Generator) -> None:
    axis = np.arange(400, 700, 5)
    values = rng.normal(1, 0.05, (ITEM_COUNT, 1)) * np.exp(-(((axis - 520) / 50) ** 2)) + rng.normal(
        0, 0.01, (ITEM_COUNT, 60)
    )
    values[OUTLIER_INDEX] += 0.5 * np.exp(-(((axis - 640) / 12) ** 2))
    pd.DataFrame(values.round(4), pd.Index(NAMES, name="Sample"), axis).to_csv(path)


def _write_shapes(directory: Path, rng: np.random.Generator) -> None:
    directory.mkdir()
    angle = np.linspace(1, 12, 50)
    for item, name in enumerate(NAMES):
        radius = angle * (
            1 + (0.3 if item == OUTLIER_INDEX else 0.02) * np.sin(rng.uniform(2.5, 3) * angle + rng.uniform(0, 6))
        )
        points = pd.DataFrame({"x": radius * np.cos(angle), "y": radius * np.sin(angle)})
        points.round(3).to_csv(directory / f"{name}.csv", index=False)


def _write_images(directory: Path, rng: np.random.Generator) -> None:
    directory.mkdir()
    rows, columns = np.mgrid[-16:16, -16:16]
    for item, name in enumerate(NAMES):
        pixels = 40 + 150 * np.exp(-(rows**2 + columns**2) / rng.normal(90, 5)) + rng.normal(0, 2, rows.shape)
        if item == OUTLIER_INDEX:
            pixels[3:11, 20:29] = 250
        image = Image.fromarray(pixels.astype(np.uint8))
        image.save(directory / (name + (".tif" if item % 2 else ".png")), compression="tiff_lzw")


def _write_graphs(directory: Path, rng: np.random.Generator) -> None:
    directory.mkdir()
    for item, name in enumerate(NAMES):
        size, seed = int(rng.integers(12, 16)), int(rng.integers(1000))
        graph = (
            nx.star_graph(size) if item == OUTLIER_INDEX else nx.connected_watts_strogatz_graph(size, 4, 0.1, seed=seed)
        )
        nx.write_graphml(graph, directory / f"{name}.graphml")


def _write_nodes(path: Path, _rng: np.random.Generator) -> None:
    graph = nx.connected_watts_strogatz_graph(ITEM_COUNT, 4, 0.1, seed=0)
    graph.add_edges_from((OUTLIER_INDEX, other) for other in range(ITEM_COUNT) if other != OUTLIER_INDEX)
    nx.write_graphml(nx.relabel_nodes(graph, dict(enumerate(NAMES))), path)


def _write_distances(path: Path, rng: np.random.Generator) -> None:
    points = rng.normal(size=(ITEM_COUNT, 3))
    points[OUTLIER_INDEX] += 12
    pd.DataFrame(np.linalg.norm(points[:, None] - points, axis=2).round(4), NAMES, NAMES).to_csv(path)


SAMPLES: dict[str, tuple[str, Callable[[Path, np.random.Generator], None]]] = {
    "table": ("table.csv", _write_table),
    "curves": ("curves.csv", _write_curves),
    "shapes": ("shapes", _write_shapes),
    "images": ("images", _write_images),
    "graphs": ("graphs", _write_graphs),
    "nodes": ("nodes.graphml", _write_nodes),
    "distances": ("distances.csv", _write_distances),
}

"""Small files of each kind, in which the item at `OUTLIER_INDEX` is a clear outlier."""

import networkx as nx
import numpy as np
import pandas as pd
from PIL import Image

OUTLIER_INDEX = 7


def table(directory, rows=80, name="mice.csv", ids=None):
    rng = np.random.default_rng(0)
    size, male = rng.normal(size=rows), np.arange(rows) % 2
    frame = pd.DataFrame({"id": ids or [f"M{item}" for item in range(rows)], "sex": np.where(male, "male", "female")})
    for column, mean in (("Weight", 25), ("Length", 90), ("Calcium µM", 40), ("Glucose", 60)):
        frame[column] = (mean + 2 * size + male + rng.normal(scale=0.5, size=rows)).round(3)
    frame.loc[OUTLIER_INDEX, "Calcium µM"] = 75
    frame.to_csv(directory / name, index=False)
    return directory / name


def curves(directory, count=40):
    rng, axis = np.random.default_rng(0), np.arange(400, 700, 5)
    values = np.sin(axis / 40) * rng.normal(1, 0.05, (count, 1)) + rng.normal(0, 0.01, (count, len(axis)))
    values[OUTLIER_INDEX] += 1.5 * np.exp(-(((axis - 550) / 15) ** 2))
    pd.DataFrame(values, [f"S{item}" for item in range(count)], axis).to_csv(
        directory / "spectra.csv", index_label="id"
    )
    return directory / "spectra.csv"


def shapes(directory, count=16):
    rng, angle = np.random.default_rng(0), np.linspace(0, 2 * np.pi, 40, endpoint=False)
    (directory / "outlines").mkdir()
    for item in range(count):
        radius = 1 + (0.4 if item == OUTLIER_INDEX else rng.normal(0.02, 0.005)) * np.cos(5 * angle)
        points = pd.DataFrame({"x": 1.4 * radius * np.cos(angle), "y": radius * np.sin(angle)})
        points.to_csv(directory / "outlines" / f"{item:02}.csv", index=False)
    return directory / "outlines"


def images(directory, count=24):
    rng = np.random.default_rng(0)
    (directory / "images").mkdir()
    for item in range(count):
        pixels = rng.normal(100, 5, (48, 48))
        pixels[10:30, 10:30] += 140 * (item == OUTLIER_INDEX)
        Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(directory / "images" / f"{item:02}.png")
    return directory / "images"


def graphs(directory, count=24):
    (directory / "graphs").mkdir()
    for item in range(count):
        graph = nx.connected_watts_strogatz_graph(14 + item % 3, 12 if item == OUTLIER_INDEX else 4, 0.3, seed=item)
        nx.write_graphml(graph, directory / "graphs" / f"{item:02}.graphml")
    return directory / "graphs"


def nodes(directory):
    graph = nx.watts_strogatz_graph(50, 4, 0.1, seed=0)
    graph.add_edges_from((OUTLIER_INDEX, other) for other in range(10, 50))
    nx.write_graphml(graph, directory / "network.graphml")
    return directory / "network.graphml"


def distances(directory, count=30):
    points, names = np.random.default_rng(0).normal(size=(count, 3)), [f"P{item}" for item in range(count)]
    points[OUTLIER_INDEX] += 12
    pd.DataFrame(np.linalg.norm(points[:, None] - points, axis=2), names, names).to_csv(directory / "distances.csv")
    return directory / "distances.csv"

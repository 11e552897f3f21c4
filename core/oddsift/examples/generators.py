"""The examples of each kind of data."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from numpy.random import Generator

from oddsift.data import (
    Curves,
    Dataset,
    Distances,
    Graph,
    Graphs,
    ImageFile,
    Images,
    Role,
    Shapes,
    Source,
    Table,
)
from oddsift.examples import experiments
from oddsift.examples.made import NO_ANOMALY, GeneratorOutput, build_anomaly_labels


def generate_dataset(generator: str, title: str, seed: int) -> Dataset:
    content, ids, annotations = GENERATORS[generator](np.random.default_rng(seed))
    columns = pd.DataFrame(annotations)
    roles: dict[str, Role] = dict.fromkeys(columns, "annotation")
    if isinstance(content, Table):
        columns = pd.concat([columns, pd.DataFrame(content.values, columns=list(content.names))], axis=1)
        roles |= dict.fromkeys(content.names, "measurement")
    if isinstance(ids, str):
        ids = [f"{ids} {number:03d}" for number in range(1, len(columns) + 1)]
    return Dataset(content, pd.Index(ids), columns, roles, Source(title))


def generate_blood_panel(rng: Generator) -> GeneratorOutput:
    names = (
        "Weight (g)",
        "Sodium (mmol/l)",
        "Chloride (mmol/l)",
        "Calcium (mmol/l)",
        "Total protein (g/l)",
        "Albumin (g/l)",
        "Glucose (mmol/l)",
        "ALT (U/l)",
    )
    male_mask = np.arange(240) % 2 == 1
    size, salt, protein = rng.normal(size=(3, 240))
    size += 2.5 * (male_mask - 0.5)
    size[120] = 9
    z_scores = np.column_stack([size, salt, salt, 0.8 * protein, protein, protein, 0.6 * size, 0 * size])
    z_scores += rng.normal(size=z_scores.shape) * [0.3, 0.15, 0.15, 0.5, 0.25, 0.25, 0.6, 1]
    z_scores[77, 1:3] = 2.0, -2.0
    values = [27, 147, 110, 2.4, 50, 28, 12, 0] + z_scores * [2, 2.5, 2, 0.07, 2.5, 1.4, 1.6, 0.4]
    values[:, 7] = 30 * np.exp(values[:, 7])
    values[41, 3] = 3.41
    values[[5, 150, 201], [6, 7, 6]] = np.nan
    values = np.column_stack(
        [column.round(2 if "Calcium" in name else 1) for name, column in zip(names, values.T, strict=True)]
    )
    anomaly_labels = build_anomaly_labels(240, {41: "typing slip", 77: "mixed-up tubes", 120: "very large"})
    return (
        Table(names, values),
        "Mouse",
        {"Sex": np.where(male_mask, "male", "female").tolist(), "Planted": anomaly_labels},
    )


def generate_standard_curve(rng: Generator) -> GeneratorOutput:
    """Wells on a saturating response; the outliers are within range in every column."""
    dose = rng.uniform(0, 10, 300)
    signal = 2 / (1 + np.exp(1.5 * (5 - dose))) + rng.normal(0, 0.02, 300)
    dose[-3:], signal[-3:] = (1.5, 8.5, 7.5), (1.3, 0.9, 0.1)
    table = Table(("Dose (µM)", "Signal (OD)"), np.column_stack([dose, signal]).round(3))
    return table, "Well", {"Planted": [NO_ANOMALY] * 297 + ["off the curve"] * 3}


def generate_curves_by_shape(rng: Generator) -> GeneratorOutput:
    """The geometric paper's simulated set A."""
    t = np.linspace(0, 1, 500)
    arcs = rng.normal(15, 4, (100, 1)) + 0.01 * t + np.sin(np.pi * t**2)
    waves = rng.normal(5, 3, (5, 1)) + 0.05 * t + np.cos(20 * np.pi * t)
    noise = rng.normal(25, 3, (5, 1)) - 0.05 * t + rng.normal(0, 4, (5, 500))
    curves = Curves(t.round(4), np.vstack([arcs, waves, noise])[:, None], axis_label="t")
    return curves, "Curve", {"Planted": [NO_ANOMALY] * 100 + ["wave"] * 5 + ["noise"] * 5}


def generate_curves_by_shift(rng: Generator) -> GeneratorOutput:
    """The geometric paper's simulated set B."""
    from scipy.special import beta

    t = np.linspace(0.01, 0.99, 50)
    a, b = rng.uniform(0.1, 2, (2, 110, 1))
    densities = t ** (a - 1) * (1 - t) ** (b - 1) / beta(a, b)
    densities[100:] += rng.uniform(-5, 5, (10, 1))
    return (
        Curves(t.round(4), densities[:, None], axis_label="t"),
        "Curve",
        {"Planted": [NO_ANOMALY] * 100 + ["shift"] * 10},
    )


def generate_spirals(rng: Generator) -> GeneratorOutput:
    drawings, anomaly_labels = [], build_anomaly_labels(24, {6: "tremor", 17: "tremor"})
    for anomaly in anomaly_labels:
        angle = np.linspace(1, 6 * np.pi + rng.normal(0, 0.1), int(rng.integers(300, 500)))
        radius = angle + 0.25 * np.sin(rng.uniform(0.8, 2.5) * angle + rng.uniform(0, 6))
        radius += (anomaly != NO_ANOMALY) * 0.6 * np.sin(rng.uniform(11, 14) * angle)
        rotated_angle = angle + rng.uniform(0, 2 * np.pi)
        drawings.append(
            rng.uniform(0.7, 1.4) * radius[:, None] * np.column_stack([np.cos(rotated_angle), np.sin(rotated_angle)])
        )
    return Shapes(tuple(drawings)), "Drawing", {"Planted": anomaly_labels}


def generate_cell_images(rng: Generator) -> GeneratorOutput:
    y, x = np.mgrid[:128, :128]
    frames, anomaly_labels = [], build_anomaly_labels(48, {9: "blurred", 22: "scratched", 37: "empty"})
    for anomaly in anomaly_labels:
        intensity, blur_width = np.zeros((128, 128)), 4.0 if anomaly == "blurred" else 0.7
        for _ in range(0 if anomaly == "empty" else rng.integers(12, 18)):
            distance = np.hypot(x - rng.uniform(8, 120), (y - rng.uniform(8, 120)) * rng.uniform(0.8, 1.25))
            intensity = np.maximum(
                intensity, rng.uniform(0.6, 0.8) / (1 + np.exp((distance - rng.uniform(5, 7)) / blur_width))
            )
        intensity[(anomaly == "scratched") & (np.abs(y - 0.4 * x - 12) < 1.2) & (x > 50)] = 1
        frames.append(rng.poisson(200 + 3400 * intensity).astype(np.uint16)[..., None])
    return Images((ImageFile(""),) * 48, tuple(frames), 0.0, 4095.0), "Frame", {"Planted": anomaly_labels}


def generate_random_graphs(rng: Generator) -> GeneratorOutput:
    """The geometric paper's Erdős–Rényi graphs."""
    pairs, nodes, graphs = np.column_stack(np.triu_indices(20, 1)), tuple(map(str, range(1, 21))), []
    for edge_probability in [0.1] * 100 + [0.4] * 10:
        edges = pairs[rng.random(len(pairs)) < edge_probability]
        graphs.append(Graph(nodes, edges, np.ones(len(edges))))
    return Graphs(tuple(graphs)), "Graph", {"Planted": [NO_ANOMALY] * 100 + ["dense"] * 10}


def generate_strain_distances(rng: Generator) -> GeneratorOutput:
    """Hamming distances between 50 isolates over 2,000 sites."""
    anomaly_labels = build_anomaly_labels(50, dict.fromkeys((4, 23, 38), "unrelated"))
    mutation_rates = np.where(np.array(anomaly_labels) == NO_ANOMALY, rng.uniform(0.01, 0.02, 50), 0.09)
    mutated = (rng.random((50, 2000)) < mutation_rates[:, None]) | (np.arange(2000) < 40 * (np.arange(50)[:, None] % 3))
    return Distances((mutated[:, None] != mutated).sum(axis=2).astype(float)), "Isolate", {"Planted": anomaly_labels}


GENERATORS: dict[str, Callable[[Generator], GeneratorOutput]] = {
    generate.__name__.removeprefix("generate_"): generate
    for generate in (
        generate_blood_panel,
        experiments.generate_treatments,
        experiments.generate_elisa_plate,
        experiments.generate_qpcr_plate,
        experiments.generate_gene_counts,
        generate_standard_curve,
        experiments.generate_control_runs,
        generate_curves_by_shape,
        generate_curves_by_shift,
        generate_spirals,
        generate_cell_images,
        generate_random_graphs,
        generate_strain_distances,
    )
}

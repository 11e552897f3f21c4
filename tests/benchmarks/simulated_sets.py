"""Generators of clean data, and of data with injected faults."""

import numpy as np
from labelled_sets import make_curves, make_dataset, make_graphs, make_table
from scipy.ndimage import gaussian_filter

from oddsift.data import Graph, ImageFile, Images, Shapes


def generate_clusters(rng, count, cluster_count, columns):
    return 5 * rng.normal(size=(cluster_count, columns))[np.arange(count) % cluster_count] + rng.normal(
        size=(count, columns)
    )


def generate_factor_data(rng, count, factor_count, columns, noise):
    return rng.normal(size=(count, factor_count)) @ rng.normal(size=(factor_count, columns)) + noise * rng.normal(
        size=(count, columns)
    )


def generate_spectra(rng, count):
    axis = np.linspace(0, 1, 200)
    peaks = np.exp(-(((axis - np.array([[0.2], [0.5], [0.7]])) / 0.04) ** 2))
    return rng.normal(1, 0.1, (count, 3)) @ peaks + rng.normal(0, 0.02, (count, 1)) + rng.normal(0, 0.01, (count, 200))


def generate_chromatograms(rng, count, height_factors=1, impurity=0):
    """Four peaks, scaled by a random sample amount. The first run has `height_factors` and a fifth peak `impurity`."""
    axis, times = np.linspace(0, 1, 400), np.array([0.2, 0.4, 0.55, 0.8, 0.68]) + rng.normal(0, 0.001, (count, 1))
    heights = [1, 0.5, 0.25, 0.6, 0] * rng.lognormal(0, 0.03, (count, 5)) * rng.lognormal(0, 0.25, (count, 1))
    heights[0] = heights[0] * height_factors + [0, 0, 0, 0, impurity]
    peaks = heights[..., None] * np.exp(-(((axis - times[..., None]) / 0.012) ** 2))
    return make_curves(peaks.sum(axis=1) + rng.normal(0, 0.002, (count, 400)))


def generate_growth_curves(rng, count):
    hours = np.linspace(0, 24, 60)
    lag, rate, plateau = rng.normal([[[10]], [[0.6]], [[1]]], [[[1]], [[0.06]], [[0.08]]], (3, count, 1))
    return plateau / (1 + np.exp(rate * (lag - hours))) + rng.normal(0, 0.01, (count, 60))


def generate_random_graph(rng, nodes, edge_probability):
    pairs = np.column_stack(np.triu_indices(nodes, 1))
    edges = pairs[rng.random(len(pairs)) < edge_probability]
    return Graph(tuple(map(str, range(nodes))), edges, np.ones(len(edges)))


def generate_blob_images(rng, count, distort=lambda intensity: intensity):
    y, x = np.mgrid[:64, :64]
    centres = rng.uniform(5, 59, (count, 8, 2, 1, 1))
    intensity = np.exp(-((x - centres[:, :, 0]) ** 2 + (y - centres[:, :, 1]) ** 2) / 20).max(axis=1)
    intensity[0] = distort(intensity[0])
    frames = rng.poisson(200 + 3000 * intensity).astype(np.uint16)[..., None]
    return make_dataset(Images((ImageFile(""),) * count, tuple(frames), 0.0, 4095.0), count)


def generate_outlines(rng, count, dent=0.0):
    angle = np.linspace(0, 2 * np.pi, 80, endpoint=False)
    waves = np.array([wave(turns * angle) for turns in (2, 3, 4) for wave in (np.sin, np.cos)])
    radii = 1 + 0.2 * np.cos(3 * angle) + 0.1 * np.sin(2 * angle) + rng.normal(0, 0.02, (count, 6)) @ waves
    radii[0] -= dent * np.exp(-(((angle - 2) / 0.2) ** 2))
    return make_dataset(
        Shapes(tuple(radii[..., None] * np.column_stack([np.cos(angle), np.sin(angle)])), closed=True), count
    )


def generate_decay(rng, count, fault=0):
    """Time and signal, with the fault in the first row, at any time but the first and the last."""
    times = np.roll(np.arange(count) * 5.0, -rng.integers(1, count - 1))
    signal = 100 * np.exp(-times / (2 * count)) + rng.normal(size=count) + fault * (np.arange(count) == 0)
    return make_table(np.column_stack([times, signal.round(2)]))


CLEAN = {
    "one normal column": lambda rng, n: make_table(rng.normal(size=(n, 1))),
    "30 normal columns": lambda rng, n: make_table(rng.normal(size=(n, 30))),
    "correlated": lambda rng, n: make_table(generate_factor_data(rng, n, 3, 12, 0.3)),
    "log-normal": lambda rng, n: make_table(rng.lognormal(0, 0.8, (n, 6))),
    "heavy tails (t, 5 df)": lambda rng, n: make_table(rng.standard_t(5, (n, 6))),
    "counts": lambda rng, n: make_table(rng.poisson([1, 4, 20, 100], (n, 4))),
    "many zeros": lambda rng, n: make_table(rng.lognormal(0, 0.7, (n, 5)) * (rng.random((n, 5)) < 0.4)),
    "one time course": generate_decay,
    "two clusters": lambda rng, n: make_table(generate_clusters(rng, n, 2, 5)),
    "six clusters": lambda rng, n: make_table(generate_clusters(rng, n, 6, 8)),
    "500 columns": lambda rng, n: make_table(generate_factor_data(rng, n, 4, 500, 1)),
    "spectra": lambda rng, n: make_curves(generate_spectra(rng, n)),
    "chromatograms": generate_chromatograms,
    "growth curves": lambda rng, n: make_curves(generate_growth_curves(rng, n)),
    "graphs on shared nodes": lambda rng, n: make_graphs([generate_random_graph(rng, 20, 0.15) for _ in range(n)]),
    "graphs of many sizes": lambda rng, n: make_graphs(
        [generate_random_graph(rng, rng.integers(15, 30), 0.15) for _ in range(n)]
    ),
    "images": generate_blob_images,
    "outlines": generate_outlines,
}


def make_extreme_value_generator(size, columns=10):
    def generate(rng, count):
        values = rng.normal(size=(count, columns))
        values[0, 0] = size
        return make_table(values), 1

    return generate


def inject_broken_relation(rng, count):
    values = rng.normal(size=(count, 6))
    values[:, 1] = values[:, 0] + 0.2 * values[:, 1]
    values[0, :2] = 1.5, -1.5
    return make_table(values), 1


def inject_tight_group(rng, count):
    values, outlier_count = rng.normal(size=(count, 6)), round(0.15 * count)
    values[:outlier_count] = 5 + 0.3 * values[:outlier_count]
    return make_table(values), outlier_count


def make_extra_peak_generator(width, height):
    def generate(rng, count):
        values = generate_spectra(rng, count)
        values[0] += height * np.exp(-(((np.arange(200) - 175) / width) ** 2))
        return make_curves(values), 1

    return generate


def inject_parabola_outlier(rng, count):
    x = rng.uniform(-1, 1, count)
    values = np.column_stack([x, x**2]) + rng.normal(0, 0.02, (count, 2))
    values[0] = 0, 0.5
    return make_table(values), 1


def inject_late_growth(rng, count):
    values = generate_growth_curves(rng, count)
    values[0] = np.r_[np.zeros(18), values[0, :-18]] + rng.normal(0, 0.01, 60) * (np.arange(60) < 18)
    return make_curves(values), 1


def inject_dense_graph(rng, count):
    return make_graphs([generate_random_graph(rng, 20, 0.15 if item else 0.35) for item in range(count)]), 1


# Each generator returns a data set and its outlier count. The outliers are the first items.
PLANTED = {
    "the only value 6 SD out": make_extreme_value_generator(6, 1),
    "one of 10 values 6 SD out": make_extreme_value_generator(6),
    "one of 10 values 12 SD out": make_extreme_value_generator(12),
    "two values in range, their relation broken": inject_broken_relation,
    "a point inside a parabola": inject_parabola_outlier,
    "a point 12 SD off a time course": lambda rng, n: (generate_decay(rng, n, 12), 1),
    "a tight group of 15%": inject_tight_group,
    "an extra peak, 30% of the others' height": make_extra_peak_generator(8, 0.3),
    "a one-point spike of 20 noise SD": make_extra_peak_generator(0.2, 0.2),
    "an impurity, 5% of the tallest peak": lambda rng, n: (generate_chromatograms(rng, n, impurity=0.05), 1),
    "one of four peaks 1.6 times too high": lambda rng, n: (generate_chromatograms(rng, n, [1, 1.6, 1, 1, 1]), 1),
    "growth that starts 7 SD late": inject_late_growth,
    "a graph with 2.3 times the edges": inject_dense_graph,
    "a blurred image": lambda rng, n: (
        generate_blob_images(rng, n, lambda intensity: gaussian_filter(intensity, 4)),
        1,
    ),
    "a dent of 40% in an outline": lambda rng, n: (generate_outlines(rng, n, 0.4), 1),
}

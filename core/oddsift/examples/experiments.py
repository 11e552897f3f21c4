"""An example of each design: treatments, a standard curve on a plate, technical replicates, omics samples and runs."""

import numpy as np
from numpy.random import Generator

from oddsift.data import Profiles, Table
from oddsift.data.wells import format_well_name
from oddsift.examples.made import GeneratorOutput, build_anomaly_labels


def generate_treatments(rng: Generator) -> GeneratorOutput:
    """Five treatments of eight cultures. The outlier would be an inlier under another treatment."""
    levels = {"Vehicle": 35, "Agonist": 320, "Low dose": 210, "High dose": 90, "Drug alone": 42}
    values = np.repeat(list(levels.values()), 8) * rng.lognormal(0, 0.08, 40)
    values[27] = 196.4
    return (
        Table(("TNF (pg/ml)",), values.round(1)[:, None]),
        "Culture",
        {
            "Treatment": np.repeat(list(levels), 8).tolist(),
            "Planted": build_anomaly_labels(40, {27: "too little drug"}),
        },
    )


def generate_elisa_plate(rng: Generator) -> GeneratorOutput:
    """Seven standards and a blank down the first three columns, and 24 samples, all in triplicate."""
    rows, columns = np.divmod(np.arange(96), 12)
    triplicate_indices = columns // 3 * 8 + rows
    standards = np.append(2000 / 2.5 ** np.arange(7), 0).round(1)
    amounts = np.append(standards, rng.lognormal(5, 0.9, 24))[triplicate_indices]
    density = (0.06 + 2.9 * amounts**1.1 / (amounts**1.1 + 420**1.1)) * rng.lognormal(0, 0.03, 96)
    density[[25, 67]] *= 0.62, 1.5
    names = [
        *(f"Standard {number}" for number in range(1, 8)),
        "Blank",
        *(f"Serum {number}" for number in range(1, 25)),
    ]
    return (
        Table(("OD 450",), density.round(3)[:, None]),
        [format_well_name(row, column) for row, column in zip(rows, columns, strict=True)],
        {
            "Sample": [names[index] for index in triplicate_indices],
            "Concentration (pg/ml)": np.where(triplicate_indices < 8, amounts, np.nan).tolist(),
            "Planted": build_anomaly_labels(96, {25: "short volume", 67: "poor wash"}),
        },
    )


def generate_qpcr_plate(rng: Generator) -> GeneratorOutput:
    """One sample per plate row, with four targets in triplicate along the row."""
    rows, columns = np.divmod(np.arange(96), 12)
    targets = {"Gapdh": 17.5, "Hprt": 23, "Il1b": 26, "Nos2": 28.5}
    levels = list(targets.values()) + rng.normal(0, 0.5, (8, 1)) + rng.normal(size=(8, 4)) * [0.2, 0.2, 1.3, 1.3]
    cycles = levels[rows, columns // 3] + rng.normal(0, 0.09, 96)
    cycles[[40, 82]] += 1.4, np.nan
    return (
        Table(("Cq",), cycles.round(2)[:, None]),
        [format_well_name(row, column) for row, column in zip(rows, columns, strict=True)],
        {
            "Sample": [f"Liver {row + 1}" for row in rows],
            "Target": [list(targets)[column // 3] for column in columns],
            "Planted": build_anomaly_labels(96, {40: "too little template", 82: "empty well"}),
        },
    )


def generate_gene_counts(rng: Generator) -> GeneratorOutput:
    gene_count, is_treated = 2000, np.arange(18) >= 9
    means = np.tile(rng.lognormal(4.5, 1.5, gene_count), (18, 1))
    means[is_treated, :300] *= rng.lognormal(0, 0.9, 300)
    means[4] *= rng.lognormal(0, 0.55, gene_count)
    means[13] /= 40
    counts = rng.poisson(means * rng.lognormal(0, 0.2, (18, 1)) * rng.gamma(35, 1 / 35, means.shape))
    return (
        Profiles(tuple(f"Gene {number}" for number in range(1, gene_count + 1)), counts.astype(float)),
        "Library",
        {
            "Condition": np.where(is_treated, "treated", "control").tolist(),
            "Planted": build_anomaly_labels(18, {4: "degraded", 13: "few reads"}),
        },
    )


def generate_control_runs(rng: Generator) -> GeneratorOutput:
    """A control sample on a chromatograph twice a day, whose retention time drifts upward as the column ages."""
    run_count, names = 62, ("Retention time (min)", "Peak area", "Tailing", "Pressure (bar)")
    values = rng.normal([6.42, 152_000, 1.12, 182], [0.01, 2300, 0.02, 1.5], (run_count, 4))
    values[:, 0] += np.linspace(0, 0.08, run_count)
    values[40, 1] *= 0.8
    values[17, 3] *= 10
    values = np.column_stack(
        [column.round(decimal_count) for column, decimal_count in zip(values.T, (3, 0, 2, 1), strict=True)]
    )
    times = np.datetime64("2025-03-01T08:00") + np.arange(run_count) * np.timedelta64(12, "h")
    return (
        Table(names, values),
        "Run",
        {
            "Date": [str(time).replace("T", " ") for time in times],
            "Planted": build_anomaly_labels(run_count, {17: "decimal slip", 40: "short injection"}),
        },
    )

"""Small experiments as labs lay them out, each with one wrong value at OUTLIER_INDEX."""

import numpy as np
import pandas as pd

WELLS = [f"{row}{column}" for row in "ABCDEFGH" for column in range(1, 13)]
OUTLIER_INDEX = 10


def write_csv(table, directory, name):
    table.to_csv(directory / name, index=False)
    return directory / name


def make_treatments(groups=4, size=6):
    rng = np.random.default_rng(1)
    values = np.repeat(rng.uniform(20, 200, groups), size) + rng.normal(0, 2, groups * size)
    values[OUTLIER_INDEX] += 40
    names = np.repeat([f"Drug {number}" for number in range(groups)], size)
    return pd.DataFrame({"Treatment": names, "Operator": np.resize(["Ann", "Bo"], len(names)), "IL6": values.round(1)})


def make_doses(ec50s=(30.0, 5.0)):
    rng, steps = np.random.default_rng(2), np.repeat(1000 / 3.0 ** np.arange(8), 3)
    dose = np.tile(steps, len(ec50s))
    signal = 0.1 + 3 / (1 + np.repeat(ec50s, len(steps)) / dose) + rng.normal(0, 0.02, len(dose))
    signal[OUTLIER_INDEX] += 0.8
    names = np.repeat([f"K{number}" for number in range(len(ec50s))], len(steps))
    return pd.DataFrame({"Compound": names, "Dose (nM)": dose.round(4), "Signal": signal.round(3)})


def make_counts(samples=12, genes=600):
    rng = np.random.default_rng(3)
    means = np.tile(rng.lognormal(5, 1.5, genes), (samples, 1))
    means[samples // 2 :, :150] *= rng.lognormal(0, 0.7, 150)
    means[OUTLIER_INDEX] *= rng.lognormal(0, 1, genes) / 20
    table = pd.DataFrame(rng.poisson(means * rng.gamma(50, 1 / 50, means.shape)).T)
    table.columns = [f"S{number:02}" for number in range(samples)]
    table.insert(0, "gene_id", [f"ENSG{number:011}" for number in range(genes)])
    return table


def make_decays(seed=0, rates=(0.005, 0.01, 0.02, 0.04)):
    """A series of 8 readings for each rate, without replicates."""
    minutes = np.tile(np.arange(0, 80, 10), len(rates))
    left = 100 * np.exp(-np.repeat(rates, 8) * minutes) + np.random.default_rng(seed).normal(0, 0.4, len(minutes))
    buffers = np.repeat(list("ABCDEFGHI")[: len(rates)], 8)
    return pd.DataFrame({"Buffer": buffers, "Minutes": minutes, "Left": left.round(2)})


def make_growth(subject_count=16, day_count=7):
    """Mice on two diets, weighed weekly."""
    rng, subjects = np.random.default_rng(4), np.repeat(np.arange(subject_count), day_count)
    days, is_fat = np.tile(7 * np.arange(day_count), subject_count), subjects % 2 == 1
    weights = rng.normal(20, 1.5, subject_count)[subjects] + days * np.where(is_fat, 0.3, 0.1)
    weights += rng.normal(0, 0.2, len(days))
    weights[OUTLIER_INDEX] += 4
    names = [f"M{subject + 1}" for subject in subjects]
    return pd.DataFrame(
        {"Mouse": names, "Diet": np.where(is_fat, "Fat", "Chow"), "Day": days, "Weight": weights.round(2)}
    )


def make_response_surface():
    """Three factors at three levels each, without replicates."""
    x1, x2, x3 = np.reshape(np.meshgrid(*[[-1, 0, 1]] * 3), (3, -1))
    values = 60 + 8 * x1 + 5 * x2 - 6 * x3**2 + 3 * x3 + np.random.default_rng(5).normal(0, 0.4, 27)
    values[OUTLIER_INDEX] += 6
    return pd.DataFrame({"x1": x1, "x2": x2, "x3": x3, "Yield": values.round(1)})


def make_organ_weights(count=60):
    """No design, but the liver follows the body."""
    rng = np.random.default_rng(6)
    body = rng.normal(30, 4, count)
    liver = 0.05 * body + rng.normal(0, 0.02, count)
    liver[OUTLIER_INDEX] += 0.25
    return pd.DataFrame(
        {"Animal": [f"Rat {number}" for number in range(count)], "Body": body.round(1), "Liver": liver.round(3)}
    )

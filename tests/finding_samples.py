"""Clean laboratory data, and faults to plant in it. Shared by the checks' tests and their benchmark."""

import numpy as np
import pandas as pd
from scipy import signal

import oddsift

# Each measurement's usual value and its SD.
ANALYTES = {
    "Urea": (6.2, 0.3),
    "Albumin": (41.0, 1.8),
    "Sodium": (139.0, 2.1),
    "Ferritin": (820.0, 45.0),
    "Lactate": (1.35, 0.06),
}
SHARED, MEMORY = 0.6, 0.5  # the correlation between measurements, and between an item and the next

NOISES = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "skewed": lambda rng, shape: (rng.lognormal(0, 0.5, shape) - 1) / 0.6,
    "heavy-tailed": lambda rng, shape: rng.standard_t(3, shape) / 1.3,
    "correlated": lambda rng, shape: (
        SHARED**0.5 * rng.normal(size=(shape[0], 1)) + (1 - SHARED) ** 0.5 * rng.normal(size=shape)
    ),
    "autocorrelated": lambda rng, shape: signal.lfilter(
        [(1 - MEMORY**2) ** 0.5], [1, -MEMORY], rng.normal(size=shape), axis=0
    ),
    "coarse": lambda rng, shape: np.round(rng.normal(size=shape) * 1.5) / 1.5,
}


def sd(name):
    return ANALYTES[name][1]


def sera(rng, count, noise="normal"):
    """One a day, by any of four analysts."""
    means, sds = np.array(list(ANALYTES.values())).T
    values = (means + sds * NOISES[noise](rng, (count, len(means)))).round(3)
    about = {
        "Specimen": [f"S-{number + 1:04d}" for number in range(count)],
        "Measured on": pd.date_range("2023-01-09", periods=count).strftime("%Y-%m-%d"),
        "Analyst": rng.permutation(np.resize(["Ines", "Kofi", "Mei", "Tomas"], count)),
    }
    return pd.DataFrame(about | dict(zip(ANALYTES, values.T, strict=True)))


def treated_sera(rng, count, noise="normal"):
    """Three treatments, far apart in three measurements, and listed one after another."""
    table, arms = sera(rng, count, noise), np.arange(count) * 3 // count
    for name, effects in {"Urea": (0, 8, 3), "Albumin": (0, -3, 7), "Ferritin": (0, 6, -6)}.items():
        table[name] = (table[name] + sd(name) * np.array(effects)[arms]).round(3)
    table.insert(1, "Treatment", np.array(["Vehicle", "Rapamycin", "Metformin"])[arms])
    return table.assign(**{"Measured on": rng.permutation(table["Measured on"].to_numpy())})


def plate(rng, rows, columns, noise="normal"):
    """Luminescence with an SD of 250, and each well's row and column."""
    row, column = np.divmod(np.arange(rows * columns), columns)
    values = 5000 + 250 * NOISES[noise](rng, (len(row), 1))[:, 0]
    wells = [f"{chr(65 + down)}{across + 1:02d}" for down, across in zip(row, column, strict=True)]
    return pd.DataFrame({"Well": wells, "Luminescence": values.round()}), row, column


def spectra(rng, count, second_peak=0.0):
    """Two peaks; `second_peak` is added to the height of the one at 560 nm, for all items or for each."""
    axis = np.arange(400, 640, 4)
    heights = rng.normal([1.0, 0.5], 0.02, (count, 2))
    heights[:, 1] += second_peak
    values = heights @ np.exp(-(((axis - np.array([[460], [560]])) / 18) ** 2))
    values += rng.normal(0, 0.004, values.shape)
    table = pd.DataFrame(values.round(4), columns=axis.astype(str))
    table.insert(0, "Cuvette", [f"C{number + 1:03d}" for number in range(count)])
    return table


def as_tps(shapes, folder):
    records = (
        [f"LM={len(points)}", *(f"{x:.2f} {y:.2f}" for x, y in points), f"ID=wing{at}"]
        for at, points in enumerate(shapes)
    )
    (path := folder / "wings.tps").write_text("\n".join(line for record in records for line in record))
    return path


def of_kind(result, *checks):
    return [finding for finding in result.findings if finding.check in checks]


def only(source, check, **choices):
    """The one finding that there should be."""
    findings = oddsift.scan(source, **choices).findings
    assert [finding.check for finding in findings] == [check], [finding.text for finding in findings]
    return findings[0]


def told(source, **choices):
    return [finding.text for finding in oddsift.scan(source, **choices).findings]

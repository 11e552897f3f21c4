"""False alarms and power of each finding, by simulation: python tests/benchmarks/findings.py [runs a cell]"""

import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

sys.path.insert(0, str(Path(__file__).parents[1]))

from labelled_sets import print_table

import oddsift
from finding_samples import ANALYTES, NOISES, plate, sd, sera, treated_sera

SIZES = (20, 60, 300)
PLATES = {20: (4, 6), 60: (8, 12), 300: (16, 24)}
SLIPS = ("unit", "swap", "label", "duplicate", "code", "limit", "missing")
OF_MANY = ("drift", "shift", "batch", "plate", "cluster")
LAYOUTS = {
    "dated runs": sera,
    "treatments": treated_sera,
    "plates": lambda rng, count, noise: plate(rng, *PLATES[count], noise)[0],
}


def drift(rng, count, noise):
    table = sera(rng, count, noise)
    table["Albumin"] -= np.linspace(0, 3 * sd("Albumin"), count)
    return table, "drift shift", range(count // 2, count)


def step(rng, count, noise):
    table, first = sera(rng, count, noise), int(0.6 * count)
    table.loc[first:, "Albumin"] += 2.5 * sd("Albumin")
    return table, "shift drift", range(first, count)


def batch(rng, count, noise):
    table = sera(rng, count, noise)
    table.loc[table["Analyst"] == "Mei", "Sodium"] += 2.5 * sd("Sodium")
    return table, "batch", np.flatnonzero(table["Analyst"] == "Mei")


def edge(rng, count, noise):
    table, row, column = plate(rng, *PLATES[count], noise)
    outer = (row == 0) | (row == row.max()) | (column == 0) | (column == column.max())
    table["Luminescence"] -= 375 * outer
    return table, "plate", np.flatnonzero(outer)


def plate_row(rng, count, noise):
    table, row, _ = plate(rng, *PLATES[count], noise)
    table["Luminescence"] += 625 * (row == 2)
    return table, "plate", np.flatnonzero(row == 2)


def population(rng, count, noise):
    table, members = sera(rng, count, noise), rng.choice(count, count // 4, replace=False)
    table.loc[members, ["Urea", "Lactate"]] += [6 * sd("Urea"), 6 * sd("Lactate")]
    return table, "cluster", members


def wrong_unit(rng, count, noise):
    table = treated_sera(rng, count, noise)
    table.loc[3, rng.choice(list(ANALYTES))] *= rng.choice([0.001, 0.1, 10, 1000])
    return table, "unit", [3]


def swap(rng, count, noise):
    table, pair = treated_sera(rng, count, noise), rng.choice(list(ANALYTES), 2, replace=False)
    table.loc[3, pair] = table.loc[3, pair[::-1]].to_numpy()
    return table, "swap", [3]


def wrong_label(rng, count, noise):
    table = treated_sera(rng, count, noise)
    table.loc[3, "Treatment"] = "Metformin"
    return table, "label", [3]


def copy(rng, count, noise):
    table = sera(rng, count, noise)
    table.loc[11, list(ANALYTES)] = table.loc[3, list(ANALYTES)]
    return table, "duplicate", [3, 11]


def code(rng, count, noise):
    table = sera(rng, count, noise)
    table.loc[[3, 11], rng.choice(list(ANALYTES))] = rng.choice([-999, 9999, -1])
    return table, "code", [3, 11]


def saturation(rng, count, noise):
    table = sera(rng, count, noise)
    top = table["Ferritin"].quantile(0.8).round(1)
    return table.assign(Ferritin=table["Ferritin"].clip(upper=top)), "limit", np.flatnonzero(table["Ferritin"] >= top)


def gaps(rng, count, noise):
    table = sera(rng, count, noise)
    table.loc[3, ["Urea", "Sodium", "Lactate"]] = np.nan
    return table, "missing", [3]


PLANTED = {
    "drift of 3 SD from end to end": drift,
    "step of 2.5 SD": step,
    "one analyst of four off by 2.5 SD": batch,
    "plate's edge off by 1.5 SD": edge,
    "plate's row off by 2.5 SD": plate_row,
    "a quarter 6 SD away in two measurements": population,
    "value out by 10 or 1,000": wrong_unit,
    "two values exchanged": swap,
    "wrong treatment": wrong_label,
    "copied row": copy,
    "codes": code,
    "top fifth saturated": saturation,
    "three of five values missing": gaps,
}


def false_alarms(layout, noise, runs):
    """The share of clean data sets with each finding, over all sizes."""
    counts = Counter()
    for size in SIZES:
        for seed in range(runs):
            findings = oddsift.scan(layout(np.random.default_rng([seed, size]), size, noise)).findings
            checks = {"slips" if finding.check in SLIPS else finding.check for finding in findings}
            counts.update([*checks, *["any"] * bool(checks)])
    return {check: f"{counts[check] / runs / len(SIZES):.1%}" for check in (*OF_MANY, "slips", "any")}


def is_found(plant, size, noise, seed):
    """A finding of the right kind holds most of the planted items."""
    table, checks, items = plant(np.random.default_rng([seed, size]), size, noise)
    findings = oddsift.scan(table).findings
    return any(each.check in checks.split() and np.isin(items, each.items).mean() >= 0.7 for each in findings)


def power(plant, runs):
    found = np.array(
        [[[is_found(plant, size, noise, seed) for seed in range(runs)] for noise in NOISES] for size in SIZES]
    )
    by_size = {f"{size} items": share for size, share in zip(SIZES, found.mean(axis=(1, 2)), strict=True)}
    shares = by_size | dict(zip(NOISES, found.mean(axis=(0, 2)), strict=True))
    return {name: f"{share:.0%}" for name, share in shares.items()}


if __name__ == "__main__":
    runs = int(sys.argv[1]) if sys.argv[1:] else 20
    clean = {
        f"{name}, {noise}": false_alarms(layout, noise, runs) for name, layout in LAYOUTS.items() for noise in NOISES
    }
    print_table(f"Clean data sets with a finding, of {runs * len(SIZES)} in each row", pd.DataFrame(clean).T)
    planted = {name: power(plant, max(runs // 5, 1)) for name, plant in PLANTED.items()}
    print_table("Planted faults found", pd.DataFrame(planted).T)

"""False alarms and power of the flags: python tests/benchmarks/cutoff.py [clean] [planted] [designs] [DATA]

With DATA, a folder of public sets, it counts the known outliers that are flagged in each set of DATA/lab.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from labelled_sets import print_table
from simulated_sets import CLEAN, PLANTED

import oddsift

sys.path.insert(0, str(Path(__file__).parents[1]))
from design_samples import DESIGNS, inject_fault

RUNS = {8: 40, 30: 40, 150: 20}
SLOW_FROM = 100  # outlines, whose elastic distances grow with the square of the count
METHODS = ("auto", "grubbs", "pca")
DESIGN_RUNS = 100


def beside_the_classical_tests(cases, outcome):
    """A table whose cells are the mean `outcome` under each method, on the same draws."""

    def cell(name, count):
        if "outline" in name and count >= SLOW_FROM:
            return "–"
        runs = RUNS[count] // (2 if "outline" in name or "image" in name else 1)
        draws = [cases[name](np.random.default_rng(seed), count) for seed in range(runs)]
        return " / ".join(share(draws, method) for method in METHODS)

    def share(draws, method):
        try:
            return f"{100 * np.mean([outcome(draw, method) for draw in draws]):.0f}"
        except oddsift.OddsiftError:  # the test is not for this kind of data
            return "–"

    return pd.DataFrame({name: {f"{count} items": cell(name, count) for count in RUNS} for name in cases}).T


def clean():
    table = beside_the_classical_tests(CLEAN, lambda data, method: oddsift.scan(data, method=method).flagged.any())
    print_table("Clean data: % of runs with any flag (auto / Grubbs / T² and Q)", table)


def planted():
    table = beside_the_classical_tests(
        PLANTED, lambda draw, method: oddsift.scan(draw[0], method=method).flagged[: draw[1]].mean()
    )
    print_table("% of planted faults flagged (auto / Grubbs / T² and Q)", table)


def designs():
    def run(make, seed):
        rng = np.random.default_rng(seed)
        frame, spreads = make(rng)
        faulty, item = inject_fault(rng, frame, spreads)
        return oddsift.scan(frame).flagged.any(), oddsift.scan(faulty).flagged[item]

    rows = {name: np.mean([run(make, seed) for seed in range(DESIGN_RUNS)], axis=0) for name, make in DESIGNS.items()}
    table = pd.DataFrame(rows, index=["clean runs with a flag", "a fault of 8 SD flagged"]).T
    print_table("Designs, with no option set", table.map("{:.0%}".format))


def laboratory_sets(folder):
    rows = {}
    for truth in sorted(folder.glob("lab/*/truth.csv")):
        result = oddsift.scan(truth.with_name("data.csv"))
        known = result.dataset.ids.isin(pd.read_csv(truth, dtype=str)["id"])
        rows[truth.parent.name] = {
            "items": len(result),
            "known": known.sum(),
            "flagged": result.flagged[known].sum(),
            "worth a look": result.worth_a_look[known].sum(),
            "others flagged": result.flagged[~known].sum(),
            "findings": ", ".join(dict.fromkeys(finding.check for finding in result.findings)),
        }
    print_table("Known outliers of laboratory data", pd.DataFrame(rows).T)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (clean, planted, designs)}
    for argument in sys.argv[1:] or parts:
        parts[argument]() if argument in parts else laboratory_sets(Path(argument))

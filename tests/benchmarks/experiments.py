"""Power and false alarms on real experiments: python tests/benchmarks/experiments.py DATA [set-aside | development]

DATA/experiments holds the tables, a formula for each, planted faults and simulated clean responses. The reference is
told the formula; Oddsift is given the file and no option. Every third table was set aside during development.
"""

import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import statsmodels.formula.api as smf

import oddsift

ALPHA = 0.05
FORMULA_FUNCTIONS = {"log": np.log, "sqrt": np.sqrt}
FAULT_SIZE = 8  # residual standard deviations


def flag_by_reference(table, formula):
    """Studentized deleted residuals of a least-squares fit, at a Bonferroni ALPHA."""
    response, predictors = formula.split("~")
    response = response.replace("yield", "Q('yield')")  # a Python keyword
    with warnings.catch_warnings(action="ignore"):  # nested factors make some design matrices rank-deficient
        fit = smf.ols(f"{response}~{predictors}", table, eval_env=FORMULA_FUNCTIONS).fit()
        return (fit.outlier_test()["bonf(p)"] <= ALPHA).reindex(table.index, fill_value=False).to_numpy()


def flag_by_oddsift(table, directory):
    table.to_csv(directory / "table.csv", index=False)
    return oddsift.scan(directory / "table.csv").flagged


def set_values(table, column, rows, values):
    changed = table[column].to_numpy(float, copy=True)
    changed[np.asarray(rows) - 1] = values
    return table.assign(**{column: pd.Series(changed).convert_dtypes()})


def measure_experiment(entry, table, faults, clean, directory):
    """Yield (family, quantity, method, outcome) for each run."""

    def flag(changed):
        plain = changed.astype({entry.response: float})
        return {
            "Oddsift": flag_by_oddsift(changed, directory),
            "reference": flag_by_reference(plain, entry.formula),
        }.items()

    for fault in faults.itertuples():
        for method, mask in flag(set_values(table, fault.column, [fault.row], [fault.value])):
            yield entry.family, "faults flagged", method, float(len(mask) == len(table) and mask[fault.row - 1])
    for column in clean.filter(like="clean_"):
        for method, mask in flag(set_values(table, entry.response, clean["row"], clean[column])):
            yield entry.family, "clean runs with a flag", method, float(mask.any())


def main(data_directory, part):
    root = data_directory / "experiments"
    index, faults, clean = (pd.read_csv(root / f"{name}.csv") for name in ("index", "faults", "clean"))
    index = index[(index.index % 3 == 2) == (part == "set-aside")]
    runs = []
    with tempfile.TemporaryDirectory() as directory:
        for entry in index.itertuples():
            own_faults = faults[(faults["name"] == entry.name) & (faults["size"] == FAULT_SIZE)]
            table = pd.read_csv(root / "tables" / f"{entry.name}.csv")
            runs += measure_experiment(entry, table, own_faults, clean[clean["name"] == entry.name], Path(directory))
    frame = pd.DataFrame(runs, columns=["family", "quantity", "method", "outcome"])
    frame = pd.concat([frame, frame.assign(family="all")])
    print(f"{len(index)} tables ({part})")
    print(frame.pivot_table("outcome", "family", ["quantity", "method"]).round(3).to_string())


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2] if len(sys.argv) > 2 else "set-aside")

"""False alarms of T² and Q against a reference, and of ROUT on a curve, by simulation."""

import numpy as np

from oddsift.calibration.pca_limits import PcaLimits
from oddsift.model.rout_curves import run_rout_on_curve

ALPHA, ROUT_Q = 0.003, 0.01
DRAW_COUNT, NEW_ROW_COUNT = 300, 400


def measure_pca_rate(row_count, column_count, factor_count=2):
    """Return the fraction of clean new rows that are flagged at ALPHA."""
    random, rates = np.random.default_rng(0), []
    for _ in range(DRAW_COUNT):
        loadings = random.normal(0, 1.5, (factor_count, column_count))
        rows = random.normal(size=(row_count + NEW_ROW_COUNT, factor_count)) @ loadings
        rows += random.normal(size=rows.shape)
        limits = PcaLimits(rows[:row_count], None, autoscale=True)
        rates.append(np.mean(limits.compute_new_row_p_values(rows[row_count:]) <= ALPHA))
    return np.mean(rates)


def measure_rout_rate(replicate_count):
    """Return the fraction of clean curves over 8 doses in which ROUT flags any value at ROUT_Q."""
    random, doses = np.random.default_rng(0), np.repeat(3.0 ** np.arange(8), replicate_count)
    curves = 100 / (1 + doses / 40) + random.normal(0, 2, (DRAW_COUNT, len(doses)))
    return np.mean([run_rout_on_curve(doses, values)[1].min() <= ROUT_Q for values in curves])


if __name__ == "__main__":
    for columns in (5, 15, 60):
        rates = (f"{rows} rows {measure_pca_rate(rows, columns):.2%}" for rows in (8, 20, 50))
        print(f"T² and Q, {columns} columns:", ", ".join(rates))
    for replicates in (1, 2, 3):
        print(f"ROUT, replicates {replicates}: {measure_rout_rate(replicates):.1%}")

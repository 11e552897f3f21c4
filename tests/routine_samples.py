"""Control runs of a chromatograph, for the tests and the benchmark of routine checks."""

import numpy as np
import pandas as pd

import oddsift
from oddsift.project import Project, Review
from oddsift.routine.references import save_reference

AREA = 2000
AREA_SD = 60


def create_control_runs(count, seed=0, first=0):
    rng, days = np.random.default_rng(seed), first + np.arange(count)
    return pd.DataFrame(
        {
            "Run": [f"QC{day + 1:03d}" for day in days],
            "Date": (pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D")).strftime("%Y-%m-%d"),
            "Peak area": rng.normal(AREA, AREA_SD, count).round(1),
            "Retention (min)": rng.normal(21.4, 0.05, count).round(3),
            "Width µm": rng.normal(5, 0.2, count).round(3),
        }
    )


def create_runs_with_areas(z, first=100):
    """Return runs whose peak areas have the z-scores `z`, and whose other measurements are inliers."""
    inlier_columns = {
        "Retention (min)": 21.4 + 0.03 * (-1) ** np.arange(len(z)),
        "Width µm": 5 + 0.1 * (-1) ** np.arange(len(z)),
    }
    return create_control_runs(len(z), first=first).assign(
        **{"Peak area": AREA + AREA_SD * np.array(z, float)}, **inlier_columns
    )


def write_table(table, path):
    table.to_csv(path, index=False)
    return path


def create_saved_reference(source, name="HPLC", **settings):
    result = oddsift.scan(source, **settings)
    return save_reference(Project(result, Review(len(result))), name)

"""A small hand-entered study with a unit error, and an outlier that masks the effect of the diet."""

import numpy as np
import pandas as pd

UNIT_ERROR_INDEX = 4
MASKING_OUTLIER_INDEX = 13


def create_study_frame(group_size=12):
    rng, treated = np.random.default_rng(3), np.arange(2 * group_size) % 2
    frame = pd.DataFrame({"Mouse": [f"M{item + 1:02}" for item in range(2 * group_size)]})
    frame["Diet"] = np.where(treated, "HFD", "Control")
    frame["Date"] = [f"2024-03-{4 + item // 6:02}" for item in range(2 * group_size)]
    frame["Weight (g)"] = (25 + 1.6 * treated + rng.normal(0, 1, 2 * group_size)).round(1)
    frame["Glucose (mM)"] = (8 + rng.normal(0, 0.6, 2 * group_size)).round(2)
    frame["Liver (g)"] = (1.2 + rng.normal(0, 0.08, 2 * group_size)).round(3)
    frame.loc[UNIT_ERROR_INDEX, "Liver (g)"] = 1230
    frame.loc[MASKING_OUTLIER_INDEX, "Weight (g)"] = 14.2
    return frame


def write_study(directory):
    create_study_frame().to_csv(directory / "study.csv", index=False)
    return directory / "study.csv"

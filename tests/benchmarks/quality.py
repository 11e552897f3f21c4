"""Mean ROC-AUC of every method, scorer and baseline, on the same draws: quality.py DATA_FOLDER [tables|curves|...]"""

import contextlib
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from labelled_sets import HELD_OUT_SETS, load_adbench, load_curve_sets, load_image_sets, load_molecule_sets, print_table
from sklearn.ensemble import IsolationForest
from sklearn.metrics import roc_auc_score

import oddsift
from oddsift.analysis import compare_methods
from oddsift.data import Curves, Table

SET_LOADERS = {
    "tables": load_adbench,
    "curves": load_curve_sets,
    "molecules": load_molecule_sets,
    "images": load_image_sets,
}


def score_with_baselines(values):
    scores = {"scikit-learn's forest": -IsolationForest(random_state=0).fit(values).score_samples(values)}
    with contextlib.suppress(ImportError), warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(None):
        from pyod.utils.ad_engine import ADEngine

        scores["PyOD"] = ADEngine().investigate(values).consensus["scores"]
    return scores


def compute_aucs(dataset, outlier_mask):
    """Return the ROC-AUC of the default ranking (flagged items first), the other methods, its scorers and the
    baselines.
    """
    result = oddsift.scan(dataset)
    default, *methods = compare_methods(result)
    scores = {default.label: result.scores} | {method.label: method.scores for method in methods}
    scores |= {f"member: {member.label}": member.scores for member in result.members}
    if isinstance(dataset.content, Table | Curves):  # the baselines accept only matrices
        scores |= score_with_baselines(dataset.content.values.reshape(len(outlier_mask), -1))
    return {label: roc_auc_score(outlier_mask, np.nan_to_num(values)) for label, values in scores.items()}


def append_means(frame):
    is_held_out = frame.index.isin(HELD_OUT_SETS)
    parts = {"design sets": frame[~is_held_out], "set aside": frame[is_held_out]}
    return pd.concat(
        pd.concat([part, part.mean().to_frame(f"mean, {name}").T]) for name, part in parts.items() if len(part)
    )


if __name__ == "__main__":
    for title in sys.argv[2:] or SET_LOADERS:
        draws = SET_LOADERS[title](Path(sys.argv[1]))
        frame = pd.DataFrame(
            {name: pd.DataFrame([compute_aucs(*draw) for draw in set_draws]).mean() for name, set_draws in draws}
        ).T
        print_table(title.capitalize(), append_means(frame.dropna(axis=1)))

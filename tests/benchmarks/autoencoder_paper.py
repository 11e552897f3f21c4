"""The autoencoder paper's experiments: autoencoder_paper.py DATA_FOLDER

Each cell is the ROC-AUC, as the lowest and highest over outlier fractions of 1% to 10%.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from labelled_sets import print_table
from sklearn.metrics import roc_auc_score

from oddsift.detectors import DeepAutoencoder, MseAutoencoder, MseEigAutoencoder

OUTLIER_FRACTIONS = np.arange(1, 11) / 100


def compute_mahalanobis(rows, training):
    centred = rows - training.mean(axis=0)
    return np.einsum("ij,ij->i", centred @ np.linalg.inv(np.cov(training.T)), centred)


def compute_top_mask(scores, fraction):
    return scores >= np.sort(scores)[-int(fraction * len(scores))]


def format_range(aucs):
    return f"{min(aucs):.3f}–{max(aucs):.3f}"


def generate_leverage_sets(data_directory, rng):
    yield "2-D, diagonal", rng.normal(size=(2000, 2)) * [1, 2]
    yield "2-D, correlated", rng.multivariate_normal([0, 0], [[1, 0.8], [0.8, 1]], 2000)
    yield "2-D, with uniform noise", np.vstack([rng.normal(size=(1900, 2)), rng.uniform([-2, -5], [2, 5], (100, 2))])
    for columns in (50, 100):
        yield f"{columns}-D", rng.normal(size=(5000, columns)) * rng.uniform(0.5, 2, columns)
    mice = pd.read_csv(data_directory / "tables/impc_mouse/clinchem_sanger_954.csv", na_values="-")
    yield "mouse calcium and protein", mice[["Ca", "Tp"]].dropna().to_numpy(float)


def evaluate_leverage(rows):
    distances = compute_mahalanobis(rows, rows)
    scores = {method.name: method(rows.shape[1]).fit(rows).scores_ for method in (MseEigAutoencoder, MseAutoencoder)}
    aucs = {
        name: np.array([roc_auc_score(compute_top_mask(distances, fraction), values) for fraction in OUTLIER_FRACTIONS])
        for name, values in scores.items()
    }
    wins = f"{(aucs['mse-eig'] > aucs['mse']).sum()} of {len(OUTLIER_FRACTIONS)}"
    return {name: format_range(values) for name, values in aucs.items()} | {"shares where mse-eig is ahead": wins}


def evaluate_parabola(rng):
    first, third = rng.normal(size=(2, 2000))
    inliers = np.column_stack([first, first**2, third])
    outliers = np.column_stack([rng.normal(size=1000), rng.uniform(0, 6, 1000), rng.normal(size=1000)])
    rows = np.vstack([inliers, outliers[np.abs(outliers[:, 1] - outliers[:, 0] ** 2) > 1][:200]])
    scores = {
        method.name: method(2).fit(inliers).score(rows)
        for method in (MseEigAutoencoder, MseAutoencoder, DeepAutoencoder)
    }
    scores["Mahalanobis"] = compute_mahalanobis(rows, inliers)
    leverage_distances = compute_mahalanobis(inliers[:, [0, 2]], inliers[:, [0, 2]])
    cases = {"off the surface": (False, True), "leverage": (True, False), "both": (True, True)}
    table = {}
    for case, (with_leverage, with_off) in cases.items():
        outlier_masks = [
            np.append(
                compute_top_mask(leverage_distances, fraction) & with_leverage,
                [True] * (with_off * int(2000 * fraction)),
            )
            for fraction in OUTLIER_FRACTIONS
        ]
        table[case] = {
            name: format_range(
                [roc_auc_score(outlier_mask, values[: len(outlier_mask)]) for outlier_mask in outlier_masks]
            )
            for name, values in scores.items()
        }
    return pd.DataFrame(table).T


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    print_table(
        "Leverage points",
        pd.DataFrame(
            {name: evaluate_leverage(rows) for name, rows in generate_leverage_sets(Path(sys.argv[1]), rng)}
        ).T,
    )
    print_table("The parabola", evaluate_parabola(rng))

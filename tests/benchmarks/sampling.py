"""The effect of subsampling neighbours on ROC-AUC, on full tables of 10,000 to 50,000 rows: sampling.py DATA_FOLDER"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from labelled_sets import load_adbench, print_table
from sklearn.metrics import roc_auc_score

import oddsift
from oddsift.data import Table
from oddsift.detectors import NearestNeighbours
from oddsift.kinds.registry import KINDS

# The core is found from a square matrix of distances, which bounds how close to exact a comparison can come.
LARGE_SUBSAMPLE_SIZE = 10_000


def build_large_sample_ensemble(features, recipe=KINDS[Table].recipe):
    def enlarge_sample(detector):
        return (
            replace(detector, most_anchors=LARGE_SUBSAMPLE_SIZE)
            if isinstance(detector, NearestNeighbours)
            else detector
        )

    return tuple(replace(member, detector=enlarge_sample(member.detector)) for member in recipe(features))


if __name__ == "__main__":
    draws = {name: draw for name, [draw] in load_adbench(Path(sys.argv[1]), 10**7) if 10_000 <= len(draw[1]) <= 50_000}
    default_aucs = {
        name: np.mean([roc_auc_score(outlier_mask, oddsift.scan(dataset, seed=seed).scores) for seed in range(3)])
        for name, (dataset, outlier_mask) in draws.items()
    }
    KINDS[Table] = replace(KINDS[Table], recipe=build_large_sample_ensemble)
    large_sample_aucs = {
        name: roc_auc_score(outlier_mask, oddsift.scan(dataset).scores)
        for name, (dataset, outlier_mask) in draws.items()
    }
    frame = pd.DataFrame({"as shipped": default_aucs, f"{LARGE_SUBSAMPLE_SIZE:,} anchors": large_sample_aucs})
    frame.loc["mean"] = frame.mean()
    print_table("ROC-AUC", frame)

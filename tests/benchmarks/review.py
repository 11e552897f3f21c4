"""Outliers found in 30 simulated reviews, in plain order and with "more like these": review.py DATA_FOLDER"""

import sys
from pathlib import Path

import pandas as pd
from labelled_sets import load_adbench, print_table

import oddsift
from oddsift.analysis import rank_by_similarity

REVIEW_COUNT = 30


def count_guided_hits(result, outlier_mask):
    outliers, inliers = [], []
    for _ in range(REVIEW_COUNT):
        item = int(rank_by_similarity(result, outliers, inliers)[0])
        (outliers if outlier_mask[item] else inliers).append(item)
    return len(outliers)


if __name__ == "__main__":
    rows = {}
    for name, [(dataset, outlier_mask)] in load_adbench(Path(sys.argv[1])):
        result = oddsift.scan(dataset)
        unguided_hits = int(outlier_mask[result.order[:REVIEW_COUNT]].sum())
        rows[name] = {
            "plain": unguided_hits,
            "guided": count_guided_hits(result, outlier_mask),
            "attainable": min(REVIEW_COUNT, int(outlier_mask.sum())),
        }
    frame = pd.DataFrame(rows).T
    frame.loc["all"] = frame.sum()
    print_table("Outliers found", frame)
    print(f"\n{frame.loc['all', 'guided'] / frame.loc['all', 'plain']:.2f} times as many")

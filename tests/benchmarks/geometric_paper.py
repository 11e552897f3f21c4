"""The geometric paper's table and its six examples: geometric_paper.py DATA_FOLDER"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from labelled_sets import load_paper_curves, load_ucr, make_curves, print_table, sample_mixtures
from sklearn.metrics import roc_auc_score

import oddsift
from oddsift.detectors import MdsLof
from oddsift.examples import EXAMPLES
from oddsift.kinds.shapes.elastic import compute_elastic_distances
from oddsift.kinds.shapes.procrustes import normalise_shapes, resample_by_arc_length

NEIGHBOUR_FRACTIONS = (0.01, 0.1, 0.75, 0.9)
PUBLISHED_AUCS = {
    "Dodgers": {0.01: (78, 98, 96, 96), 0.025: (62, 97, 96, 96), 0.05: (59, 97, 96, 96), 0.1: (54, 84, 97, 96)},
    "phoneme": {0.01: (78, 100, 99, 99), 0.025: (54, 100, 99, 99), 0.05: (56, 99, 99, 99), 0.1: (57, 75, 99, 99)},
}


def compute_auc_table(data_directory):
    rows = {}
    for name, values, outlier_mask in load_paper_curves(data_directory):
        for fraction, published in PUBLISHED_AUCS[name].items():
            draws = list(sample_mixtures(~outlier_mask, outlier_mask, fraction, 50))
            if draws[0][1].sum() == 1:  # with a single outlier, every possible draw can be made
                index_sets = (np.append(np.flatnonzero(~outlier_mask), item) for item in np.flatnonzero(outlier_mask))
                draws = [(indices, outlier_mask[indices]) for indices in index_sets]
            aucs = [
                np.mean([roc_auc_score(mask, MdsLof(k=k).fit(values[indices]).scores_) for indices, mask in draws])
                for k in NEIGHBOUR_FRACTIONS
            ]
            rows[f"{name}, {fraction:.1%}"] = [
                f"{auc:.2f} ({published_auc / 100:.2f})" for auc, published_auc in zip(aucs, published, strict=True)
            ]
    return pd.DataFrame(rows, index=[f"k = {k}n" for k in NEIGHBOUR_FRACTIONS]).T


def evaluate_examples(data_directory, spirals):
    def evaluate(dataset, outlier_mask, **settings):
        result = oddsift.scan(dataset, method="mds-lof", **settings)
        ranks = ", ".join(map(str, np.sort(result.ranks[outlier_mask])))
        return {
            "items": len(outlier_mask),
            "ranks of the structural outliers": ranks or "none",
            "flagged": int(result.flagged.sum()),
        }

    for name in ("curves_by_shape", "curves_by_shift", "random_graphs"):
        dataset = EXAMPLES[name].make()
        yield EXAMPLES[name].title, evaluate(dataset, (dataset.columns["Planted"] != "nothing").to_numpy())
    beats, classes = load_ucr(data_directory, "TwoLeadECG")
    yield "ECG, one class", evaluate(make_curves(beats[classes == 1]), np.zeros((classes == 1).sum(), dtype=bool))
    cars = np.random.default_rng(0).choice(sorted((data_directory / "images/coil20/obj03").iterdir()), 7, replace=False)
    toys = oddsift.read([*(data_directory / "images/coil20/obj01").iterdir(), *cars])
    yield "Ducks and cars", evaluate(toys, np.asarray(toys.ids.str.contains("obj3__")), distance="pixels")
    yield "Spirals", evaluate(spirals, np.asarray(spirals.ids.str.startswith("P_")), distance="elastic")


def compare_elastic_distances(data_directory, spirals):
    published_distances = pd.read_csv(data_directory / "shapes/spirals/elastic_distances.csv", index_col=0).to_numpy()
    forms = normalise_shapes(np.array([resample_by_arc_length(points, False) for points in spirals.content.points]))
    distances = np.concatenate(
        [compute_elastic_distances(form, forms[item + 1 :], False) for item, form in enumerate(forms[:-1])]
    )
    published_distances = published_distances[np.triu_indices(len(forms), 1)]
    correlation = np.corrcoef(distances, published_distances)[0, 1]
    return f"correlation {correlation:.3f}, mean difference {np.abs(distances - published_distances).mean():.3f}"


if __name__ == "__main__":
    data_directory = Path(sys.argv[1])
    spirals = oddsift.read(data_directory / "shapes/spirals/drawings", where="7=1", coordinates=["1", "2"])
    print_table("Mean ROC-AUC over 50 draws: ours (published)", compute_auc_table(data_directory))
    print_table("The six examples", pd.DataFrame(dict(evaluate_examples(data_directory, spirals))).T)
    print("\nElastic distances against the authors' matrix:", compare_elastic_distances(data_directory, spirals))

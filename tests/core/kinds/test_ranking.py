"""Each ensemble ranks faults that are too slight to flag, and stops doing so without its main scorer."""

from dataclasses import dataclass, replace

import networkx as nx
import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics import roc_auc_score

from engine_samples import make_curves, make_dataset, make_graph, make_graphs, make_table, run_analysis
from oddsift.data import Distances, Graphs, ImageFile, Images, Shapes
from oddsift.detectors import Detector
from oddsift.kinds.images.descriptors import compute_descriptors
from oddsift.kinds.registry import KINDS

ITEM_COUNT = 60  # the anomalous items come first
OUTLIER_COUNT = 4
SEEDS = (0, 1)
MIN_AUC = 0.9


def make_points_between_clusters(rng):
    values = rng.normal(size=(ITEM_COUNT, 8)) + rng.choice([-1.5, 1.5], (ITEM_COUNT, 1))
    values[:OUTLIER_COUNT] = rng.choice([-2.0, 2.0], (OUTLIER_COUNT, 8))
    return values


def make_cluster_table(rng):
    return make_table(make_points_between_clusters(rng))


def make_distance_matrix(rng):
    points = make_points_between_clusters(rng)
    return make_dataset(Distances(cdist(points, points)), ITEM_COUNT)


def make_pulses(rng):
    """Of any height, and anywhere along the curve. The anomalous ones rise faster than they fall."""
    times = (np.arange(200) - rng.uniform(40, 160, (ITEM_COUNT, 1))) / 12
    times[:OUTLIER_COUNT] *= np.where(times[:OUTLIER_COUNT] < 0, 1.5, 0.75)
    return make_curves(
        rng.normal(1, 0.1, (ITEM_COUNT, 1)) * np.exp(-(times**2)) + rng.normal(0, 0.02, (ITEM_COUNT, 200))
    )


def make_outlines(rng):
    """All are stretched at random. The anomalous ones have a ripple that hardly changes their overlap."""
    angle, count = np.linspace(0, 5, 100), 20
    radii = 1 + 0.3 * angle + np.outer(np.arange(count) < OUTLIER_COUNT, 0.03 * np.sin(14 * angle))
    points = radii[..., None] * np.column_stack([np.cos(angle), np.sin(angle)])
    return make_dataset(Shapes(tuple(points * rng.uniform(0.85, 1.15, (count, 1, 2)))), count)


def make_molecules(rng):
    """Chains of one make-up and of many lengths.

    The anomalous ones are short, and have their atoms in another order.
    """
    chains = []
    for item in range(ITEM_COUNT):
        size = int(4 if item < OUTLIER_COUNT else rng.integers(4, 60))
        middle = (
            rng.permutation(list("CCNO" * (size - 2)))
            if item < OUTLIER_COUNT
            else rng.choice(["CCNO", "CCON"], size - 2)
        )
        chains.append(make_graph(nx.path_graph(4 * size), f"CCNO{''.join(middle)}CCNO"))
    return make_dataset(Graphs(tuple(chains)), ITEM_COUNT)


def make_networks(rng):
    """Of many sizes, and too dense for any two to share a neighbourhood. The anomalous ones have two communities."""
    sizes, seeds = rng.integers(12, 24, ITEM_COUNT).tolist(), rng.integers(999, size=ITEM_COUNT).tolist()
    return make_graphs(
        [
            nx.planted_partition_graph(2, size, *((0.55, 0.05) if item < OUTLIER_COUNT else (0.3, 0.3)), seed=seed)
            for item, (size, seed) in enumerate(zip(sizes, seeds, strict=True))
        ]
    )


def make_frames(rng):
    """The exposure varies widely, and the anomalous ones have a small dark spot."""
    pixels = rng.normal(0, 2, (30, 64, 64, 1)) + rng.uniform(80, 180, (30, 1, 1, 1))
    pixels += rng.normal(0, 0.2, (30, 1, 1, 1)) * np.arange(64)[:, None]
    for item, (row, column) in enumerate(rng.integers(8, 56, (OUTLIER_COUNT, 2))):
        pixels[item, row : row + 2, column : column + 2] -= 30
    return make_dataset(Images((ImageFile(""),) * 30, tuple(pixels.astype(np.uint8)), 0.0, 255.0), 30)


def make_frames_with_model_features(rng):
    """With features such as the model gives: each image's background moves all its patches, and a defect a few."""
    images = make_frames(rng).content
    backgrounds = rng.normal(size=(30, 1, 16)) * rng.lognormal(0, 0.5, (30, 1, 1))
    patches = backgrounds + rng.normal(0, 0.2, (30, 256, 16))
    patches[:OUTLIER_COUNT, 100:104] += rng.normal(0, 0.3, (OUTLIER_COUNT, 1, 16))
    descriptors = np.array([compute_descriptors(preview / np.float32(255))[0] for preview in images.previews])
    features = {"descriptors": descriptors, "whole": backgrounds[:, 0], "patches": patches}
    return make_dataset(replace(images, features=features), 30)


@dataclass
class ConstantDetector(Detector):
    def _fit(self, train_rows, progress):
        return np.ones(len(train_rows))

    def describe(self):
        return "nothing"


parametrize_cases = pytest.mark.parametrize(
    ("make", "main_member"),
    [
        (make_cluster_table, "Overall distance"),
        (make_distance_matrix, "Distance to the core"),
        (make_pulses, "Patterns"),
        (make_outlines, "Bending"),
        (make_molecules, "Unshared structure"),
        (make_networks, "Statistics"),
        (make_frames, "Local defects"),
        (make_frames_with_model_features, "Local defects"),
    ],
)


def compute_mean_auc(datasets):
    """Of the order before any flag lifts an item."""
    return np.mean(
        [roc_auc_score(np.arange(len(data)) < OUTLIER_COUNT, run_analysis(data).base_scores) for data in datasets]
    )


@parametrize_cases
def test_slight_faults_rank_high(make, main_member):
    assert compute_mean_auc([make(np.random.default_rng(seed)) for seed in SEEDS]) >= MIN_AUC


@parametrize_cases
def test_they_do_not_with_the_main_member_switched_off(make, main_member, monkeypatch):
    datasets = [make(np.random.default_rng(seed)) for seed in SEEDS]
    content = type(datasets[0].content)
    kind = KINDS[content]

    def build_ensemble(features):
        return [
            replace(scorer, detector=ConstantDetector()) if scorer.label == main_member else scorer
            for scorer in kind.recipe(features)
        ]

    monkeypatch.setitem(KINDS, content, replace(kind, recipe=build_ensemble))
    assert compute_mean_auc(datasets) < MIN_AUC - 0.05

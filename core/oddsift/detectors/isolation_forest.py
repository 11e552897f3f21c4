"""Isolation Forest, from scikit-learn."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from oddsift.detectors.base import Detector
from oddsift.parallel import create_chunk_slices, map_in_threads
from oddsift.progress import Progress

TREE_COUNT = 100


@dataclass
class IsolationForest(Detector):
    """scikit-learn grows the trees; they are kept and walked as plain arrays, since its own form needs pickle.

    Parameters
    ----------
    seed : int
        For the trees.

    Attributes
    ----------
    scores_ : ndarray of shape (items,)
        The training rows' scores.
    """

    name: ClassVar = "isolation-forest"
    label: ClassVar = "Isolation Forest"
    citation: ClassVar = "Liu FT, Ting KM, Zhou Z-H (2008). Isolation forest. ICDM, 413–422."
    power: ClassVar = 1.0

    seed: int = 0

    def _fit(self, rows: np.ndarray, progress: Progress) -> np.ndarray:
        progress("Growing trees")
        from sklearn import ensemble

        sample = (
            rows if len(rows) <= 20_000 else rows[np.random.default_rng(self.seed).choice(len(rows), 20_000, False)]
        )
        forest = ensemble.IsolationForest(n_estimators=TREE_COUNT, random_state=self.seed).fit(sample)
        trees = [estimator.tree_ for estimator in forest.estimators_]
        self.roots_ = np.cumsum([0] + [tree.node_count for tree in trees[:-1]])
        children, lengths = [], []
        for root, tree in zip(self.roots_, trees, strict=True):
            pairs = np.column_stack([tree.children_left, tree.children_right])
            # A leaf leads to itself, so that every row can take the same number of steps.
            children.append(root + np.where(pairs < 0, np.arange(tree.node_count)[:, None], pairs))
            lengths.append(tree.compute_node_depths() - 1 + _compute_mean_path_length(tree.n_node_samples))
        self.children_ = np.concatenate(children).ravel()
        self.columns_ = np.concatenate([tree.feature.clip(0) for tree in trees])
        self.thresholds_ = np.concatenate([tree.threshold for tree in trees])
        self.lengths_ = np.concatenate(lengths) / _compute_mean_path_length(np.array(forest.max_samples_))
        self.depth_ = max(tree.max_depth for tree in trees)
        return self._score(rows, progress)

    def _score(self, rows: np.ndarray, progress: Progress) -> np.ndarray:
        def traverse_trees(block: slice) -> np.ndarray:
            cells = rows[block].astype(np.float32).ravel()
            starts = np.arange(0, len(cells), rows.shape[1])[:, None]
            nodes = self.roots_[None, :]
            for _ in range(max(self.depth_, 1)):
                right = cells.take(starts + self.columns_.take(nodes)) > self.thresholds_.take(nodes)
                nodes = self.children_.take(2 * nodes + right)
            return 2.0 ** -self.lengths_.take(nodes).mean(axis=1)

        return np.concatenate(
            list(map_in_threads(traverse_trees, create_chunk_slices(len(rows), 500), progress, "Scoring"))
        )

    def describe(self) -> str:
        return f"an Isolation Forest of {TREE_COUNT} trees"


def _compute_mean_path_length(item_counts: np.ndarray) -> np.ndarray:
    """Return the mean depth at which a search ends in a random binary tree of `item_counts` items."""
    clipped_counts = np.maximum(item_counts, 3)
    return np.where(
        item_counts > 2,
        2 * (np.log(clipped_counts - 1) + np.euler_gamma) - 2 * (clipped_counts - 1) / clipped_counts,
        item_counts - 1.0,
    )

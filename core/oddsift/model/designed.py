"""Chooses the features and the explainer for any kind of data under a design."""

from collections.abc import Callable
from typing import Any

import numpy as np

from oddsift.data import Subset
from oddsift.design.levels import NO_GROUP, split_rows_by_group
from oddsift.kinds.base import Explainer, Features, Kind
from oddsift.kinds.table.features import TableFeatures
from oddsift.model.designed_spaces import DesignedFeatures
from oddsift.model.designed_tables import DesignedTableExplainer, DesignedTableFeatures
from oddsift.model.placing import DesignEncoder
from oddsift.numerics.nearest import DISPLAYED_NEIGHBOUR_COUNT, find_nearest_neighbours
from oddsift.regression.result import RegressionResult
from oddsift.work import RunContext

Designed = DesignedFeatures | DesignedTableFeatures
MAX_INLIER_SAMPLE_SIZE = 2000
MAX_GROUPED_INLIER_SAMPLE_SIZE = 20_000


def build_designed_features(
    kind: Kind,
    unadjusted: Features[Any],
    encoder: DesignEncoder,
    get_regression: Callable[[Any], RegressionResult],
    work: RunContext,
) -> Designed:
    if isinstance(unadjusted, TableFeatures):
        return DesignedTableFeatures(unadjusted, encoder, get_regression, work)
    train_items = unadjusted.train_items[encoder.get_codes(unadjusted.train_items).groups != NO_GROUP]
    return DesignedFeatures(unadjusted, train_items, encoder, kind.recipe(unadjusted), work)


def get_unadjusted_features(features: Features[Any]) -> Features[Any]:
    return features.unadjusted if isinstance(features, Designed) else features


def subsample_inliers(features: Features[Any], rows: np.ndarray) -> np.ndarray:
    """Return evenly spaced `rows`. The sample is larger where reasons quote an item's replicates from it."""
    max_count = MAX_GROUPED_INLIER_SAMPLE_SIZE if isinstance(features, DesignedFeatures) else MAX_INLIER_SAMPLE_SIZE
    return rows[:: 1 + (len(rows) - 1) // max_count]


def build_explainer(kind: Kind, features: Features[Any], inliers: Subset[Any], work: RunContext) -> Explainer[Any]:
    if isinstance(features, DesignedTableFeatures):
        return DesignedTableExplainer(features, inliers, work)
    return kind.explainer(get_unadjusted_features(features), inliers, work)


def find_nearest_in_groups(
    points: np.ndarray,
    groups: np.ndarray,
    candidates: np.ndarray,
    candidate_groups: np.ndarray,
    self_indices: np.ndarray,
) -> np.ndarray:
    """Return each point's nearest `candidates` as indices, shape (n_points, NEIGHBOURS_SHOWN).

    The search is limited to the point's group if that has other candidates, which repeat if there are too few.
    `self_indices` is each point's index in `candidates`, or -1.
    """
    neighbours, candidates_by_group = (
        np.empty((len(points), DISPLAYED_NEIGHBOUR_COUNT), int),
        split_rows_by_group(candidate_groups),
    )
    for group, rows in split_rows_by_group(groups).items():
        candidate_indices = candidates_by_group.get(group, np.zeros(0, int))
        if len(candidate_indices) < 2:
            candidate_indices = (
                candidate_indices.repeat(2)
                if len(candidate_indices) and candidate_indices[0] not in self_indices[rows]
                else np.arange(len(candidates))
            )
        local_self_indices = np.where(
            np.isin(self_indices[rows], candidate_indices), np.searchsorted(candidate_indices, self_indices[rows]), -1
        )
        closest = find_nearest_neighbours(points[rows], candidates[candidate_indices], local_self_indices)
        neighbours[rows] = candidate_indices[closest[:, np.arange(DISPLAYED_NEIGHBOUR_COUNT) % closest.shape[1]]]
    return neighbours

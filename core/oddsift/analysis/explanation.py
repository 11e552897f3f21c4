"""Explanations of a result. They need only what a project stores: neither the source files nor any training."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from oddsift.analysis.caching import get_or_compute, get_run_context
from oddsift.data import Dataset, Subset
from oddsift.design.levels import NO_GROUP, DesignEncoding, split_rows_by_group
from oddsift.kinds.base import Explainer, ExplanationContext, Features
from oddsift.kinds.curves.explain import CurveExplainer
from oddsift.kinds.curves.features import CurveFeatures
from oddsift.kinds.details import CurveBand, Detail
from oddsift.kinds.profiles.explain import ProfileExplainer
from oddsift.kinds.registry import KINDS
from oddsift.kinds.table.explain import TableExplainer
from oddsift.kinds.table.features import TableFeatures
from oddsift.model.design_model import DesignModel
from oddsift.model.designed import build_designed_features, build_explainer, find_nearest_in_groups, subsample_inliers
from oddsift.model.options import merge_settings
from oddsift.model.placing import DesignEncoder
from oddsift.numerics.nearest import DISPLAYED_NEIGHBOUR_COUNT
from oddsift.regression.result import RegressionResult
from oddsift.results.result import Result
from oddsift.schema.roles import Schema
from oddsift.work import RunContext

MAX_CANDIDATE_COUNT = 50_000
MIN_FILTERED_COUNT = 20
MAX_NEIGHBOUR_SCORE_QUANTILE = 0.8  # an outlier's nearest inliers are often borderline themselves


@dataclass(frozen=True, eq=False)
class Explanation:
    item: int
    neighbours: tuple[int, ...]  # the nearest normal items, as positions in the pool
    agreeing: tuple[str, ...]  # the tests that would flag the item on their own
    detail: Detail


def explain(result: Result, item: int) -> Explanation:
    """Explain the item at a position, counted from 0."""
    work, items = get_run_context(result), np.array([item])
    explainer = _get_explainer(result, _has_replicates(result, items)[0], work)

    def find_nearest(rows: np.ndarray) -> np.ndarray:
        self_index = np.append(np.flatnonzero(rows == item), -1)[:1]
        query, searched = ((result.space[entry], result.groups[entry]) for entry in (items, rows))
        return rows[find_nearest_in_groups(*query, *searched, self_index)]

    inliers = np.flatnonzero(result.unsuspected)
    group_inliers = inliers[(result.groups[inliers] == result.groups[item]) & (inliers != item)]
    candidates = group_inliers if len(group_inliers) and result.groups[item] != NO_GROUP else inliers[inliers != item]
    candidates = _drop_high_scoring(result, candidates[:: 1 + len(candidates) // MAX_CANDIDATE_COUNT])
    distances = np.linalg.norm(result.space[candidates] - result.space[item], axis=1)
    neighbours = candidates[np.argsort(distances, kind="stable")[:DISPLAYED_NEIGHBOUR_COUNT]]
    explanation_context = ExplanationContext(
        _get_candidate_mask(result, items), lambda: find_nearest(explainer.normal.rows)
    )
    agreeing = tuple(entry.label for entry in result.members if len(entry.q) and entry.q[item] <= result.error_rate)
    detail = explainer.detail(Subset(result.pool.content, np.array([item])), explanation_context, work)
    return Explanation(item, tuple(neighbours.tolist()), agreeing, detail)


def compute_curve_band(result: Result) -> CurveBand:
    """Every prepared curve of the pool, and the band of the normal ones."""
    work = get_run_context(result)
    explainer = _get_explainer(result, False, work)
    assert isinstance(explainer, CurveExplainer)
    return _build_band(explainer, work)


def preview_curves(dataset: Dataset, settings: Mapping[str, Any]) -> CurveBand:
    """The curves as these settings prepare them, with no analysis."""
    work, all_items = RunContext(), Subset[Any].from_content(dataset.content)
    features = CurveFeatures(all_items, merge_settings(dataset, settings), work)
    return _build_band(CurveExplainer(features, all_items[subsample_inliers(features, all_items.rows)], work), work)


def compute_cell_deviations(result: Result, items: np.ndarray) -> np.ndarray:
    """Return each cell's signed robust z score, NaN where missing, shape (n_items, n_measurements)."""
    work, (distinct, inverse) = get_run_context(result), np.unique(items, return_inverse=True)
    parts: dict[int, np.ndarray] = {}
    for by_design, rows in split_rows_by_group(_has_replicates(result, distinct)).items():
        explainer = _get_explainer(result, bool(by_design), work)
        assert isinstance(explainer, TableExplainer | ProfileExplainer)
        subset: Subset[Any] = Subset(result.pool.content, distinct[rows])
        parts |= dict(
            zip(
                rows.tolist(), explainer.deviations(subset, _get_candidate_mask(result, subset.rows), work), strict=True
            )
        )
    return np.array([parts[index] for index in inverse.tolist()])


def sort_columns_by_deviation(result: Result, item: int) -> list[int]:
    """Return the column indices of a table, by decreasing absolute deviation of `item`."""
    return np.argsort(
        -np.nan_to_num(np.abs(compute_cell_deviations(result, np.array([item]))[0])), kind="stable"
    ).tolist()


def _build_band(explainer: CurveExplainer, work: RunContext) -> CurveBand:
    features, (low, median, high) = explainer.features, explainer.band
    return CurveBand(
        features.axis, features.prepared(Subset.from_content(features.train_items.content), work), median, low, high
    )


def get_features(result: Result, by_design: bool) -> Features[Any]:
    """Return the features of the pool, fitted again on the training items of `result`."""
    work, content, kind = get_run_context(result), result.pool.content, KINDS[type(result.pool.content)]

    def build() -> Features[Any]:
        if by_design:
            encoder = DesignEncoder(DesignEncoding(result.pool, result.design, result.learned_from), content)
            # The cached features must not refer to `result`, which would keep its data set alive.
            lookup = partial(_require_regression, get_regression(result))
            return build_designed_features(kind, get_features(result, False), encoder, lookup, work)
        train_items = Subset(content, np.flatnonzero(result.learned_from))
        return kind.features(train_items, merge_settings(result.dataset, result.settings), work)

    return get_or_compute(result, ("features", by_design), build)


def get_regression(result: Result) -> RegressionResult | None:
    """Return the regression of the pool of a table. For a result from a project, it is fitted again, once."""
    if result.regression or not isinstance(get_features(result, False), TableFeatures):
        return result.regression
    return _fit_design_model(result).regression


def get_schema(result: Result) -> Schema:
    return result.schema or _fit_design_model(result).schema


def _fit_design_model(result: Result) -> DesignModel:
    def fit() -> DesignModel:
        settings = merge_settings(result.dataset, result.settings)
        return DesignModel(
            result.pool, settings, result.learned_from, get_features(result, False), get_run_context(result)
        )

    return get_or_compute(result, "design model", fit)


def _require_regression(regression: RegressionResult | None, _content: object) -> RegressionResult:
    assert regression is not None
    return regression


def _has_replicates(result: Result, items: np.ndarray) -> np.ndarray:
    if regression := get_regression(result):
        return np.full(len(items), bool(regression.responses or regression.conditional))
    return (result.groups[items] != NO_GROUP) & bool(result.design)


def _get_explainer(result: Result, by_design: bool, work: RunContext) -> Explainer[Any]:
    def build() -> Explainer[Any]:
        content, features = result.pool.content, get_features(result, by_design)
        inliers = features.train_items.rows[result.unsuspected[features.train_items.rows]]
        inliers = subsample_inliers(features, inliers if len(inliers) > 1 else features.train_items.rows)
        return build_explainer(KINDS[type(content)], features, Subset(content, inliers), work)

    return get_or_compute(result, ("explainer", by_design), build)


def _get_candidate_mask(result: Result, items: np.ndarray) -> np.ndarray:
    return result.flagged[items] | result.worth_a_look[items]


def _drop_high_scoring(result: Result, inliers: np.ndarray) -> np.ndarray:
    query_inliers = inliers[inliers < len(result)]
    if len(query_inliers) < MIN_FILTERED_COUNT:
        return inliers
    return query_inliers[
        result.scores[query_inliers] <= np.quantile(result.scores[query_inliers], MAX_NEIGHBOUR_SCORE_QUANTILE)
    ]

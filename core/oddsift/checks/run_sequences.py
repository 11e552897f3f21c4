"""The residuals in run order."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from oddsift.checks.context import CheckContext
from oddsift.checks.residuals import compute_robust_scales
from oddsift.data import Profiles
from oddsift.design.candidates import Annotation
from oddsift.design.run_order import MIN_OCCASION_COUNT, RunOrder
from oddsift.regression.effects import Factor
from oddsift.schema import lexicon
from oddsift.schema.roles import ColumnRole

MIN_POOLED_COUNT = 8
MAX_POINT_COUNT = 500
MIN_BATCH_LENGTH = 8  # items, for a drift within a batch


@dataclass(frozen=True, eq=False)
class RunSequence:
    """The items of one day, or of one segment of a long run, are one point."""

    sequence: np.ndarray  # indices of the items, first to last
    residuals: np.ndarray  # (n_sampled_items, n_features)
    points: np.ndarray  # (n_points, n_features) their medians
    starts: np.ndarray  # (n_points,) the index in `sequence` at which each point begins
    scales: np.ndarray  # (n_features,) of one item, from successive differences
    pooled_controls: np.ndarray  # their indices, if only they make up the points
    is_assumed: bool  # only the order of the rows suggests this order
    batches: Annotation | None = None  # its levels are overlaid, each from its start to its end

    def get_items(self, first: int, stop: int) -> np.ndarray:
        """Return the items of the points from `first` up to `stop`."""
        edges = np.concatenate([[0], self.starts[1:], [len(self.sequence)]])
        return self.sequence[edges[first] : edges[stop]]


def build_whole_sequence(context: CheckContext) -> RunSequence | None:
    """The effects of blocks stay in the residuals, unless the order is assumed: files are often listed by block."""
    if (order := _get_order(context)) is None:
        return None
    residuals = context.restore_effects([] if order.is_assumed else context.get_annotations(ColumnRole.BLOCK))
    return _build_sequence(context, order.items, order.places, residuals, order.is_assumed)


def build_within_batch_sequence(context: CheckContext) -> RunSequence | None:
    """An instrument that is cleaned between batches drifts within each, and not over all."""
    if (order := _get_order(context)) is None:
        return None
    for block in filter(context.follows_run_order, context.get_annotations(ColumnRole.BLOCK)):
        codes = pd.Series(block.codes[order.items])
        sizes = codes.groupby(codes).transform("size").to_numpy()
        if np.median(sizes) >= MIN_BATCH_LENGTH:
            by_phase = np.argsort((codes.groupby(codes).cumcount().to_numpy() + 0.5) / sizes, kind="stable")
            residuals, batches = context.residuals.values, Factor(block.codes[context.rows])
            pooled_mask = _find_pooled_controls(context)
            followed = (
                residuals if pooled_mask is None else np.where(pooled_mask[context.rows, None], residuals, np.nan)
            )
            residuals = residuals - batches.medians(followed)[batches.codes]
            is_assumed = order.is_assumed or len(np.unique(order.places)) <= len(block.labels)
            return _build_sequence(context, order.items[by_phase], np.arange(len(codes)), residuals, is_assumed, block)
    return None


def _get_order(context: CheckContext) -> RunOrder | None:
    """The samples of an omics matrix are listed by condition."""
    order = context.order
    return None if order and order.is_assumed and isinstance(context.content, Profiles) else order


def _build_sequence(
    context: CheckContext,
    sequence: np.ndarray,
    times: np.ndarray,
    residuals: np.ndarray,
    is_assumed: bool,
    batches: Annotation | None = None,
) -> RunSequence | None:
    """`times` has an entry for each item of `sequence`. Return None if they make too few points."""
    pooled_mask = _find_pooled_controls(context)
    indices = np.flatnonzero(np.isin(sequence, context.rows) & (True if pooled_mask is None else pooled_mask[sequence]))
    if len(indices) < MIN_POOLED_COUNT:
        return None
    _, occasions = np.unique(times[indices], return_inverse=True)
    points = Factor(occasions // (1 + occasions[-1] // MAX_POINT_COUNT))
    if points.count < (MIN_OCCASION_COUNT if pooled_mask is None else MIN_POOLED_COUNT):
        return None
    followed = residuals[np.searchsorted(context.rows, sequence[indices])]
    assert context.order is not None
    followed[:, [name == context.order.column for name in context.features.names]] = np.nan
    starts = indices[np.cumsum(points.sizes) - points.sizes]
    scales = compute_robust_scales(np.diff(followed, axis=0)) / np.sqrt(2)
    pooled = sequence[:0] if pooled_mask is None else sequence[indices]
    return RunSequence(sequence, residuals, points.medians(followed), starts, scales, pooled, is_assumed, batches)


def _find_pooled_controls(context: CheckContext) -> np.ndarray | None:
    """Return a mask of the pooled quality controls, if they are a minority and at least MIN_POOLED_COUNT."""
    for codes, labels in context.label_sets:
        pooled_mask = np.array([lexicon.is_pool(label) for label in labels])[codes]
        if MIN_POOLED_COUNT <= pooled_mask.sum() < len(pooled_mask) / 2:
            return pooled_mask
    return None

"""Curves, images and the other kinds under a design: in each space, an item becomes its residual from its group."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from oddsift.calibration import constants
from oddsift.data import Subset
from oddsift.design.levels import DesignCodes, DesignEncoding, split_rows_by_group
from oddsift.kinds.base import Features
from oddsift.kinds.curves.features import CurveFeatures
from oddsift.kinds.curves.registration import REFERENCE_QUANTILE, Registration
from oddsift.kinds.curves.views import downsample_curves
from oddsift.kinds.members import ScorerSpec, build_column_scorer, build_core_scorer
from oddsift.kinds.space import Space, Transform
from oddsift.model.placing import DesignEncoder
from oddsift.numerics.neighbours import PRECOMPUTED
from oddsift.regression.effects import Factor, fit_effects, median_polish
from oddsift.regression.group_means import MAX_LEVERAGE, GroupMeansSolver
from oddsift.regression.spreads import fit_variance_prior
from oddsift.work import RunContext

GROUP_SUBSAMPLE_SIZE = 100
REPLICATE_SUBSAMPLE_SIZE = 100
MAX_REPLICATE_COUNT = 12  # a larger group is a population, whose curves differ by more than small shifts
# Replicate curves differ most in height, which would hide a delay or a small peak from any distance between them.
TIMING = build_column_scorer("timing", "Timing and height")
SHAPE = build_core_scorer("registered", "Shape among replicates", weight=0.0)
PARTS = build_column_scorer("parts", "Proportions among replicates")
SEGMENT_COUNT = 24
# As a fraction of the median range: the base of a peak varies in ways that three replicates cannot estimate.
MIN_SEGMENT_SCALE = 0.01
PHRASES = {
    PARTS.space: "the mean of each stretch of a curve, at the delay, height and baseline of its replicates",
    TIMING.space: "each curve's delay and height against its replicates",
    SHAPE.space: "each curve's departure from its replicates, less its delay, height and baseline",
}


class DesignedFeatures(Features[Any]):
    """Residuals from the design. A space of local faults, such as spikes, holds magnitudes and is not centred."""

    def __init__(
        self,
        unadjusted: Features[Any],
        train_items: Subset[Any],
        encoder: DesignEncoder,
        scorer_specs: tuple[ScorerSpec, ...],
        work: RunContext,
    ) -> None:
        self.unadjusted, self.encoder = unadjusted, encoder
        if isinstance(unadjusted, CurveFeatures) and unadjusted.settings["distance"] == "auto":
            scorer_specs = _add_replicate_curve_scorers(scorer_specs, encoder.levels)
        self.recipe = scorer_specs
        self._registration: Registration | None = None
        self._local_spaces = {member.space for member in scorer_specs if member.local}
        self._value_test_spaces = {member.space for member in scorer_specs if member.test == "values"}
        super().__init__(train_items, unadjusted.settings, work)

    def get_default_space(self, work: RunContext) -> str:
        return self.unadjusted.main

    def fit_space(self, name: str, work: RunContext) -> Space:
        if name == TIMING.space:
            return self._fit_value_space(self._build_registered_transform(Registration.of, work), 0.0, work)
        if name == SHAPE.space:
            remainders = self._normalise_amplitudes(
                self._build_registered_transform(Registration.compute_residuals, work), work
            )
            return self._fit_row_space(remainders, "euclidean", 0.0, work)
        if name == PARTS.space:
            parts = self._normalise_amplitudes(self._build_registered_transform(_compute_segment_means, work), work)
            return self._fit_value_space(
                parts, MIN_SEGMENT_SCALE * np.median(np.ptp(parts(self.train_items, work), axis=1)), work
            )
        unadjusted = self.unadjusted.space(name, work)

        def points(items: Subset[Any], work: RunContext) -> np.ndarray:
            return unadjusted.as_points(self.unadjusted.get_rows(name, items, work))

        if name in self._local_spaces:
            magnitudes = (
                self._normalise_by_group(points, work) if isinstance(self.unadjusted, CurveFeatures) else points
            )
            return Space.from_transform(self.train_items, magnitudes, work, unadjusted.min_scales)
        work.progress("Fitting the design")
        if name in self._value_test_spaces:
            return self._fit_value_space(points, unadjusted.min_scales, work)
        metric = "euclidean" if unadjusted.metric == PRECOMPUTED else unadjusted.metric
        rows = self._normalise_amplitudes(points, work) if name == "l2" and TIMING in self.recipe else points
        return self._fit_row_space(rows, metric, unadjusted.min_scales, work)

    def _normalise_by_group(self, magnitudes: Transform, work: RunContext) -> Transform:
        """Divide `magnitudes` by their group's excess: a peak that most of a group have is an effect, not a fault."""
        train_magnitudes = pd.DataFrame(magnitudes(self.train_items, work))
        group_medians = train_magnitudes.groupby(self.encoder.get_codes(self.train_items).groups).quantile(
            0.5, interpolation="lower"
        )
        excess = (
            (group_medians / train_magnitudes.median().clip(lower=1)).reindex(range(len(self.encoder.levels))).fillna(1)
        )
        divisors = excess.clip(lower=1).to_numpy()
        return lambda items, work: magnitudes(items, work) / divisors[self.encoder.get_codes(items).groups]

    def _fit_row_space(self, points: Transform, metric: str, min_scales: np.ndarray | float, work: RunContext) -> Space:
        train_items = self.train_items
        rows, design_codes = points(train_items, work), self.encoder.get_codes(train_items)
        centres = _GroupCentroids(rows, self.encoder.levels, design_codes)

        def transform(items: Subset[Any], work: RunContext) -> np.ndarray:
            return centres.residuals(
                points(items, work), self.encoder.get_codes(items), items.find_indices_in(train_items)
            )

        residuals = centres.residuals(rows, design_codes, np.arange(len(rows)))
        null_scale = _estimate_null_scale(residuals, design_codes.groups) if metric == "euclidean" else 0.0
        min_scales = np.maximum(min_scales, null_scale)
        return Space(residuals, transform, metric, None, min_scales, mates=_find_next_in_group(design_codes.groups))

    def _fit_value_space(self, points: Transform, min_scales: np.ndarray | float, work: RunContext) -> Space:
        train_items = self.train_items
        solver = GroupMeansSolver(
            points(train_items, work), self.encoder.levels, self.encoder.get_codes(train_items), min_scales
        )

        def compute_deviates(items: Subset[Any], work: RunContext) -> np.ndarray:
            return solver.residuals(
                points(items, work), self.encoder.get_codes(items), items.find_indices_in(train_items)
            ).deviates

        return Space(
            compute_deviates(train_items, work),
            compute_deviates,
            "euclidean",
            None,
            solver.min_scales,
            solver.df_fraction,
        )

    def _build_registered_transform(
        self, part: Callable[[Registration, np.ndarray, np.ndarray], np.ndarray], work: RunContext
    ) -> Transform:
        fitted = self._get_registration(work)
        return lambda items, work: part(
            fitted, self.unadjusted.get_rows("l2", items, work), self.encoder.get_codes(items).groups
        )

    def _normalise_amplitudes(self, rows: Transform, work: RunContext) -> Transform:
        """Scale down `rows` in groups of unusually large amplitude, whose replicates may also differ by more."""
        amplitudes = self._get_registration(work).amplitudes
        excess = (amplitudes / (np.quantile(amplitudes, REFERENCE_QUANTILE) or np.inf)).clip(1)
        return lambda items, work: rows(items, work) / excess[self.encoder.get_codes(items).groups, None]

    def _get_registration(self, work: RunContext) -> Registration:
        if self._registration is None:
            groups = Factor(self.encoder.get_codes(self.train_items).groups, len(self.encoder.levels))
            group_medians = groups.medians(self.unadjusted.get_rows("l2", self.train_items, work))
            self._registration = Registration(
                group_medians.reshape(groups.count, len(self.train_items.content.channels), -1)
            )
        return self._registration

    def phrase(self, space: str) -> str:
        if space in PHRASES:
            return PHRASES[space]
        within = "" if space in self._local_spaces else ", less what the design expects"
        return f"{self.unadjusted.phrase(space)}{within}"

    def steps(self) -> list[str]:
        return ["Spreads were pooled across groups, with each group's own shrunk towards the others'."]

    def compute_missing_fractions(self, items: Subset[Any]) -> np.ndarray:
        return self.unadjusted.compute_missing_fractions(items)


def _add_replicate_curve_scorers(
    scorer_specs: tuple[ScorerSpec, ...], encoding: DesignEncoding
) -> tuple[ScorerSpec, ...]:
    """Adapt `scorer_specs` to the group sizes. Texture variance differs by curve, and only large groups estimate it."""
    if np.median(encoding.sizes) < constants.MIN_GROUP_SIZE_FOR_SCALE:
        scorer_specs = tuple(member for member in scorer_specs if member.space != "shares")
    return (*scorer_specs, TIMING, SHAPE, PARTS) if np.median(encoding.sizes) <= MAX_REPLICATE_COUNT else scorer_specs


def _compute_segment_means(registration: Registration, rows: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Return segment means of the aligned curves. Unlike residuals, they have a level for the variance trend.

    The segments overlap, since a sharp boundary through a peak would amplify its slightest delay.
    """
    from scipy.ndimage import uniform_filter1d

    curves = registration.aligned(rows, groups)
    curves = uniform_filter1d(curves, max(curves.shape[-1] // SEGMENT_COUNT, 1))
    return downsample_curves(curves, SEGMENT_COUNT).reshape(len(rows), -1)


def _find_next_in_group(groups: np.ndarray) -> np.ndarray:
    """Return, for each item, the index of the next item of its group, cyclically."""
    order = np.argsort(groups, kind="stable")
    starts = np.flatnonzero(np.diff(groups[order], prepend=-1))
    following, next_indices = np.arange(1, len(order) + 1), np.empty_like(order)
    following[np.append(starts[1:], len(order)) - 1] = starts
    next_indices[order] = order[following]
    return next_indices


def _estimate_null_scale(residuals: np.ndarray, groups: np.ndarray) -> float:
    """Return the null standard deviation of a residual's norm, in the groups of lowest effective dimension.

    Blanks differ by noise alone and have nearly equal norms. They must not set the threshold for curves that vary.
    """
    large = [rows for rows in split_rows_by_group(groups).values() if len(rows) >= constants.MIN_GROUP_SIZE_FOR_SCALE]
    scales = []
    for rows in [np.arange(len(residuals)), *large[:GROUP_SUBSAMPLE_SIZE]]:
        sample = residuals[rows[:: 1 + len(rows) // REPLICATE_SUBSAMPLE_SIZE]].astype(float)
        norms = np.linalg.norm(sample, axis=1)
        sample = sample[norms <= constants.REPLICATE_OUTLIER_Z_THRESHOLD * np.median(norms)]
        products = sample @ sample.T
        # The mean square of the products of two residuals estimates the trace of the squared covariance.
        trace, squared = np.diag(products).mean(), products[np.triu_indices(len(sample), 1)].var()
        scales.append(np.sqrt(squared / trace) if trace else 0.0)
    return float(max(scales[0], np.quantile(scales, constants.GROUP_SCALE_QUANTILE)))


class _GroupCentroids:
    """Like GroupMeansSolver, but a whole row is an inlier or an outlier. Residuals keep the units of the space."""

    def __init__(self, rows: np.ndarray, encoding: DesignEncoding, design_codes: DesignCodes) -> None:
        groups = Factor(design_codes.groups, len(encoding))
        batches = [
            Factor(codes, count) for codes, count in zip(design_codes.batches, encoding.batch_counts, strict=True)
        ]
        norms = np.linalg.norm(rows - median_polish(rows, groups, batches), axis=1, keepdims=True)
        group_medians = np.where(groups.sizes[:, None] >= constants.MIN_GROUP_SIZE_FOR_SCALE, groups.medians(norms), 0)
        lower, upper = np.quantile(norms, [0.25, 0.75])
        baseline = np.maximum(upper, group_medians)[groups.codes]
        limits = constants.REPLICATE_CANDIDATE_Z_THRESHOLD * baseline
        # In high dimensions the norms concentrate, so a far smaller excess is an outlier that would bias its group.
        fence = baseline + constants.REPLICATE_CANDIDATE_Z_THRESHOLD * (upper - lower)
        self._inlier_mask = ~groups.select_minority(norms, norms > np.minimum(limits, fence), groups.sizes[:, None])
        self._effects = fit_effects(rows, np.broadcast_to(self._inlier_mask, rows.shape), groups, batches)
        residuals, df = self._standardise(rows, design_codes, self._inlier_mask)
        self._squares = np.minimum((residuals**2).sum(axis=1, keepdims=True), limits**2)
        self._sums, self._df = groups.sums(self._squares * df), groups.sums(df)
        unit_levels = np.ones(self._sums.shape)
        self._variance_prior = fit_variance_prior(self._sums, self._df, unit_levels, unit_levels)

    def residuals(self, rows: np.ndarray, design_codes: DesignCodes, train_indices: np.ndarray) -> np.ndarray:
        train_mask, groups = (train_indices >= 0)[:, None], design_codes.groups
        residuals, _ = self._standardise(rows, design_codes, self._inlier_mask[train_indices] & train_mask)
        df = (self._df[groups] - train_mask).clip(0)
        squares = (self._sums[groups] - train_mask * self._squares[train_indices]).clip(0) * (df > 0)
        relative = (
            self._variance_prior.compute_moderated_variances(squares, df, groups) / self._variance_prior.trend[groups]
        )
        return (residuals / np.sqrt(relative)).astype(rows.dtype)

    def _standardise(
        self, rows: np.ndarray, design_codes: DesignCodes, inlier_mask: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        leverages = self._effects.compute_leverages(design_codes.groups, design_codes.batches).clip(max=MAX_LEVERAGE)
        residuals = rows - self._effects.expected(design_codes.groups, design_codes.batches)
        residuals /= np.sqrt(np.where(inlier_mask, 1 - leverages, 1 + leverages))
        return residuals, np.where(inlier_mask, 1 - leverages.mean(axis=1, keepdims=True), 1)

"""Which of an item's named values deviates, and what was expected instead."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from oddsift.kinds.base import ExplanationContext
from oddsift.kinds.details import Comparison
from oddsift.kinds.facts import CONDITIONAL_OUTLIER, CONSISTENT_EXTREME, OUT_OF_RANGE, Quantity, ValueFacts
from oddsift.kinds.values.pattern import (
    LINEAR_Z_THRESHOLD,
    MAX_REPORTED_COUNT,
    GaussianModel,
    NeighbourModel,
    Residuals,
    compute_residuals,
    estimate_residual_scales,
)
from oddsift.numerics.scaling import RobustScaler, compute_sorted_quantiles, count_decimals
from oddsift.parallel import create_chunk_slices, map_in_threads
from oddsift.progress import Progress

STAGE = "Finding the reasons"
# A value is reported beyond this z-score, or beyond the Bonferroni threshold at THRESHOLD_ALPHA.
MIN_Z_THRESHOLD = 3.0
THRESHOLD_ALPHA = 0.05
MAX_REFINED_COUNT = 500  # outlier candidates that are also checked by the slower NeighbourModel
MIN_PARTIAL_CORRELATION = 0.3  # at which one other value is reported as the predictor of an expectation
NORMAL_RANGE = (0.025, 0.975)
BLOCK_CELLS = 200_000


class ValueExplainer:
    """`normal` is (items, quantities), with NaN where missing."""

    def __init__(
        self,
        quantities: Sequence[Quantity],
        normal: np.ndarray,
        min_scales: np.ndarray | float = 0.0,
    ) -> None:
        self._normal = normal
        self._linear_scaler = RobustScaler.fit(normal, straighten=False, min_scale=min_scales)
        self._model = GaussianModel.fit(normal, RobustScaler.fit(normal, min_scale=min_scales))
        self._residual_scales = estimate_residual_scales(self._model, normal, min_scales)
        self._local_model = NeighbourModel(self._model, normal)
        # The more columns, the further out the furthest of them lies by chance.
        self._z_threshold = max(MIN_Z_THRESHOLD, float(ndtri(1 - THRESHOLD_ALPHA / (2 * len(quantities)))))
        described = zip(quantities, self._model.scaler.spread.tolist(), count_decimals(normal).tolist(), strict=True)
        self.quantities = [
            replace(quantity, spread=scale, decimals=decimal_count) for quantity, scale, decimal_count in described
        ]

    def residuals(
        self,
        observed: np.ndarray,
        candidate_mask: np.ndarray,
        flagged_columns: np.ndarray | None = None,
    ) -> Residuals:
        # Nothing can be expected of a column in which no normal item has a value.
        observed = np.where(np.isnan(self._model.low), np.nan, observed)
        outlier_mask = np.abs(self._linear_scaler.apply(observed)) > max(LINEAR_Z_THRESHOLD, self._z_threshold)
        if flagged_columns is not None:
            outlier_mask[np.flatnonzero(flagged_columns >= 0), flagged_columns[flagged_columns >= 0]] = True
        residuals = compute_residuals(self._model, observed, self._residual_scales, self._z_threshold, outlier_mask)
        for row in np.flatnonzero(candidate_mask).tolist():
            self._local_model.refine(residuals, row, observed[row], self._z_threshold)
        return residuals

    def facts(self, values: np.ndarray, context: ExplanationContext, progress: Progress) -> ValueFacts:
        refine_mask = context.suspect & (np.cumsum(context.suspect) <= MAX_REFINED_COUNT)

        def summarise_block(block: slice) -> tuple[np.ndarray, ...]:
            flagged_columns = None if context.columns is None else context.columns[block]
            return self._select_largest_deviations(
                values[block], self.residuals(values[block], refine_mask[block], flagged_columns)
            )

        blocks = create_chunk_slices(len(values), BLOCK_CELLS // values.shape[1])
        unusual, *largest_deviations = map(
            np.concatenate, zip(*map_in_threads(summarise_block, blocks, progress, STAGE), strict=True)
        )
        return ValueFacts(self.quantities, unusual, context.suspect, *largest_deviations)

    def comparison(self, values: np.ndarray, context: ExplanationContext) -> Comparison:
        """For `values` of one item, as (1, quantities)."""
        residuals, ordered = self.residuals(values, context.suspect), np.sort(self._normal, axis=0)
        low, high = (compute_sorted_quantiles(ordered, probability) for probability in NORMAL_RANGE)
        names = tuple(quantity.name for quantity in self.quantities)
        return Comparison(
            names,
            values[0],
            residuals.expected[0],
            compute_sorted_quantiles(ordered, 0.5),
            low,
            high,
            residuals.deviation[0],
        )

    def standardise(self, values: np.ndarray) -> np.ndarray:
        """Return each of `values` in robust standard deviations of its own column."""
        return self._linear_scaler.apply(values)

    def _select_largest_deviations(self, values: np.ndarray, residuals: Residuals) -> tuple[np.ndarray, ...]:
        """The count of unusual values, then the remaining fields of ValueFacts."""
        abs_deviations, rows = np.abs(residuals.deviation), np.arange(len(values))[:, None]
        unusual = (abs_deviations > self._z_threshold).sum(axis=1)
        columns = np.full((len(values), min(MAX_REPORTED_COUNT, values.shape[1])), -1, np.int32)
        observed_mask = ~np.isnan(values)
        columns[:, 0] = np.where(
            observed_mask.any(axis=1), np.where(observed_mask, abs_deviations, -1).argmax(axis=1), -1
        )
        multi_outlier_rows = np.flatnonzero(unusual > 1)
        ranked = np.argsort(-abs_deviations[multi_outlier_rows], axis=1, kind="stable")[:, : columns.shape[1]]
        columns[multi_outlier_rows] = np.where(
            np.arange(columns.shape[1]) < unusual[multi_outlier_rows, None], ranked, -1
        )
        masks_by_type = {
            CONSISTENT_EXTREME: residuals.consistent_mask,
            CONDITIONAL_OUTLIER: residuals.inconsistent_mask,
        }
        departures = np.select(
            [cells[rows, columns] for cells in masks_by_type.values()], list(masks_by_type), OUT_OF_RANGE
        )
        partners = np.full_like(columns, -1)
        inconsistent_cells = np.nonzero((departures == CONDITIONAL_OUTLIER) & (columns >= 0))
        partners[inconsistent_cells] = self._find_partners(
            columns[inconsistent_cells],
            ~observed_mask[inconsistent_cells[0]] | (abs_deviations[inconsistent_cells[0]] > self._z_threshold),
        )
        expected = residuals.expected[rows, columns]
        return unusual, columns, values[rows, columns], expected, departures, partners, values[rows, partners]

    def _find_partners(self, columns: np.ndarray, unusable: np.ndarray) -> np.ndarray:
        """Return the strongest predictor of each of `columns`, or -1."""
        gaussian, column_mask = self._model.gaussian, columns[:, None] == np.arange(unusable.shape[1])
        abs_precisions = np.abs(gaussian.solve(column_mask.astype(float))) / np.sqrt(gaussian.precisions)
        partial_correlations = np.where(unusable, 0, abs_precisions / abs_precisions[column_mask][:, None])
        return np.where(
            partial_correlations.max(axis=1) >= MIN_PARTIAL_CORRELATION, partial_correlations.argmax(axis=1), -1
        )

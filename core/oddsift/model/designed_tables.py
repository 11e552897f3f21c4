"""A table under a regression: each value that it explains becomes its residual, and is tested as that."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from oddsift.data import Subset, Table
from oddsift.data.design import RUN_ORDER
from oddsift.kinds.base import ExplanationContext
from oddsift.kinds.details import Comparison
from oddsift.kinds.facts import (
    AMBIGUOUS,
    CONDITIONAL_OUTLIER,
    CONSISTENT_EXTREME,
    OUT_OF_RANGE,
    SERIES_OUTLIER,
    ValueFacts,
)
from oddsift.kinds.space import Space
from oddsift.kinds.table.explain import TableExplainer
from oddsift.kinds.table.features import TableFeatures
from oddsift.model.placing import DesignEncoder
from oddsift.numerics.scaling import compute_sorted_quantiles, count_decimals
from oddsift.regression.result import RegressionResult
from oddsift.results.model_texts import describe_regression
from oddsift.work import RunContext

NORMAL_RANGE_Z = 1.96  # either side of what is expected, which holds 95% of the values
ATTRIBUTION_Z_THRESHOLD = 3.0  # a conditional residual beyond this names its value
# Two related responses have much the same conditional residual. Within this ratio, the one that is extreme by itself
# is named, or else the later column, since an axis usually comes first.
MIN_CANDIDATE_RATIO = 0.7


class DesignedTableFeatures(TableFeatures):
    """`get_regression` gives the result for all the items of a content. A response outside it keeps its values."""

    def __init__(
        self,
        unadjusted: TableFeatures,
        encoder: DesignEncoder,
        get_regression: Callable[[Any], RegressionResult],
        work: RunContext,
    ) -> None:
        self.unadjusted, self.encoder, self._get_regression = unadjusted, encoder, get_regression
        self.regression = self.get_regression(unadjusted.train_items)
        self.adjusted = self.regression.column_indices
        super().__init__(unadjusted.train_items, unadjusted.settings, work, unadjusted.columns)

    def as_table(self, items: Subset[Any], work: RunContext) -> Subset[Table]:
        return self.unadjusted.as_table(items, work)

    def get_regression(self, items: Subset[Any]) -> RegressionResult:
        full_result = self._get_regression(items.content)
        return full_result if len(items) == len(full_result) else full_result[items.rows]

    def values(self, items: Subset[Any], work: RunContext) -> np.ndarray:
        values = self.unadjusted.get_rows("values", items, work)
        if len(self.adjusted):
            values = values.copy()
            values[:, self.adjusted] = self.get_regression(items).deviates
        return values

    def get_exact_rows(self, name: str, items: Subset[Any], work: RunContext) -> np.ndarray:
        """Relations between responses hold for the studentized residuals; `values` compresses their tails."""
        rows = self.unadjusted.get_exact_rows(name, items, work)
        if len(self.adjusted):
            rows, studentized = rows.copy(), self.get_regression(items).studentized_residuals
            rows[:, self.adjusted] = np.where(np.isnan(rows[:, self.adjusted]), np.nan, studentized)
        return rows

    def fit_space(self, name: str, work: RunContext) -> Space:
        space = super().fit_space(name, work)
        if name != "values":
            return space
        min_scales = np.zeros(space.rows.shape[1])
        min_scales[self.adjusted] = [response.min_residual_scale for response in self.regression.responses]
        return replace(space, min_scales=min_scales, residual_df_fraction=self.regression.df_fraction)

    def phrase(self, space: str) -> str:
        return "the residuals from the design" if len(self.adjusted) else self.unadjusted.phrase(space)

    def steps(self) -> list[str]:
        return describe_regression(self.regression, [quantity.name for quantity in self.columns.quantities])


class DesignedTableExplainer(TableExplainer):
    """Attributes an outlier to a residual, and quotes the measured value beside the tested prediction."""

    features: DesignedTableFeatures

    def facts(self, items: Subset[Any], explanation_context: ExplanationContext, work: RunContext) -> ValueFacts:
        facts, features = super().facts(items, explanation_context, work), self.features
        regression, measured = features.get_regression(items), features.unadjusted.get_rows("values", items, work)
        rows, is_adjusted = np.arange(len(items))[:, None], np.isin(facts.columns, features.adjusted)
        # A value that misfits the other residuals was tested against what those imply, and any other against 0.
        implied, predicted = np.zeros((2, len(items), len(facts.quantities) + 1))
        implied[rows, facts.columns] = np.where(facts.departures == CONDITIONAL_OUTLIER, facts.expected, 0)
        predicted[:, features.adjusted] = regression.compute_values_at(implied[:, features.adjusted])
        is_partner_adjusted = np.isin(facts.partners, features.adjusted)
        facts = replace(
            facts,
            quantities=self._scale_quantities(facts, measured),
            observed=np.where(is_adjusted, measured[rows, facts.columns], facts.observed),
            expected=np.where(is_adjusted, predicted[rows, facts.columns], facts.expected),
            departures=np.where(
                is_adjusted & (facts.departures != CONDITIONAL_OUTLIER), OUT_OF_RANGE, facts.departures
            ),
            partner_values=np.where(is_partner_adjusted, measured[rows, facts.partners], facts.partner_values),
        )
        if explanation_context.columns is not None:
            self._quote_column_medians(facts, explanation_context.columns, items, work)
        if regression.conditional:
            self._attribute_conditional_residuals(facts, regression.conditional, items, measured, work)
        return facts

    def comparison(self, item: Subset[Any], explanation_context: ExplanationContext, work: RunContext) -> Comparison:
        comparison, features = super().comparison(item, explanation_context, work), self.features
        regression, measured = features.get_regression(item), features.unadjusted.get_rows("values", item, work)
        parts = {name: getattr(comparison, name).copy() for name in ("observed", "expected", "median", "low", "high")}
        deviation, facts = comparison.deviation.copy(), self.facts(item, explanation_context, work)
        is_non_negative = ~(features.unadjusted.get_rows("values", self.normal, work) < 0).any(axis=0)

        def fill_from_regression(result: RegressionResult, response_mask: np.ndarray) -> None:
            columns = result.column_indices[response_mask]
            parts["observed"][columns] = measured[0, columns]
            for name, z in (("expected", 0.0), ("median", 0.0), ("low", -NORMAL_RANGE_Z), ("high", NORMAL_RANGE_Z)):
                parts[name][columns] = result.compute_values_at(z)[0, response_mask]
            parts["low"][columns] = np.where(
                is_non_negative[columns], parts["low"][columns].clip(0), parts["low"][columns]
            )

        fill_from_regression(regression, np.ones(len(regression.responses), bool))
        reported_columns = facts.columns[0, : min(facts.unusual[0], facts.columns.shape[1])]
        if regression.conditional:
            is_attributed = np.isin(regression.conditional.column_indices, reported_columns)
            is_attributed &= np.abs(regression.conditional.deviates[0]) > ATTRIBUTION_Z_THRESHOLD
            fill_from_regression(regression.conditional, is_attributed)
            deviation[regression.conditional.column_indices[is_attributed]] = regression.conditional.deviates[
                0, is_attributed
            ]
        is_numeric = reported_columns < features.columns.numeric.sum()
        parts["expected"][reported_columns[is_numeric]] = facts.expected[0, : len(reported_columns)][is_numeric]
        return replace(comparison, deviation=deviation, **parts)

    def deviations(self, items: Subset[Any], candidate_mask: np.ndarray, work: RunContext) -> np.ndarray:
        deviations, conditional = (
            super().deviations(items, candidate_mask, work),
            self.features.get_regression(items).conditional,
        )
        if conditional:
            marginal = deviations[:, conditional.column_indices]
            is_more_extreme = candidate_mask[:, None] & (np.abs(conditional.deviates) > np.abs(marginal))
            deviations[:, conditional.column_indices] = np.where(is_more_extreme, conditional.deviates, marginal)
        return deviations

    def _scale_quantities(self, facts: ValueFacts, measured: np.ndarray) -> list[Any]:
        """The scale of the residuals, as measured, decides how many digits a reason quotes."""
        quantities, regression = list(facts.quantities), self.features.regression
        for result in filter(None, (regression, regression.conditional)):
            sample = result[np.arange(0, len(result), 1 + len(result) // 2000)]
            scales = np.nanquantile(sample.compute_values_at(1.0) - sample.predicted, 0.25, axis=0)
            decimals = count_decimals(measured[:, result.column_indices])
            for column, scale, decimal_count in zip(result.column_indices, scales, decimals, strict=True):
                quantities[column] = replace(quantities[column], spread=float(scale), decimals=int(decimal_count))
        return quantities

    def _quote_column_medians(
        self, facts: ValueFacts, attributed_columns: np.ndarray, items: Subset[Any], work: RunContext
    ) -> None:
        """Quote the column median for attributed values with small residuals, which were tested as measured."""
        rows, slots = np.nonzero(
            (facts.columns == attributed_columns[:, None]) & np.isin(facts.columns, self.features.adjusted)
        )
        is_small = (
            np.abs(self.features.get_rows("values", items, work)[rows, attributed_columns[rows]])
            < ATTRIBUTION_Z_THRESHOLD
        )
        if is_small.any():
            medians = compute_sorted_quantiles(
                np.sort(self.features.unadjusted.get_rows("values", self.normal, work), axis=0), 0.5
            )
            cells = rows[is_small], slots[is_small]
            facts.expected[cells], facts.departures[cells] = medians[facts.columns[cells]], CONSISTENT_EXTREME

    def _attribute_conditional_residuals(
        self,
        facts: ValueFacts,
        conditional: RegressionResult,
        items: Subset[Any],
        measured: np.ndarray,
        work: RunContext,
    ) -> None:
        """Report the value with the extreme conditional residual, unless another value of the item is out of range."""
        abs_deviates = np.nan_to_num(np.abs(conditional.deviates))
        rows = np.flatnonzero(facts.suspect & (abs_deviates.max(axis=1) > ATTRIBUTION_Z_THRESHOLD))
        marginal = np.nan_to_num(np.abs(self._values.standardise(self.features.get_rows("values", items, work)[rows])))
        indices = {quantity.name: index for index, quantity in enumerate(facts.quantities)}
        predicted = conditional[rows].predicted
        for row, row_marginal, row_predicted in zip(rows.tolist(), marginal, predicted, strict=True):
            is_candidate = abs_deviates[row] >= max(
                MIN_CANDIDATE_RATIO * abs_deviates[row].max(), ATTRIBUTION_Z_THRESHOLD
            )
            extremes = np.where(is_candidate, row_marginal[conditional.column_indices].clip(ATTRIBUTION_Z_THRESHOLD), 0)
            response_index = int(np.flatnonzero(extremes == extremes.max())[-1])
            response = conditional.responses[response_index]
            column, is_out_of_range = (
                response.column_index,
                facts.unusual[row] and facts.departures[row, 0] != CONDITIONAL_OUTLIER,
            )
            if is_out_of_range and (facts.columns[row, 0] != column or facts.unusual[row] > 1):
                continue
            partners = [indices[name] for name in response.columns if name in indices]
            partner = partners[0] if partners else -1
            departure = AMBIGUOUS if len(partners) == 1 and not is_out_of_range else CONDITIONAL_OUTLIER
            facts.unusual[row], facts.columns[row] = 1, -1
            facts.columns[row, 0], facts.observed[row, 0] = column, measured[row, column]
            facts.expected[row, 0] = row_predicted[response_index]
            facts.departures[row, 0] = SERIES_OUTLIER if response.columns[0] == RUN_ORDER else departure
            facts.partners[row, 0], facts.partner_values[row, 0] = partner, measured[row, partner]

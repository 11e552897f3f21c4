"""A table's reasons: which measurement deviates, in the user's own columns and cells."""

from dataclasses import replace
from typing import Any

import numpy as np

from oddsift.data import Subset, Table
from oddsift.kinds.base import Explainer, ExplanationContext
from oddsift.kinds.details import Comparison, Detail
from oddsift.kinds.facts import ValueFacts
from oddsift.kinds.table.features import TableFeatures
from oddsift.kinds.values.explain import ValueExplainer
from oddsift.work import RunContext


class TableExplainer(Explainer[TableFeatures]):
    def __init__(self, features: TableFeatures, normal: Subset[Any], work: RunContext) -> None:
        super().__init__(features, normal, work)
        self._columns = columns = features.columns
        self._sources = np.array(columns.sources)
        space = features.space("values", work)
        self._values = ValueExplainer(columns.quantities, features.values(normal, work), space.min_scales)

    def facts(self, items: Subset[Any], context: ExplanationContext, work: RunContext) -> ValueFacts:
        values = self.features.get_rows("values", items, work)
        facts = self._values.facts(values, context, work.progress)
        table = self.features.as_table(items, work)
        # Levels and angles are quoted as the user has them, and not as they were compared.
        quoted = np.array([bool(quantity.levels) for quantity in facts.quantities])
        quantities = [
            replace(original, levels=table.content.levels[original.name]) if original.levels else original
            for original in facts.quantities
        ]
        quoted[list(self._columns.angles)] = True
        if not quoted.any():
            return facts
        rows = table.rows[:, None]
        observed, partner_values = (
            np.where(quoted[columns], table.content.values[rows, self._sources[columns]], values)
            for columns, values in ((facts.columns, facts.observed), (facts.partners, facts.partner_values))
        )
        return replace(facts, quantities=quantities, observed=observed, partner_values=partner_values)

    def detail(self, item: Subset[Any], context: ExplanationContext, work: RunContext) -> Detail:
        return self.comparison(item, context, work)

    def comparison(self, item: Subset[Any], context: ExplanationContext, work: RunContext) -> Comparison:
        comparison = self._values.comparison(self.features.values(item, work), context)
        table = self.features.as_table(item, work)
        if not table.content.levels:
            return comparison
        # A category is one quantity again, whose value is its level.
        numeric = np.array([not quantity.levels for quantity in self._columns.quantities])
        categories = np.flatnonzero(~self._columns.numeric)
        modal_levels = np.array([self._columns.get_modal_level(column) for column in categories.tolist()])
        abs_deviations = self._aggregate_by_measurement(comparison.deviation[None], table)[0, categories]
        statistics = (comparison.expected, comparison.median, comparison.low, comparison.high)
        expected, median, low, high = (np.append(part[numeric], modal_levels) for part in statistics)
        return Comparison(
            (*np.array(comparison.names)[numeric].tolist(), *(table.content.names[column] for column in categories)),
            np.append(comparison.observed[numeric], table.content.values[table.rows[0], categories]),
            expected,
            median,
            low,
            high,
            np.append(comparison.deviation[numeric], np.nan_to_num(abs_deviations)),
        )

    def deviations(self, items: Subset[Table], candidate_mask: np.ndarray, work: RunContext) -> np.ndarray:
        """(items, the table's measurements): each cell's signed deviation in robust standard deviations, NaN where
        missing.
        """
        values = self.features.values(items, work)
        return self._aggregate_by_measurement(self._values.residuals(values, candidate_mask).deviation, items)

    def _aggregate_by_measurement(self, deviations: np.ndarray, items: Subset[Table]) -> np.ndarray:
        """A category takes the size of its worst level's."""
        numeric = self._columns.numeric
        aggregated = np.empty((len(items), len(numeric)))
        aggregated[:, numeric] = deviations[:, : numeric.sum()]
        for column in np.flatnonzero(~numeric):
            aggregated[:, column] = np.abs(deviations[:, self._sources == column]).max(axis=1)
        return np.where(np.isnan(items.pick(items.content.values)), np.nan, aggregated)

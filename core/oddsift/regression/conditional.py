"""Regresses a response on its partners and the run order, as well as on the design."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from oddsift.progress import Progress
from oddsift.regression.normalisers import find_normalisers
from oddsift.regression.partners import find_partners, find_smooth_columns
from oddsift.regression.predictors import Predictor, Predictors, cross_codes
from oddsift.regression.response import MixedModel
from oddsift.regression.result import RegressionResult, TermEffect
from oddsift.regression.search import SelectionThreshold
from oddsift.regression.table import STAGE, DesignSpec, compute_max_model_count
from oddsift.regression.terms import TermKind
from oddsift.regression.transforms import Scale

# With less gain, a response's residual is much the same as its value, and a second test only uses up error rate.
PARTNER_THRESHOLD = SelectionThreshold(min_log_likelihood_gain=2.5, max_variance_ratio=0.9)
MAX_UNUSED_COUNT = 2  # a factor that shows no effect by itself may show one given the partners, so some are tried again
MIN_REPLICATE_DF_FRACTION = 0.4  # below this, the crossed factors leave too few replicates to compare a pair within


@dataclass(frozen=True, eq=False)
class RunOrderAxis:
    name: str
    ranks: np.ndarray  # (n_rows,) NaN where unknown
    is_listing: bool  # only the order of the rows suggests it


class ConditionalModels:
    """A model for each response that has partners. `untested_columns` had partners, but no model was afforded.

    `values` (n_rows, n_columns) are as measured, and `residuals` the same less what the design explains; they are NaN
    throughout a column that is no response. `design_columns` has the predictors that explain each response.
    """

    def __init__(
        self,
        values: np.ndarray,
        residuals: np.ndarray,
        names: Sequence[str],
        design_columns: Mapping[int, Sequence[str]],
        spec: DesignSpec,
        run_order: RunOrderAxis | None,
        progress: Progress,
    ) -> None:
        self._names, self._run_order = names, run_order
        self._normalisers = find_normalisers(values, _get_response_columns(residuals), _encode_replicates(spec))
        partners = self._find_partners(residuals)
        max_count = compute_max_model_count(len(values))
        self.untested_columns = list(partners)[max_count:]
        self._models: list[MixedModel] = []
        all_predictors = self._add_partners(spec.predictors, values, run_order.ranks if run_order else None)
        for step, (column, own) in enumerate(list(partners.items())[:max_count]):
            progress(STAGE, step / min(len(partners), max_count))
            used = design_columns.get(column, ())
            unused = [name for name in spec.predictors.columns if name not in used][:MAX_UNUSED_COUNT]
            predictors = all_predictors.select([own[0], *used, *own[1:], *unused])
            normaliser = self._normalisers.get(column)
            model = MixedModel.fit(
                self._get_readings(values, column, predictors, own),
                predictors,
                dict.fromkeys([*own, *unused], PARTNER_THRESHOLD),
                column_index=column,
                fixed_scale=normaliser and (Scale.LOGARITHMIC if normaliser.is_ratio else Scale.LINEAR),
            )
            if model and (normaliser or set(own) & set(model.summary.columns)):
                self._models.append(model)
        self.result = self._stack([model.result for model in self._models], values)

    def predict(self, values: np.ndarray, design: Predictors) -> RegressionResult:
        """New rows have no rank in the run order, so a response that follows it gets no residual."""
        predictors, results = self._add_partners(design, values, np.full(len(values), np.nan)), []
        for model in self._models:
            partners = [name for name in model.summary.columns if name not in design.columns]
            readings = self._get_readings(values, model.summary.column_index, predictors, partners)
            results.append(model.predict(readings, predictors))
        return self._stack(results, values)

    def _find_partners(self, residuals: np.ndarray) -> dict[int, list[str]]:
        found = find_partners(residuals)
        for column, normaliser in self._normalisers.items():
            others = [index for index in found.get(column, []) if index != normaliser.column_index]
            found[column] = [normaliser.column_index, *others]
            if found.get(normaliser.column_index, [None])[0] in self._normalisers:  # it would be the same test again
                del found[normaliser.column_index]
        partners = {column: [self._names[index] for index in indices] for column, indices in found.items()}
        if run_order := self._run_order:
            order = np.argsort(run_order.ranks, kind="stable")[: np.count_nonzero(~np.isnan(run_order.ranks))]
            for column in find_smooth_columns(residuals[order], run_order.is_listing):
                partners[column] = [run_order.name, *partners.get(column, [])[:1]]
        return partners

    def _add_partners(self, design: Predictors, values: np.ndarray, ranks: np.ndarray | None) -> Predictors:
        columns = {name: Predictor(positions=column) for name, column in zip(self._names, values.T, strict=True)}
        if self._run_order:
            columns[self._run_order.name] = Predictor(positions=ranks)
        return Predictors({**columns, **design.columns}, len(values))

    def _get_readings(
        self, values: np.ndarray, column: int, predictors: Predictors, partners: Sequence[str]
    ) -> np.ndarray:
        """Return `column` less its normaliser, and NaN where one of `partners` is missing."""
        readings = values[:, column]
        if normaliser := self._normalisers.get(column):
            readings = normaliser.apply(readings, values)
        return np.where(
            np.any([np.isnan(predictors.get_positions(name)) for name in partners], axis=0), np.nan, readings
        )

    def _stack(self, results: Sequence[RegressionResult], values: np.ndarray) -> RegressionResult:
        return RegressionResult.stack_responses([self._restore(result, values) for result in results], len(values))

    def _restore(self, result: RegressionResult, values: np.ndarray) -> RegressionResult:
        """Put the normaliser back, as the first term."""
        (response,) = result.responses
        if not (normaliser := self._normalisers.get(response.column_index)):
            return result
        restored = normaliser.restore(result, values)
        offsets = np.nan_to_num(restored.centres - result.centres)[:, 0]
        fraction = normaliser.variance_fraction
        terms = [replace(term, variance_fraction=term.variance_fraction * (1 - fraction)) for term in response.terms]
        offset = TermEffect((self._names[normaliser.column_index],), TermKind.NORMALISER, 0.0, fraction, offsets)
        return replace(restored, responses=(replace(response, terms=(offset, *terms)),))


def _get_response_columns(residuals: np.ndarray) -> list[int]:
    return np.flatnonzero(~np.isnan(residuals[:1000]).all(axis=0)).tolist()


def _encode_replicates(spec: DesignSpec) -> np.ndarray:
    """Return the crossing of the leading factors, as far as it leaves replicates."""
    row_count = spec.predictors.row_count
    groups = np.zeros(row_count, int)
    for column in spec.predictors.columns.values():
        crossed = groups if column.codes is None else cross_codes([groups, column.codes], row_count)
        if crossed.max() < (1 - MIN_REPLICATE_DF_FRACTION) * row_count:
            groups = crossed
    return groups

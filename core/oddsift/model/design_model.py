"""Fits the regression of a data set on the predictors of its schema, and scores other data under it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from oddsift.data import Dataset, Design, Subset, Table
from oddsift.data.dates import are_dates
from oddsift.data.design import RUN_ORDER, STEM
from oddsift.data.labels import encode_levels, require_column
from oddsift.design.candidates import numbered_replicates
from oddsift.design.levels import NO_GROUP, DesignEncoding
from oddsift.design.run_order import run_order
from oddsift.kinds.base import Features
from oddsift.kinds.table.features import TableFeatures
from oddsift.model.design_summary import MIN_SERIES_LENGTH, summarise_design
from oddsift.model.encoding import PredictorEncoder
from oddsift.model.implicit_replicates import find_position_pattern
from oddsift.regression import partners
from oddsift.regression.conditional import ConditionalModels, RunOrderAxis
from oddsift.regression.group_means import GroupMeansModel
from oddsift.regression.predictors import cross_codes
from oddsift.regression.result import RegressionResult
from oddsift.regression.screening import compute_normal_scores, run_f_test
from oddsift.regression.search import SelectionThreshold
from oddsift.regression.table import (
    DesignSpec,
    compute_max_model_count,
    fit_design_models,
    screen_responses,
)
from oddsift.schema import lexicon
from oddsift.schema.inference import infer_schema
from oddsift.schema.roles import PREDICTOR_ROLES, ColumnRole
from oddsift.settings import NONE, parse_column_names
from oddsift.wording import format_list
from oddsift.work import RunContext


@dataclass(frozen=True)
class DesignParameters:
    # A predictor must gain this much log-likelihood, and the logarithm of the number of responses more.
    threshold: SelectionThreshold = SelectionThreshold(min_log_likelihood_gain=1.5, max_variance_ratio=0.95)
    # Among many responses, or on the map of other kinds of data, some label nearly always goes a little with one.
    wide_threshold: SelectionThreshold = SelectionThreshold(min_log_likelihood_gain=1.5, max_variance_ratio=0.8)
    strict_threshold: SelectionThreshold = SelectionThreshold(min_log_likelihood_gain=4.0, max_variance_ratio=0.8)
    max_few_response_count: int = 3
    max_screened_count: int = 100  # responses, spread evenly, in which a design is looked for
    min_map_variance_fraction: float = 0.15  # a dimension of the map with less is no ground for a design
    max_series_date_count: int = 20  # more dates are a run of controls, whose drift is a finding
    # A response that the design explains less of than this keeps its own values, and so all its degrees of freedom.
    group_means_alpha: float = 0.01
    min_group_means_fraction: float = 0.05
    group_means_row_count: int = 20_000
    max_technical_replicate_count: int = 6


PARAMETERS = DesignParameters()


class DesignModel:
    """`features` are those of all the training items, without a design.

    For a table, `regression` has every item of `dataset`. For other kinds the regression only finds the `design`, on
    the leading dimensions of the map, and `regression` is None.
    """

    design: Design

    def __init__(
        self,
        dataset: Dataset,
        settings: Mapping[str, Any],
        train_mask: np.ndarray,
        features: Features[Any],
        work: RunContext,
    ) -> None:
        self._dataset, self._train_mask, self._features = dataset, train_mask, features
        self._settings = settings
        self._is_table = isinstance(features, TableFeatures)
        self.schema = infer_schema(dataset, settings, train_mask)
        values, columns = self._get_responses(work)
        names = self.schema.get_columns(*PREDICTOR_ROLES)
        is_group_given = bool(parse_column_names(settings.get("group")))
        self._fit_design(names, values, columns, work)
        if not (is_group_given or self.design.grouping or self.design.series_axis):
            self._fit_implicit_replicates(names, values, columns, work)
        self.design = replace(self.design, guessed=not (is_group_given or self._has_fixed_predictor()))
        self._group_means: GroupMeansModel | None = None
        self._conditional: ConditionalModels | None = None
        self.levels = DesignEncoding(
            dataset, self.design, train_mask, MIN_SERIES_LENGTH if self.design.series_axis else 2
        )
        self.regression: RegressionResult | None = None
        if self._is_table:
            self.regression = self._fit_table(values, columns, work)

    def score(self, dataset: Dataset, items: Subset[Any], work: RunContext) -> RegressionResult:
        """Return the regression of `items`, which had no part in the fit. Their annotations are in `dataset`."""
        predictors = self._encoder.encode(dataset)[items.rows]
        values = self._features.get_rows("values", items, work)
        results = [model.predict(values[:, column], predictors) for column, model in self._models.items()]
        if self._group_means:
            results.append(self._group_means.predict(values, self.levels.places(dataset)[items.rows]))
        result = RegressionResult.stack_responses(results, len(items))
        if not self._conditional:
            return result
        exact_values = self._features.get_exact_rows("values", items, work)[:, : len(self._names)]
        return replace(result, conditional=self._conditional.predict(exact_values, predictors))

    def _get_responses(self, work: RunContext) -> tuple[np.ndarray, list[int]]:
        """Return the training values, as (n_train_rows, n_columns), and the columns that are numeric responses."""
        features = self._features
        if not isinstance(features, TableFeatures):
            space = features.space(features.main, work)
            count = max(1, int((space.embedding.shares >= PARAMETERS.min_map_variance_fraction).sum()))
            return space.embedding.coordinates(space.rows)[:, :count].astype(float), list(range(count))
        self._names = [quantity.name for quantity in features.columns.quantities if not quantity.levels]
        columns = [
            index
            for index, name in enumerate(self._names)
            if index not in features.columns.angles and self.schema.roles.get(name) not in PREDICTOR_ROLES
        ]
        return features.space("values", work).rows, columns

    def _has_fixed_predictor(self) -> bool:
        return any(name in self.schema.fixed_columns for name in self.schema.get_columns(*PREDICTOR_ROLES))

    def _fit_design(self, names: list[str], values: np.ndarray, columns: list[int], work: RunContext) -> None:
        schema, train_rows = self.schema, np.flatnonzero(self._train_mask)
        numeric_names = schema.get_columns(ColumnRole.FACTOR, ColumnRole.COVARIATE) if self._is_table else []
        numeric_names += [name for name in names if self._is_table and self._is_date_axis(name, names)]
        if parse_column_names(self._settings.get("series_axis")) == (NONE,):
            numeric_names = [
                name
                for name in numeric_names
                if name == schema.dose_column or schema.roles[name] is ColumnRole.COVARIATE
            ]
        given_groups = [
            require_column(self._dataset, name)
            for name in parse_column_names(self._settings.get("group"))
            if name != NONE
        ]
        numeric_names = [
            name for name in numeric_names if name not in given_groups or _has_replicates(self._dataset, name)
        ]
        self._encoder = PredictorEncoder(self._dataset, names, numeric_names, train_rows)
        predictors = self._encoder.predictors[train_rows]
        thresholds = {
            name: self._get_threshold(name, len(columns)) for name in names if name not in schema.fixed_columns
        }
        self._spec = DesignSpec(predictors, thresholds, schema.dose_column)
        screened = screen_responses(
            values, columns[:: 1 + len(columns) // (PARAMETERS.max_screened_count + 1)], self._spec
        )
        self._fitted_columns = list(screened)[: compute_max_model_count(len(values))]
        screened = {column: screened[column] for column in self._fitted_columns}
        self._models = fit_design_models(values, screened, self._spec, work.progress)
        terms = [term for model in self._models.values() for term in model.summary.terms]
        used = {name for term in terms for name in term.columns} | schema.fixed_columns
        used_names = [name for name in names if name in used]
        if not used_names:
            used_names = [name for name in names if self._names_technical_replicates(name)][:1]
        self.design = summarise_design(schema, predictors, used_names, terms, is_guessed=True)

    def _is_date_axis(self, name: str, names: list[str]) -> bool:
        """Return whether `name` holds the few dates on which each group of the other `names` was measured once."""
        if len(names) < 2 or self.schema.roles.get(name) is not ColumnRole.BLOCK:
            return False
        labels = encode_levels(self._dataset, name)[1]
        if len(labels) > PARAMETERS.max_series_date_count or not are_dates(labels):
            return False
        cells = cross_codes([encode_levels(self._dataset, other)[0] for other in names], len(self._dataset))
        return bool(np.median(np.bincount(cells)) == 1)

    def _get_threshold(self, name: str, response_count: int) -> SelectionThreshold:
        is_named = self.schema.roles.get(name) is ColumnRole.BLOCK or lexicon.is_condition_header(name)
        if self._is_table:
            is_wide = response_count > PARAMETERS.max_few_response_count
            threshold = PARAMETERS.wide_threshold if is_wide else PARAMETERS.threshold
        else:
            threshold = PARAMETERS.threshold if is_named else PARAMETERS.strict_threshold
        return replace(
            threshold, min_log_likelihood_gain=threshold.min_log_likelihood_gain + np.log(response_count or 1)
        )

    def _names_technical_replicates(self, name: str) -> bool:
        """Three wells of one sample are replicates, whether or not the samples differ."""
        codes = self._spec.predictors.columns[name].codes
        if codes is None or not lexicon.is_condition_header(name):
            return False
        sizes = np.bincount(codes)[codes]
        return bool(np.quantile(sizes, 0.2) > 1 and sizes.max() <= PARAMETERS.max_technical_replicate_count)

    def _fit_implicit_replicates(
        self, names: list[str], values: np.ndarray, columns: list[int], work: RunContext
    ) -> None:
        if numbered_replicates(self._dataset, self._train_mask):
            self._fit_design([*names, STEM], values, columns, work)
        if self.design.grouping or not columns:
            return
        if pattern := find_position_pattern(self._dataset, self._train_mask, values, columns, bool(names)):
            self._fit_design([*names, pattern], values, columns, work)

    def _fit_table(self, values: np.ndarray, columns: list[int], work: RunContext) -> RegressionResult:
        results, train_rows = [model.result for model in self._models.values()], np.flatnonzero(self._train_mask)
        unfitted_columns = [column for column in columns if column not in self._fitted_columns]
        if affected := self._select_affected(unfitted_columns, values):
            self._group_means = GroupMeansModel(values, affected, self.levels, self.levels.dataset_codes[train_rows])
            results.append(self._group_means.result)
            if self.design.dose or self.design.series_axis or self.design.covariates:
                names = format_list([self._names[column] for column in affected])
                work.note(f"Compared with the means of their groups and batches only, without curves: {names}.")
        result = RegressionResult.stack_responses(results, len(values))
        if self._settings["method"] == "auto" and type(self._dataset.content) is Table:
            conditional = self._fit_conditional(result, columns, work)
            if conditional.result.responses:
                self._conditional, result = conditional, replace(result, conditional=conditional.result)
        if self._train_mask.all():
            return result
        others = Subset(self._features.train_items.content, np.flatnonzero(~self._train_mask))
        return result.append(self.score(self._dataset, others, work))[np.argsort(np.append(train_rows, others.rows))]

    def _fit_conditional(self, result: RegressionResult, columns: list[int], work: RunContext) -> ConditionalModels:
        values = self._features.get_exact_rows("values", self._features.train_items, work)[:, : len(self._names)]
        residuals = values
        if result.responses or len(columns) < len(self._names):
            residuals = np.where(np.isin(np.arange(len(self._names)), columns), values, np.nan)
            residuals[:, result.column_indices] = result.studentized_residuals
        design_columns = {response.column_index: response.columns for response in result.responses}
        conditional = ConditionalModels(
            values, residuals, self._names, design_columns, self._spec, self._get_run_order(), work.progress
        )
        if untested := [self._names[column] for column in conditional.untested_columns]:
            work.note(
                f"Too many measurements follow curves to fit them all. Tested by a linear fit: {format_list(untested)}."
            )
        if len(self._names) > (max_count := partners.PARAMETERS.max_column_count):
            work.note(f"Among more than {max_count} measurements, their relations are tested only through distances.")
        return conditional

    def _select_affected(self, columns: list[int], values: np.ndarray) -> list[int]:
        """Return those of `columns` that differ between the design's groups or batches."""
        places = self.levels.dataset_codes[np.flatnonzero(self._train_mask)]
        rows = np.flatnonzero(places.groups != NO_GROUP)[:: 1 + len(values) // PARAMETERS.group_means_row_count]
        if not (self.design and columns) or len(rows) < 3:
            return []
        scores = np.column_stack([compute_normal_scores(values[rows, column]) for column in columns])
        tests = [run_f_test(codes[rows], scores) for codes in (places.groups, *places.batches)]
        is_affected = np.any(
            [
                (test.p_values <= PARAMETERS.group_means_alpha)
                & (test.explained_fractions >= PARAMETERS.min_group_means_fraction)
                for test in tests
            ],
            axis=0,
        )
        return [columns[index] for index in np.flatnonzero(is_affected).tolist()]

    def _get_run_order(self) -> RunOrderAxis | None:
        order = run_order(self._dataset, self._settings)
        if order is None or (order.column and order.column in self.design.columns):
            return None
        ranks = np.full(len(self._dataset), np.nan)
        ranks[order.items] = np.arange(len(order.items))
        return RunOrderAxis(RUN_ORDER, ranks[self._train_mask], order.is_assumed)


def _has_replicates(dataset: Dataset, name: str) -> bool:
    return bool(np.median(np.bincount(encode_levels(dataset, name)[0])) > 1)

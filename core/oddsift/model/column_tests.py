"""The scorers that test columns: each value alone, and each value conditional on the others."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import ndtr

from oddsift.calibration.null import MEASUREMENTS, RESIDUALS, SYMMETRIC, NullDistribution, NullPrior
from oddsift.data import Subset
from oddsift.kinds.base import Features, gather_or_transform_rows
from oddsift.kinds.members import ScorerSpec
from oddsift.model.cluster_test import WithinClusterTest
from oddsift.model.designed_tables import DesignedTableFeatures
from oddsift.model.scoring import FittedScorer, ScorerOutput, build_test_output
from oddsift.numerics.clusters import MIN_CLUSTER_SIZE
from oddsift.numerics.scaling import RobustScaler
from oddsift.parallel import create_chunk_slices, map_in_threads
from oddsift.regression.linear_relations import ConditionalRegression
from oddsift.regression.residuals import ONE_SD_QUANTILE
from oddsift.regression.result import RegressionResult
from oddsift.work import RunContext

MAX_CLUSTER_SCALE_RATIO = 1.5  # two estimates of one scale from some 20 rows seldom differ by more
MIN_TYPICAL_P_VALUE = 0.1  # nine in ten members of a cluster have a larger p value within it


class ColumnTest(FittedScorer):
    """Tests each of several columns.

    In any one column, a whole cluster of items can look like a group of outliers. So where the data has several
    clusters of like size, a value must also be unusual against the median of its own cluster.
    """

    def __init__(
        self, member: ScorerSpec, features: Features[Any], null_prior: NullPrior, min_scales: Any, work: RunContext
    ) -> None:
        super().__init__(member, features)
        self._train_values = train_values = self.compute_columns(features.train_items, work)
        null_prior = replace(null_prior, residual_df_fraction=self.get_df_fraction(work))
        self._null = NullDistribution(
            self.select_null_sample(train_values), null_prior=null_prior, min_scales=min_scales, progress=work.progress
        )
        self.tests, self._cluster_test = self._null.tests, None
        if self._null.max_censored_count >= MIN_CLUSTER_SIZE:
            self._cluster_test = WithinClusterTest.fit(features, train_values, self._null.min_scales, work)

    def get_df_fraction(self, work: RunContext) -> float:
        return self.features.space(self.member.space, work).residual_df_fraction

    def select_null_sample(self, train_values: np.ndarray) -> np.ndarray:
        """Return the values to which the null distribution is fitted."""
        return train_values

    def compute_columns(self, items: Subset[Any], work: RunContext) -> np.ndarray:
        raise NotImplementedError

    def score_items(self, items: Subset[Any], work: RunContext) -> ScorerOutput:
        train_indices = items.find_indices_in(self.features.train_items)
        values = gather_or_transform_rows(
            train_indices, self._train_values, lambda new: self.compute_columns(items[new], work)
        )
        p_values, columns = self._null.compute_min_p_values(values, train_indices >= 0, work.progress)
        if self._cluster_test:
            p_values = np.maximum(p_values, self._cluster_test.compute_p_values(items, values, work))
        return build_test_output(p_values, columns)


class ValueTest(ColumnTest):
    def __init__(self, member: ScorerSpec, features: Features[Any], work: RunContext) -> None:
        super().__init__(member, features, MEASUREMENTS, features.space(member.space, work).min_scales, work)

    def compute_columns(self, items: Subset[Any], work: RunContext) -> np.ndarray:
        return self.features.get_rows(self.member.space, items, work)

    def describe(self) -> str:
        return f"a test of each value of {self.features.phrase(self.member.space)} against its own column"


class ResidualTest(ValueTest):
    """A residual must be extreme under the null distribution of its column, and under the variance model too.

    The first allows for heavy tails and few degrees of freedom, and the second for groups of unequal variance.
    """

    features: DesignedTableFeatures

    def select_null_sample(self, train_values: np.ndarray) -> np.ndarray:
        sample = train_values.copy()
        sample[:, self.features.adjusted] = self.features.regression.null_residuals
        return sample

    def compute_columns(self, items: Subset[Any], work: RunContext) -> np.ndarray:
        values = super().compute_columns(items, work).copy()
        values[:, self.features.adjusted] = self.features.get_regression(items).studentized_residuals
        return values

    def score_items(self, items: Subset[Any], work: RunContext) -> ScorerOutput:
        output, deviates = super().score_items(items, work), super().compute_columns(items, work)
        assert output.p is not None and output.columns is not None
        p_values = _compute_deviate_p_values(deviates, output.columns, self.tests)
        return build_test_output(
            np.maximum(output.p, p_values * np.isin(output.columns, self.features.adjusted)), output.columns
        )


class UnexplainedValueTest(ColumnTest):
    """A value that is extreme as measured, and that only the effects of `unreliable_columns` explain, if anything.

    A day with three mice explains any values of theirs by each other, and a long series does so for any segment.
    """

    features: DesignedTableFeatures

    def __init__(
        self, member: ScorerSpec, features: DesignedTableFeatures, unreliable_columns: list[str], work: RunContext
    ) -> None:
        self._unreliable_columns = unreliable_columns
        super().__init__(member, features, MEASUREMENTS, 0.0, work)
        self._scaler = RobustScaler.fit(self._compute_residuals(features.train_items, work), straighten=False)

    def compute_columns(self, items: Subset[Any], work: RunContext) -> np.ndarray:
        return self.features.unadjusted.get_rows("values", items, work)

    def score_items(self, items: Subset[Any], work: RunContext) -> ScorerOutput:
        extreme = super().score_items(items, work)
        assert extreme.p is not None and extreme.columns is not None
        deviates = self._scaler.apply(self._compute_residuals(items, work))
        p_values = np.maximum(extreme.p, _compute_deviate_p_values(deviates, extreme.columns, self.tests))
        return build_test_output(p_values, extreme.columns)

    def describe(self) -> str:
        return "the same test of each value as measured, counted only where no large group or batch explains it"

    def _compute_residuals(self, items: Subset[Any], work: RunContext) -> np.ndarray:
        residuals, regression = self.compute_columns(items, work).copy(), self.features.get_regression(items)
        expected = regression.centres - regression.sum_effects(self._unreliable_columns)
        for response, column in zip(regression.responses, expected.T, strict=True):
            index = response.column_index
            residuals[:, index] = response.transform.apply(residuals[:, index]) - column
        return residuals


class RelationTest(ColumnTest):
    def __init__(
        self, member: ScorerSpec, features: Features[Any], relations: ConditionalRegression, work: RunContext
    ) -> None:
        self._relations = relations
        super().__init__(member, features, RESIDUALS, relations.min_scales, work)

    def compute_columns(self, items: Subset[Any], work: RunContext) -> np.ndarray:
        values = self.features.get_exact_rows(self.member.space, items, work)
        train_indices = items.find_indices_in(self.features.train_items)
        blocks = create_chunk_slices(len(values), 200_000 // values.shape[1])
        residual_blocks = map_in_threads(
            lambda block: self._relations.residuals(values[block], train_indices[block]),
            blocks,
            work.progress,
            "Testing",
        )
        return np.concatenate(list(residual_blocks))

    def score_items(self, items: Subset[Any], work: RunContext) -> ScorerOutput:
        """No column is reported: the test cannot identify which of two inconsistent values is wrong."""
        return replace(super().score_items(items, work), columns=None)

    def describe(self) -> str:
        return "the same test of each measurement's residual from a robust regression on the others"


class ConditionalTest(ColumnTest):
    """Tests each response that other responses predict, conditional on those."""

    features: DesignedTableFeatures

    def __init__(self, member: ScorerSpec, features: DesignedTableFeatures, work: RunContext) -> None:
        conditional = _get_conditional(features, features.train_items)
        names = {features.columns.quantities[column].name for column in conditional.column_indices}
        # Where every partner is itself tested given the others, one of the residuals is redundant.
        is_redundant = all(names & set(response.columns) for response in conditional.responses)
        min_scales = np.array([response.min_residual_scale for response in conditional.responses])
        super().__init__(member, features, replace(SYMMETRIC, dependent=is_redundant), min_scales, work)
        # A curve through a few clusters puts an item at the edge of one into the next.
        values = features.get_rows("values", features.train_items, work)
        test = WithinClusterTest.fit(features, values, features.space("values", work).min_scales, work)
        self._value_cluster_test = test if test and _explains_as_well(test, conditional, features, work) else None

    def get_df_fraction(self, work: RunContext) -> float:
        return _get_conditional(self.features, self.features.train_items).df_fraction

    def select_null_sample(self, train_values: np.ndarray) -> np.ndarray:
        return _get_conditional(self.features, self.features.train_items).null_residuals

    def compute_columns(self, items: Subset[Any], work: RunContext) -> np.ndarray:
        return _get_conditional(self.features, items).studentized_residuals

    def score_items(self, items: Subset[Any], work: RunContext) -> ScorerOutput:
        output, deviates = super().score_items(items, work), _get_conditional(self.features, items).deviates
        assert output.p is not None and output.columns is not None
        p_values = np.maximum(output.p, _compute_deviate_p_values(deviates, output.columns, self.tests))
        if self._value_cluster_test:
            values = self.features.get_rows("values", items, work)
            cluster_p_values = self._value_cluster_test.compute_p_values(items, values, work)
            p_values = np.maximum(p_values, cluster_p_values * (cluster_p_values > MIN_TYPICAL_P_VALUE))
        return build_test_output(p_values)

    def describe(self) -> str:
        return "the same test of a measurement's residual given the measurements that predict it, or the run order"


def _explains_as_well(
    test: WithinClusterTest, conditional: RegressionResult, features: DesignedTableFeatures, work: RunContext
) -> bool:
    """Return whether the clusters leave each response of `conditional` about as little variance as its partners do."""
    items, columns = features.train_items, conditional.column_indices
    measured = features.unadjusted.get_exact_rows("values", items, work)[:, columns]
    deviations = measured - test.compute_medians(items, measured, work)[test.assign_clusters(items, work)]
    cluster_scales, partner_scales = np.nanquantile(
        np.abs([deviations, measured - conditional.predicted]), ONE_SD_QUANTILE, axis=1
    )
    return bool((cluster_scales <= MAX_CLUSTER_SCALE_RATIO * partner_scales).all())


def _get_conditional(features: DesignedTableFeatures, items: Subset[Any]) -> RegressionResult:
    conditional = features.get_regression(items).conditional
    assert conditional is not None
    return conditional


def _compute_deviate_p_values(deviates: np.ndarray, columns: np.ndarray, test_count: int) -> np.ndarray:
    """Return the two-sided p value of each row's normal deviate in its one of `columns`, times `test_count`."""
    return np.minimum(2 * ndtr(-np.abs(np.nan_to_num(deviates[np.arange(len(deviates)), columns]))) * test_count, 1)

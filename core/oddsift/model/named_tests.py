"""The classical tests as scorers. Their p value is the level at which they reject, with no further correction."""

from typing import Any

import numpy as np

from oddsift.calibration import pca_limits
from oddsift.calibration.classical import CLASSICAL_TESTS, StatisticsAndLevels
from oddsift.calibration.null import MIN_VALUE_COUNT, NullDistribution
from oddsift.data import Design, Subset
from oddsift.design.levels import MIN_CURVE_VALUE_COUNT, split_rows_by_group
from oddsift.errors import OddsiftError
from oddsift.kinds.base import Features
from oddsift.kinds.members import ScorerSpec
from oddsift.kinds.table.features import TableFeatures
from oddsift.model.designed_tables import DesignedTableFeatures
from oddsift.model.rout_curves import run_rout_on_curve
from oddsift.model.scoring import FittedScorer, ScorerOutput, build_test_output
from oddsift.wording import format_list, select_plural_form
from oddsift.work import RunContext

LABELS = {name: test.label for name, test in CLASSICAL_TESTS.items()} | {pca_limits.NAME: pca_limits.LABEL}


def restrict_design(design: Design, method: str) -> Design:
    """Return the part of `design` that `method` can use. No named test knows offsets, and only ROUT fits a curve."""
    if method == "rout" and design.dose:
        return Design(design.conditions, dose=design.dose, guessed=design.guessed)
    return Design(design.grouping, guessed=design.guessed)


def fit_named_test(name: str, features: Features[Any], work: RunContext) -> FittedScorer:
    if name == pca_limits.NAME:
        return PcaTest(ScorerSpec(features.main, LABELS[name], weight=1.0, share=1.0), features, work)
    if not isinstance(features, TableFeatures):
        raise OddsiftError(f"{LABELS[name]} is for a table of measurements. Choose another method.")
    member = ScorerSpec("values", LABELS[name], weight=1.0, share=1.0)
    if isinstance(features, DesignedTableFeatures):
        return CurveRoutTest(member, features, name, work)
    return SampleTest(member, features, name, work)


class SampleTest(FittedScorer):
    """Each measurement is a sample of its own."""

    def __init__(self, member: ScorerSpec, features: TableFeatures, name: str, work: RunContext) -> None:
        super().__init__(member, features)
        self._test = CLASSICAL_TESTS[name]
        self._columns = [index for index, quantity in enumerate(features.columns.quantities) if not quantity.levels]
        self.citations = (self._test.citation,)
        if not isinstance(features, DesignedTableFeatures):  # values along a curve need not be normal
            _warn_of_skew(member.label, features, work)

    def score_items(self, items: Subset[Any], work: RunContext) -> ScorerOutput:
        """Items outside the training set are tested in a sample that includes them."""
        train_items = self.features.train_items
        train_indices = items.find_indices_in(train_items)
        statistics, p_values = (part[train_indices] for part in self._run_test(train_items, work))
        if (new_mask := train_indices < 0).any():
            if items.content is not train_items.content:
                raise OddsiftError(
                    f"{self.member.label} tests a sample against itself, and cannot use a reference. "
                    "Choose another method."
                )
            combined = Subset(train_items.content, np.union1d(train_items.rows, items.rows))
            indices = items[new_mask].find_indices_in(combined)
            statistics[new_mask], p_values[new_mask] = (part[indices] for part in self._run_test(combined, work))
        rows, columns = np.arange(len(items)), statistics.argmax(axis=1)
        scores = np.nan_to_num(statistics[rows, columns], neginf=0)
        return ScorerOutput(
            scores, scores, p_values.min(axis=1), np.where(p_values.min(axis=1) < 1, p_values.argmin(axis=1), columns)
        )

    def describe(self) -> str:
        return f"{self._test.label}, applied to each measurement"

    def _run_test(self, items: Subset[Any], work: RunContext) -> StatisticsAndLevels:
        values = self.features.get_rows("values", items, work)
        statistics, p_values = np.full(values.shape, -np.inf), np.ones(values.shape)
        for column in self._columns:
            work.progress("Testing", column / values.shape[1])
            observed_mask = ~np.isnan(values[:, column])
            if observed_mask.sum() >= MIN_VALUE_COUNT:
                statistics[observed_mask, column], p_values[observed_mask, column] = self._test.run(
                    values[observed_mask, column]
                )
        return statistics, p_values


class CurveRoutTest(SampleTest):
    """ROUT on each dose curve, and with a constant as the model in each group that lies on none."""

    features: DesignedTableFeatures

    def __init__(self, member: ScorerSpec, features: DesignedTableFeatures, name: str, work: RunContext) -> None:
        super().__init__(member, features, name, work)
        encoding = features.encoder.levels
        on_series_mask = np.append(encoding.series >= 0, False)[features.encoder.get_codes(features.train_items).groups]
        if not features.regression.on_dose_curve[on_series_mask].all():
            work.note("A dose curve fits its replicates poorly, and ROUT can take that misfit for outliers.", True)

    def describe(self) -> str:
        return (
            f"{self._test.label}, applied to each measurement with an unweighted line or four-parameter logistic as "
            "the model of each dose curve, and a constant as that of any other group"
        )

    def _run_test(self, items: Subset[Any], work: RunContext) -> StatisticsAndLevels:
        features, encoding = self.features, self.features.encoder.levels
        values, groups = features.unadjusted.get_rows("values", items, work), features.encoder.get_codes(items).groups
        series = encoding.series[groups]
        samples = np.where(series >= 0, len(encoding) + series, groups)
        statistics, p_values = np.full(values.shape, -np.inf), np.ones(values.shape)
        for column in self._columns:
            observed_rows = np.flatnonzero(~np.isnan(values[:, column]))
            for indices in split_rows_by_group(samples[observed_rows]).values():
                work.progress("Testing", column / values.shape[1])
                rows = observed_rows[indices]
                if series[rows[0]] >= 0 and len(rows) >= MIN_CURVE_VALUE_COUNT:
                    test_results = run_rout_on_curve(encoding.doses[groups[rows]], values[rows, column])
                    statistics[rows, column], p_values[rows, column] = test_results
                elif series[rows[0]] < 0 and len(rows) >= MIN_VALUE_COUNT:
                    statistics[rows, column], p_values[rows, column] = self._test.run(values[rows, column])
        return statistics, p_values


class PcaTest(FittedScorer):
    citations = (pca_limits.CITATION,)

    def __init__(self, member: ScorerSpec, features: Features[Any], work: RunContext) -> None:
        super().__init__(member, features)
        self._space = features.space(member.space, work)
        autoscale = isinstance(features, TableFeatures) and features.settings["scale"] != "none"
        self._limits = pca_limits.PcaLimits(
            self._space.as_points(self._space.rows), features.settings["dimensions"], autoscale
        )
        if isinstance(features, TableFeatures) and features.settings["scale"] != "straightened":
            _warn_of_skew(member.label, features, work)

    def score_items(self, items: Subset[Any], work: RunContext) -> ScorerOutput:
        points = self._space.as_points(self.features.get_rows(self.member.space, items, work))
        if items.content is not self.features.train_items.content:
            return build_test_output(self._limits.compute_new_row_p_values(points))
        return build_test_output(np.minimum(*self._limits.levels(points)))

    def describe(self) -> str:
        return (
            f"T² and Q with {self._limits.dimensions} principal components of {self.features.phrase(self.member.space)}"
        )


def _warn_of_skew(label: str, features: TableFeatures, work: RunContext) -> None:
    skewed = NullDistribution(features.space("values", work).rows, progress=work.progress).skewed
    if names := [
        quantity.name for quantity, is_skewed in zip(features.columns.quantities, skewed, strict=True) if is_skewed
    ]:
        work.note(
            f"{format_list(names)} {select_plural_form(len(names), 'is', 'are')} too skewed for {label}, which "
            "will flag values in "
            "the long tail that are not faults. The automatic method allows for skew.",
            warning=True,
        )

"""The input of the checks: the items as a few features each, the roles of the columns, and the regression."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from oddsift.checks.residuals import Residuals, compute_medians, compute_robust_scales
from oddsift.data import Content, Curves, Dataset, Design, Table
from oddsift.data.labels import find_column
from oddsift.design.candidates import Annotation, encode_annotations
from oddsift.design.levels import NO_GROUP, DesignEncoding
from oddsift.design.run_order import RunOrder, run_order
from oddsift.regression.effects import Factor
from oddsift.regression.group_means import GroupMeansModel
from oddsift.regression.predictors import cross_codes, is_nested
from oddsift.regression.result import RegressionResult
from oddsift.schema.roles import ColumnRole, Schema

# A sample is made of segments of adjacent rows, which keeps replicates together.
SEGMENT_LENGTH = 500
MIN_SEGMENT_COUNT = 10
MAX_SEGMENT_COUNT = 40
MAX_SAMPLE_CELL_COUNT = 600_000
MAX_CANDIDATE_COUNT = 200  # outlier candidates that are added to a sample, and examined one by one
MAX_NAMED_COUNT = 3  # features in the text of one finding
MAX_DISTINCT_LABEL_COUNT = 2000  # beyond so many labels, those that differ only in their digits are read once
# Rows on each side of a contrast, from which the most different of many columns is chosen.
MIN_CONTRAST_ROW_COUNT = 20
MAX_CONTRAST_ROW_COUNT = 200
MAX_CONTRAST_CELL_COUNT = 400_000


@dataclass(frozen=True, eq=False)
class FeatureMatrix:
    """The responses of a table, or else summary statistics and coordinates on the map."""

    names: tuple[str, ...]  # empty for a dimension of the map
    values: np.ndarray  # (n_items, n_features)
    are_cells: bool = False  # the features are the table's own columns
    space: np.ndarray | None = None  # otherwise, all dimensions of the map

    @property
    def labels(self) -> list[str]:
        named_count = sum(map(bool, self.names))
        return [name or f"Dimension {index - named_count + 1} of the map" for index, name in enumerate(self.names)]


@dataclass(frozen=True, eq=False)
class CheckContext:
    """`schema` and `design` name the columns of `dataset`. Unless stated, a per-item array has the items of `rows`."""

    dataset: Dataset
    content: Content  # as it was analysed
    settings: Mapping[str, Any]
    schema: Schema
    design: Design  # defines the groups of replicates
    features: FeatureMatrix
    table_regression: RegressionResult | None  # None unless its responses are the columns of `features`
    outlier_candidates: np.ndarray  # indices of the items that are flagged or worth a look, by ascending p value
    code_mask: np.ndarray | None  # like the values of `content`: true where a code was taken as missing
    add_note: Callable[[str], None]  # tells the user what was not checked

    @cached_property
    def rows(self) -> np.ndarray:
        """The ascending indices of all items or, in a large data set, of a sample and the outlier candidates."""
        item_count, segment_cell_count = len(self.dataset), SEGMENT_LENGTH * len(self.features.names)
        count = int(np.clip(MAX_SAMPLE_CELL_COUNT // segment_cell_count, MIN_SEGMENT_COUNT, MAX_SEGMENT_COUNT))
        if item_count <= count * SEGMENT_LENGTH:
            return np.arange(item_count)
        starts = np.linspace(0, item_count - SEGMENT_LENGTH, count).astype(int)
        return np.union1d(starts[:, None] + np.arange(SEGMENT_LENGTH), self.outlier_candidates[:MAX_CANDIDATE_COUNT])

    @cached_property
    def regression(self) -> RegressionResult:
        """Of all items. Features that are not the responses of the table's regression get their group means."""
        if self.table_regression is not None:
            return self.table_regression
        order_column = self.order.column if self.order else None  # as a predictor it would absorb a drift
        conditions, batches = (
            tuple(name for name in names if name != order_column)
            for names in (self.design.grouping, self.design.batches)
        )
        levels = DesignEncoding(self.dataset, Design(conditions, batches), np.ones(len(self.dataset), bool))
        values = self.features.values
        grouped_values = values[levels.dataset_codes.groups != NO_GROUP]
        has_groups = levels.design and len(grouped_values)
        if not has_groups or not (
            columns := np.flatnonzero(np.isfinite(compute_robust_scales(grouped_values))).tolist()
        ):
            return RegressionResult.stack_responses([], len(values))
        return GroupMeansModel(values, columns, levels, levels.dataset_codes).result

    @cached_property
    def residuals(self) -> Residuals:
        return Residuals.from_regression(self.features.values[self.rows], self.regression[self.rows])

    @cached_property
    def predictor_names(self) -> dict[str, str]:
        """The columns of `dataset` that `regression` uses, and its name for each, which may be a reference's."""
        names = dict.fromkeys(name for response in self.regression.responses for name in response.columns)
        return {own_name: name for name in names if (own_name := find_column(self.dataset, name))}

    def restore_effects(self, columns: list[Annotation]) -> np.ndarray:
        """Return the residuals with the effects of `columns` added back, as far as no factor can explain those.

        The regression divides an effect between confounded columns. So a column in which a factor is nested is not
        restored, and one that is nested in a factor is centred within each level of that.
        """
        factors = [factor for factor in self.get_annotations(ColumnRole.FACTOR) if factor.name in self.predictor_names]
        columns = [
            column
            for column in columns
            if column.name in self.predictor_names
            and not any(is_nested(factor.codes, column.codes) for factor in factors)
        ]
        restored = self.residuals.restore_effects([self.predictor_names[column.name] for column in columns])
        outer = [factor.codes for factor in factors if any(is_nested(column.codes, factor.codes) for column in columns)]
        if not outer:
            return restored
        strata = Factor(cross_codes(outer, len(self.dataset))[self.rows])
        return restored - strata.medians(restored)[strata.codes]

    @cached_property
    def levels(self) -> DesignEncoding:
        return DesignEncoding(self.dataset, self.design, np.ones(len(self.dataset), bool))

    @cached_property
    def annotations(self) -> list[Annotation]:
        """The columns whose levels recur, with the codes of all items."""
        return encode_annotations(self.dataset, self.schema)

    def get_annotations(self, *roles: ColumnRole) -> list[Annotation]:
        return [annotation for annotation in self.annotations if annotation.role in roles]

    @cached_property
    def label_sets(self) -> list[tuple[np.ndarray, pd.Index]]:
        """The codes of all items and their labels, for the annotations and the ids, which may name a sample type."""
        label_sets = [(annotation.codes, annotation.labels) for annotation in self.annotations]
        label_sets.append((np.arange(len(self.dataset)), self.dataset.ids))
        return [self._merge_numbered_labels(codes, labels) for codes, labels in label_sets]

    def _merge_numbered_labels(self, codes: np.ndarray, labels: pd.Index) -> tuple[np.ndarray, pd.Index]:
        """Among very many `labels`, an item outside `rows` gets an empty one."""
        if len(labels) <= MAX_DISTINCT_LABEL_COUNT:
            return codes, labels
        merged_codes = np.zeros(len(codes), int)
        sample_codes, patterns = pd.factorize(labels[codes[self.rows]].str.replace(r"\d+", "1", regex=True))
        merged_codes[self.rows] = sample_codes + 1
        return merged_codes, patterns.insert(0, "")

    @cached_property
    def order(self) -> RunOrder | None:
        return run_order(self.dataset, self.settings)

    def follows_run_order(self, annotation: Annotation) -> bool:
        """Return whether each level of `annotation` was finished before the next was begun."""
        if self.order is None:
            return False
        return bool(np.count_nonzero(np.diff(annotation.codes[self.order.items])) < len(annotation.labels))

    def describe_contrast(
        self,
        residuals: np.ndarray,
        member_mask: np.ndarray,
        feature_indices: np.ndarray,
        compared_mask: np.ndarray | bool = True,
    ) -> dict[str, Any]:
        """Return the facts on how the items of `member_mask` differ from the others of `compared_mask`.

        `feature_indices` are the columns of `residuals` that differ, the most different first.
        """
        sides = (member_mask & compared_mask, ~member_mask & compared_mask)
        if isinstance(self.content, Curves):
            return _describe_curve_contrast(self.content, *(self.rows[side] for side in sides))
        if self.design.grouping:
            inner, outer = self.residuals.invert(np.array([compute_medians(residuals[side]) for side in sides]))
        else:  # the reader can check the medians as measured
            inner, outer = (compute_medians(self.features.values[self.rows[side]]) for side in sides)
        names = self.features.names
        named = [index for index in feature_indices.tolist() if names[index]]
        differences = [[names[index], float(inner[index]), float(outer[index])] for index in named[:MAX_NAMED_COUNT]]
        shown = self.features.labels[named[0] if named else feature_indices[0]]
        facts = {"differences": differences, "more": max(len(named) - MAX_NAMED_COUNT, 0), "shown": shown}
        if not named and (table := self.table) is not None:
            column, *medians = _find_largest_difference(table.values, *(self.rows[side] for side in sides))
            facts["differences"] = [[table.names[column], *medians]]
        elif not named:
            inner, outer = (residuals[side][:, feature_indices[:1]] for side in sides)
            facts["apart"] = float(abs(np.nanmedian(inner) - np.nanmedian(outer)) / compute_robust_scales(outer)[0])
        return facts

    def get_column_names(self, feature_indices: np.ndarray) -> tuple[str, ...]:
        return tuple(filter(None, (self.features.names[index] for index in feature_indices.tolist())))

    @property
    def table(self) -> Table | None:
        return self.content if isinstance(self.content, Table) else None


def format_curve_point(curves: Curves, channel: int, point: int) -> str:
    return f"{curves.channels[channel]} at {curves.axis[point]:.6g}"


def _find_largest_difference(
    values: np.ndarray, inner_rows: np.ndarray, outer_rows: np.ndarray
) -> tuple[int, float, float]:
    """Return the column of `values` in which the two sets of rows differ most, and their medians in it."""
    row_count = max(min(MAX_CONTRAST_ROW_COUNT, MAX_CONTRAST_CELL_COUNT // values.shape[1]), MIN_CONTRAST_ROW_COUNT)
    inner, outer = (values[rows[:: 1 + len(rows) // row_count]] for rows in (inner_rows, outer_rows))
    inner_medians, outer_medians = compute_medians(inner), compute_medians(outer)
    scales = compute_robust_scales(np.vstack([inner - inner_medians, outer - outer_medians]))
    column = int(np.nan_to_num(np.abs(inner_medians - outer_medians) / (scales + np.median(scales))).argmax())
    return column, float(inner_medians[column]), float(outer_medians[column])


def _describe_curve_contrast(curves: Curves, inner_rows: np.ndarray, outer_rows: np.ndarray) -> dict[str, Any]:
    column, *medians = _find_largest_difference(curves.values.reshape(len(curves), -1), inner_rows, outer_rows)
    channel, point = divmod(column, len(curves.axis))
    name = format_curve_point(curves, channel, point)
    return {"differences": [[name, *medians]], "shown": name, "point": [channel, point]}

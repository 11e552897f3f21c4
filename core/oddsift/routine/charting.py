"""The series and limits of a reference's control charts. Both are fixed when the reference is saved."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from oddsift.data import Dataset, Table
from oddsift.data.dates import DateColumn, find_date_column
from oddsift.data.labels import get_column_texts, normalize_column_name
from oddsift.results.result import Result
from oddsift.routine.limits import SCORE_POWER, ControlLimits

SCORE_COLUMN = "Score"
MAX_MEASUREMENT_COUNT = 200  # nobody reads more charts, so a wider table is charted by its score
MIN_ITEM_COUNT = 3


@dataclass(frozen=True)
class ChartConfig:
    measurements: tuple[str, ...]  # empty if the score is charted instead
    group_columns: tuple[str, ...]
    date_column: DateColumn | None
    limits: tuple[ControlLimits, ...]

    @classmethod
    def from_result(cls, result: Result, excluded: np.ndarray) -> ChartConfig:
        """Fit limits to the reference's own `result`, without `excluded` or flagged items, which would widen them."""
        table = result.dataset.content
        names = tuple(name for name in table.names if name not in table.levels) if isinstance(table, Table) else ()
        names = names if len(names) <= MAX_MEASUREMENT_COUNT else ()
        columns = tuple(name for name in result.design.grouping if name in result.dataset.columns)
        inlier_mask = result.learned_from[: len(result)] & ~result.flagged & ~excluded
        values = pd.DataFrame(get_charted_values(result, names))[inlier_mask]
        groups = format_group_labels(result.dataset, columns)[inlier_mask]
        limits = [
            ControlLimits.fit(name, groups[members.index[0]], column.to_numpy(), 1 if names else SCORE_POWER)
            for name in values
            for _, members in values[name].groupby(groups.map(normalize_column_name))
            if (column := members.dropna()).count() >= MIN_ITEM_COUNT and column.min() < column.max()
        ]
        return cls(names, columns, find_date_column(result.dataset), tuple(limits))

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> ChartConfig:
        date_record = record["date_column"]
        return cls(
            tuple(record["measurements"]),
            tuple(record["group_columns"]),
            DateColumn(date_record["name"], date_record["format"]) if date_record else None,
            tuple(ControlLimits(**entry) for entry in record["limits"]),
        )

    def to_record(self) -> dict[str, Any]:
        return {
            "measurements": self.measurements,
            "group_columns": self.group_columns,
            "date_column": self.date_column and asdict(self.date_column),
            "limits": [asdict(entry) for entry in self.limits],
        }


def get_charted_values(result: Result, measurements: Sequence[str]) -> dict[str, np.ndarray]:
    """Return each measurement's values, or the scores. `result.pool` has them under the reference's column names."""
    table = result.pool.content
    if not measurements or not isinstance(table, Table):
        return {SCORE_COLUMN: result.scores}
    return {name: table.values[: len(result), table.names.index(name)] for name in measurements if name in table.names}


def format_group_labels(dataset: Dataset, columns: Sequence[str]) -> pd.Series:
    labels = [f"{name} " + get_column_texts(dataset, name) for name in columns]
    return pd.Series([", ".join(parts) for parts in zip(*labels, strict=True)] or [""] * len(dataset), dtype="str")

"""Detects summary rows, such as means and totals, below or within a table."""

import warnings
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from oddsift.readers.grid.cells import EMPTY, TEXT, as_slice, sample_evenly
from oddsift.readers.grid.numbers import match_pattern
from oddsift.readers.grid.profile import RowProfile
from oddsift.schema import lexicon

_MAX_SUMMARY_ROW_COUNT = 12  # summaries under a table
_LABEL_COLUMN_COUNT = 12  # the first columns, among which a summary has its label
_MAJORITY_FRACTION = 0.7
_MIN_NUMBERED_ID_FRACTION = 0.9
_ROUNDING_TOLERANCE = 0.005  # a statistic may be written with only three digits
_TESTED_GROUP_COUNT = 10  # groups whose summary is recomputed
_SUMMARY_HINT = (
    r"(?i)mean|av[eg]|median|mittel|moyenne|dev|total|sum|variance|m(in|ax)imum|\b(s\.?d|std|sem?|cv|rsd|n)\b"
)


def find_group_summaries(profile: RowProfile, rows: np.ndarray) -> np.ndarray:
    """Return a mask of the `rows` that summarise a group, as “Average” does after each set of replicates."""
    is_summary = np.zeros(len(rows), bool)
    for column, types in enumerate(profile.grid.types[as_slice(rows), :_LABEL_COLUMN_COUNT].T):
        if not len(text_indices := np.flatnonzero(types == TEXT)):
            continue
        labels = profile.grid.text(rows[text_indices], column)
        candidate_labels = labels.filter(match_pattern(labels, _SUMMARY_HINT)).unique().to_pylist()
        summary_labels = [label for label in candidate_labels if lexicon.is_group_summary_label(label)]
        if any(len(label) > 2 for label in summary_labels):  # alone, N is a no and SD a strain
            summary_mask = np.zeros(len(rows), bool)
            summary_mask[text_indices] = np.asarray(pc.is_in(labels, pa.array(summary_labels)))
            if _are_group_summaries(profile, rows, summary_mask, column, summary_labels):
                is_summary |= summary_mask
    return is_summary


def _are_group_summaries(
    profile: RowProfile, rows: np.ndarray, summary_mask: np.ndarray, column: int, labels: list[str]
) -> bool:
    """Return whether the masked rows lie among numbered ids or hold group statistics. “Average” may be a grade."""
    edges = [0, *(np.flatnonzero(np.diff(summary_mask)) + 1).tolist(), len(rows)]
    run_count = len(edges) - 1
    summaries = range(0 if summary_mask[0] else 1, run_count, 2)
    if summary_mask.mean() > _MAJORITY_FRACTION or list(summaries) == [run_count - 1]:  # left to count_summary_rows
        return False
    others = profile.grid.text(rows[~summary_mask][sample_evenly(int((~summary_mask).sum()), 200)], column)
    if any(map(lexicon.is_summary_label, labels)) and match_pattern(others, r"\d").mean() > _MIN_NUMBERED_ID_FRACTION:
        return True

    def is_group_summary(run: int, group: int) -> bool:
        if not 0 <= group < run_count:
            return False
        items = rows[edges[group] : edges[group + 1]]
        return any(
            _has_centre_or_sum(profile, items, row)
            for row in rows[edges[run] : edges[run + 1]][:_MAX_SUMMARY_ROW_COUNT]
        )

    tested_runs = [summaries[index] for index in sample_evenly(len(summaries), _TESTED_GROUP_COUNT)]
    return any(
        np.mean([is_group_summary(run, run + side) for run in tested_runs]) > _MAJORITY_FRACTION for side in (-1, 1)
    )


def _has_centre_or_sum(profile: RowProfile, items: np.ndarray, row: int) -> bool:
    """Return whether `row` holds the mean, median or sum of `items`. Constant columns are uninformative and ignored."""
    row_values, values = profile.grid.numbers[row], profile.grid.numbers[items]
    informative_mask = ~np.isnan(row_values) & (np.fmin.reduce(values) < np.fmax.reduce(values))
    if not informative_mask.any():
        return False
    statistics = (statistic(values[:, informative_mask], axis=0) for statistic in (np.nanmean, np.nanmedian, np.nansum))
    return _matches_any_statistic(row_values[informative_mask], statistics, _ROUNDING_TOLERANCE)


def _matches_any_statistic(row_values: np.ndarray, statistics: Iterable[np.ndarray], tolerance: float) -> bool:
    return any(
        np.isclose(row_values, statistic, rtol=tolerance).mean() > _MAJORITY_FRACTION for statistic in statistics
    )


def count_summary_rows(profile: RowProfile, rows: np.ndarray) -> int:
    """Return how many trailing `rows` summarise the others.

    A label such as “Total” is not enough, since it may name a sample: the row must also hold the statistic,
    follow a blank row, or adjoin other summaries.
    """
    labels: list[str] = []
    for row in rows[:1:-1][:_MAX_SUMMARY_ROW_COUNT]:
        label = _get_summary_label(profile, row)
        if label is None:
            break
        labels.insert(0, label)
    for start in range(len(labels)):
        tail, first = labels[start:], len(rows) - len(labels) + start
        summary_labels = [label for label in tail if label]
        is_separated = rows[first] - rows[first - 1] > rows[1] - rows[0]
        by_name = tail[0] and (is_separated or len(set(summary_labels)) > 1 or lexicon.is_summary_label(tail[0]))
        if by_name or _has_statistic(profile, rows[:first], rows[first], labelled=bool(tail[0])):
            return len(tail)
    return 0


def _get_summary_label(profile: RowProfile, row: int) -> str | None:
    """Return the possible summary label of `row`; an empty string if it has no label; None if it is an item."""
    types = profile.grid.types[row]
    texts = profile.grid.text(row, np.flatnonzero(types == TEXT)[:3]).to_pylist()
    if profile.has_matching_numbering(row) or len(texts) > 2:
        return None
    if texts:
        item_labels = profile.grid.text(
            profile.rows[: len(profile.rows) // 2], int((types == TEXT).argmax())
        ).to_pylist()
        return texts[0] if lexicon.is_possible_summary_label(texts[0]) and texts[0] not in item_labels else None
    return "" if types[profile.label_column] == EMPTY else None


def _has_statistic(profile: RowProfile, items: np.ndarray, row: int, labelled: bool) -> bool:
    row_values = profile.grid.numbers[row]
    columns = np.flatnonzero(~np.isnan(row_values))[:20]
    if len(columns) < (1 if labelled else 2):
        return False
    values = profile.grid.numbers[np.ix_(items, columns)]
    with warnings.catch_warnings(action="ignore"):  # columns without a value
        statistics = [np.nansum(values, axis=0), np.nanmean(values, axis=0), np.nanstd(values, axis=0, ddof=1)]
        if labelled:
            statistics += [np.nanmin(values, axis=0), np.nanmax(values, axis=0), np.isfinite(values).sum(axis=0)]
    return _matches_any_statistic(
        row_values[columns], statistics, _ROUNDING_TOLERANCE if labelled else _ROUNDING_TOLERANCE / 10
    )

"""Failed runs: items, scored against a reference, that lack readings which the reference's items have.

The scorers impute missing values, so an item without readings would otherwise score as the most usual one.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from oddsift.data import Curves, Dataset, Table
from oddsift.data.correction import iter_corrections
from oddsift.data.labels import encode_levels, find_column, get_column_texts
from oddsift.design.levels import combine_codes
from oddsift.readers.grid.cells import NUMBER, TEXT
from oddsift.readers.grid.numbers import ABOVE_LIMIT_PATTERN, EITHER_MARK, match_pattern, parse_cells
from oddsift.results.design_texts import format_column_names, format_group_names
from oddsift.results.failure_texts import format_failure_reason
from oddsift.results.finding import Finding
from oddsift.results.finding_texts import worded
from oddsift.results.result import Result

# One gap among four or more measurements occurs in sound runs, and the other values still test the item.
MAX_EXCESS_MISSING_FRACTION = 0.25
# What is normal for a reference is read at this quantile, because a few of its own runs may have failed.
REFERENCE_QUANTILE = 0.95
# With fewer runs than this, a reference does not show which groups every run contains.
MIN_REFERENCE_RUN_COUNT = 3
# `Result.off` of a failed run: just past the edge of the outlier map, which gives it the type "structural".
MIN_ORTHOGONAL_DISTANCE = 1.1


def flag_failed_runs(result: Result, reference: Dataset) -> Result:
    """Return `result`, which was scored against `reference`, with p = q = 0 and a reason for each failed item.

    An item has failed if its fraction of missing values exceeds that of its group in the reference by more than
    MAX_EXCESS_MISSING_FRACTION, or if a cell holds an error text or code where that group has numbers.
    """
    content, item_count = result.pool.content, len(result)
    if not isinstance(content, Table | Curves):
        return result
    result = replace(result, findings=(*_find_incomplete_runs(result, reference), *result.findings))
    missing_mask, names = _compute_missing_mask(result, reference)
    if not missing_mask[:item_count].any():
        return result
    expected_mask, normal_fractions = _compute_reference_baseline(result, missing_mask)
    missing_mask = missing_mask[:item_count]
    error_texts = _find_error_texts(result.dataset, names, missing_mask & expected_mask)
    failed_mask = (missing_mask.mean(axis=1) - normal_fractions).round(9) > MAX_EXCESS_MISSING_FRACTION
    failed_mask[list(error_texts)] = True
    if not failed_mask.any():
        return result
    reasons = result.reasons.to_numpy(object, copy=True)
    for item in np.flatnonzero(failed_mask).tolist():
        missing_names = [names[index] for index in np.flatnonzero(missing_mask[item])] if names else []
        counts = int(missing_mask[item].sum()), missing_mask.shape[1]
        reason = format_failure_reason(missing_names, *counts, error_texts.get(item, {}))
        reasons[item] = f"{reason} {reasons[item]}" if result.flagged[item] else reason
    # Unless flagged scores are lifted, only `base_scores` orders the ranking.
    failure_score = 0.0 if result.lifts_flagged else result.base_scores.max() + 1
    return replace(
        result,
        base_scores=np.where(failed_mask, np.maximum(result.base_scores, failure_score), result.base_scores),
        p=np.where(failed_mask, 0.0, result.p),
        q=np.where(failed_mask, 0.0, result.q),
        off=np.where(failed_mask, np.maximum(result.off, MIN_ORTHOGONAL_DISTANCE), result.off),
        reasons=pd.Index(reasons, dtype="str"),
    )


def _compute_missing_mask(result: Result, reference: Dataset) -> tuple[np.ndarray, list[str]]:
    """Return the mask, of shape (n_pool_items, n_values), and the names of its columns (none for curves).

    Categories, values that the user excluded, and constants of `reference` that have no column are left out.
    """
    content = result.pool.content
    assert isinstance(content, Table | Curves)
    missing_mask = np.isnan(content.values).reshape(len(content), -1)
    if not (isinstance(content, Table) and isinstance(reference.content, Table)):
        return missing_mask, []
    column_indices = {name: index for index, name in enumerate(content.names)}
    for item, correction in iter_corrections(result.dataset.applied):
        if correction.excludes and correction.column in column_indices:
            missing_mask[item, column_indices[correction.column]] = False
    absent_constants = {name for name in reference.content.constants if not find_column(result.dataset, name)}
    names = [name for name in content.names if name not in content.levels and name not in absent_constants]
    return missing_mask[:, [column_indices[name] for name in names]], names


def _compute_reference_baseline(result: Result, missing_mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return, for each new item, the values that its group normally has and the fraction that it normally lacks.

    The shapes are (n_items, n_values) and (n_items,). An item without a group is compared with the whole reference.
    """
    item_count = len(result)
    expected_mask, normal_fractions = np.zeros_like(missing_mask[:item_count]), np.zeros(item_count)
    groups = result.groups[:item_count]
    for group in np.unique(groups[missing_mask[:item_count].any(axis=1)]).tolist():
        peer_mask = result.learned_from & (result.groups == group)
        peer_missing = missing_mask[peer_mask if group >= 0 and peer_mask.any() else result.learned_from]
        expected_mask[groups == group] = (~peer_missing).mean(axis=0) >= REFERENCE_QUANTILE
        fractions = peer_missing.mean(axis=1)
        normal_fractions[groups == group] = np.quantile(fractions, REFERENCE_QUANTILE, method="inverted_cdf")
    return expected_mask, normal_fractions


def _find_error_texts(dataset: Dataset, names: list[str], candidate_mask: np.ndarray) -> dict[int, dict[str, str]]:
    """Return, by item and column name, the cells of `candidate_mask` that hold an error text or code, not a blank."""
    error_texts: dict[int, dict[str, str]] = {}
    for column_index in np.flatnonzero(candidate_mask.any(axis=0)).tolist() if names else ():
        items, name = np.flatnonzero(candidate_mask[:, column_index]), names[column_index]
        texts = pa.array(get_column_texts(dataset, name).iloc[items].tolist(), pa.string())
        cell_types, _ = parse_cells(texts, EITHER_MARK, dataset.source.options.get("missing", ()))
        error_mask = (cell_types == TEXT) | (cell_types >= NUMBER) | match_pattern(texts, ABOVE_LIMIT_PATTERN)
        for item, text in zip(items[error_mask].tolist(), texts.filter(error_mask).to_pylist(), strict=True):
            error_texts.setdefault(item, {})[name] = text
    return error_texts


def _find_incomplete_runs(result: Result, reference: Dataset) -> list[Finding]:
    """Return a finding if a run lacks the rows of groups that every run of `reference` has.

    A run is one level of the design's batches or, without any, of its series axis. The absent rows are no items,
    so they cannot be flagged.
    """
    design, item_count = result.design, len(result)
    run_columns = design.batches or ((design.series_axis,) if design.series_axis else ())
    if not (run_columns and design.grouping) or (result.groups[:item_count] < 0).all():
        return []
    train_mask, reference_groups = result.learned_from[item_count:], result.groups[item_count:]
    presence = pd.crosstab(_encode_runs(reference, run_columns)[train_mask], reference_groups[train_mask]) > 0
    expected_groups = presence.columns[(presence.mean() >= REFERENCE_QUANTILE) & (presence.columns >= 0)].to_numpy()
    if len(presence) < MIN_REFERENCE_RUN_COUNT or not len(expected_groups):
        return []
    runs = _encode_runs(result.dataset, run_columns)
    absent_mask = pd.crosstab(runs, result.groups[:item_count]).reindex(columns=expected_groups, fill_value=0) == 0
    absent_mask = absent_mask[absent_mask.mean(axis=1) > MAX_EXCESS_MISSING_FRACTION]
    if absent_mask.empty:
        return []
    rows = [int(np.argmax(reference_groups == group)) for group in expected_groups[absent_mask.any()]]
    labels = pd.DataFrame({name: _get_labels(reference, name)[rows] for name in design.grouping})
    facts = {
        "absent_groups": format_group_names(labels).tolist(),
        "group_count": len(expected_groups),
        "run_count": len(absent_mask),
        "grouping": format_column_names(design.grouping),
    }
    finding = Finding("missing", np.flatnonzero(np.isin(runs, absent_mask.index)), facts=facts)
    return [worded(finding, result.dataset)]


def _encode_runs(dataset: Dataset, batch_columns: tuple[str, ...]) -> np.ndarray:
    """Return each item's run as a code. Without any of `batch_columns`, `dataset` is one run."""
    codes = [encode_levels(dataset, name)[0] for name in batch_columns if find_column(dataset, name)]
    return combine_codes(np.array(codes, int).reshape(-1, len(dataset)).T)


def _get_labels(dataset: Dataset, name: str) -> pd.Index:
    codes, labels = encode_levels(dataset, name)
    return labels[codes]

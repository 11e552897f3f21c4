"""Finds replicates that no column labels: by numbered names, by neighbouring wells, or by consecutive rows."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from oddsift.data import Dataset, Table
from oddsift.data.design import CONSECUTIVE, NEIGHBOURS
from oddsift.data.labels import encode_levels
from oddsift.data.wells import find_wells
from oddsift.regression.arcsinh import stabilise_variance
from oddsift.regression.screening import run_f_test


@dataclass(frozen=True)
class PatternParameters:
    # Only their positions make these rows replicates, so they must agree far better than the whole does.
    max_variance_ratio: float = 0.2
    alpha: float = 1e-5
    min_set_count: int = 6
    min_replicated_fraction: float = 0.9
    max_ratio_to_best: float = 1.6  # larger sets are preferred while they leave at most so many times the variance
    # Neighbours agree in any sorted or drifting list. Replicates agree so many times worse once moved by a row.
    min_shifted_ratio: float = 10.0
    max_list_length: int = 1000
    max_list_response_count: int = 3
    max_column_count: int = 40  # so many responses show a pattern as well as all
    outlier_z_threshold: float = 4.5


PARAMETERS = PatternParameters()


def find_position_pattern(
    dataset: Dataset, train_mask: np.ndarray, values: np.ndarray, columns: list[int], has_labels: bool
) -> str | None:
    """Return the implicit column whose sets of rows are replicates in `columns` of the training `values`, if any."""
    wells, content = find_wells(dataset), dataset.content
    is_plate = wells is not None and len(np.unique(wells, axis=0)) == len(wells)
    is_list = type(content) is Table and len(content.names) <= PARAMETERS.max_list_response_count and not has_labels
    if is_plate:
        names = list(NEIGHBOURS)
    elif is_list and len(dataset) <= PARAMETERS.max_list_length:
        names = [name for name, size in CONSECUTIVE.items() if not len(dataset) % size]
    else:
        return None
    values = stabilise_variance(values[:, columns[: PARAMETERS.max_column_count]])
    ratios, set_counts = {}, {}
    for name in names:
        codes = encode_levels(dataset, name)[0][train_mask]
        replicated_fraction = (np.bincount(codes)[codes] > 1).mean()
        if codes.max() + 1 < PARAMETERS.min_set_count or replicated_fraction < PARAMETERS.min_replicated_fraction:
            continue
        ratio, p_value = _test_sets(codes, values)
        shifted_ratio = np.inf if is_plate else _test_sets(np.append(codes[1:], codes[-1] + 1), values)[0]
        max_ratio = min(PARAMETERS.max_variance_ratio, shifted_ratio / PARAMETERS.min_shifted_ratio)
        if ratio <= max_ratio and p_value <= PARAMETERS.alpha:
            ratios[name], set_counts[name] = ratio, codes.max()
    close = [name for name, ratio in ratios.items() if ratio <= PARAMETERS.max_ratio_to_best * min(ratios.values())]
    return min(close, key=set_counts.__getitem__, default=None)


def _test_sets(codes: np.ndarray, values: np.ndarray) -> tuple[float, float]:
    """Return the variance within the sets over that of all, and its p value, for the median column without outliers."""
    tests = []
    for column in values.T:
        abs_residuals = np.abs(column - pd.Series(column).groupby(codes).transform("median").to_numpy())
        nonzero = abs_residuals[abs_residuals > 0]
        inlier_mask = abs_residuals <= PARAMETERS.outlier_z_threshold * (
            np.quantile(nonzero, 0.68) if len(nonzero) else 0
        )
        by_set = pd.Series(column[inlier_mask]).groupby(codes[inlier_mask])
        df = inlier_mask.sum() - by_set.ngroups
        if df < 1 or not np.ptp(column[inlier_mask]):
            continue
        within = ((column[inlier_mask] - by_set.transform("mean")) ** 2).sum() / df
        tests.append(
            (
                within / column[inlier_mask].var(ddof=1),
                float(run_f_test(codes[inlier_mask], column[inlier_mask, None]).p_values[0]),
            )
        )
    return sorted(tests)[(len(tests) - 1) // 2] if tests else (1.0, 1.0)

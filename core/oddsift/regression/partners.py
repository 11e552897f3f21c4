"""Finds the responses that other responses, or the run order, may predict better than one linear fit of them all.

`linear_relations` regresses every response on all the others at once, which needs many rows and straight lines. The
responses found here get the full mixed model instead, with their few partners as covariates.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from oddsift.regression.screening import compute_normal_scores


@dataclass(frozen=True)
class PartnerParameters:
    subsample_size: int = 2000  # among more rows, a linear fit needs no help unless the relation is curved
    max_column_count: int = 200  # as for the linear fit
    max_few_column_count: int = 4
    min_rows_per_column: int = 5  # with fewer, a regression on all the columns has little power
    max_partner_count: int = 3
    pair_alpha: float = 0.2  # for all pairs together; the mixed model then decides
    further_partner_alpha: float = 0.1
    min_explained_fraction: float = 0.15
    # Of what the linear fit leaves, the fraction that bins of another column explain if the relation is curved.
    min_curved_fraction: float = 0.3
    curved_alpha: float = 1e-3
    bin_count: int = 6
    min_ordered_row_count: int = 12
    # The noise from row to row over the whole scale. Many a table is in some order, so a mere listing must show more.
    max_run_order_roughness: float = 0.65
    max_listing_roughness: float = 0.25


PARAMETERS = PartnerParameters()


def find_partners(residuals: np.ndarray) -> dict[int, list[int]]:
    """Return the partners of each column of `residuals` (n_rows, n_columns) that has any, the closest first."""
    row_count, column_count = residuals.shape
    if not 2 <= column_count <= PARAMETERS.max_column_count:
        return {}
    sample = residuals[:: 1 + row_count // PARAMETERS.subsample_size]
    scores = np.column_stack([_compute_scores(column) for column in sample.T])
    partners = _find_curved_partners(sample, scores)
    has_few_columns = column_count <= PARAMETERS.max_few_column_count and row_count <= PARAMETERS.subsample_size
    if has_few_columns or row_count < PARAMETERS.min_rows_per_column * column_count:
        squares = _correlate(scores) ** 2 * (1 - np.eye(column_count))
        p_values = _compute_p_values(squares.max(axis=1), 1, len(scores) - 2) * special.comb(column_count, 2)
        related_mask = (p_values <= PARAMETERS.pair_alpha) & (squares.max(axis=1) >= PARAMETERS.min_explained_fraction)
        for column in sorted(np.flatnonzero(related_mask).tolist(), key=p_values.__getitem__):
            partners.setdefault(column, [int(squares[column].argmax())])
    return {column: _add_partners(scores, column, first) for column, first in partners.items()}


def find_smooth_columns(residuals: np.ndarray, is_listing: bool) -> list[int]:
    """Return the columns of `residuals` (n_rows in order, n_columns) that change smoothly.

    Any column changes smoothly in a listing that is sorted by it, which says nothing.
    """
    if len(residuals) < PARAMETERS.min_ordered_row_count:
        return []
    start = max(len(residuals) - PARAMETERS.subsample_size, 0) // 2
    segment = residuals[start : start + PARAMETERS.subsample_size]
    steps = np.nan_to_num(np.diff(segment, axis=0))
    is_sorted = is_listing & ((steps >= 0).all(axis=0) | (steps <= 0).all(axis=0))
    noise = np.quantile(np.abs(np.diff(steps, axis=0)), 0.68, axis=0) / np.sqrt(6)
    ordered = np.sort(segment, axis=0)
    low, high = (
        ordered[(fraction * (~np.isnan(ordered)).sum(axis=0)).astype(int), np.arange(len(noise))]
        for fraction in (0.16, 0.84)
    )
    max_roughness = PARAMETERS.max_listing_roughness if is_listing else PARAMETERS.max_run_order_roughness
    return np.flatnonzero(
        (noise > 0) & (noise <= max_roughness * (high - low) / 2) & ~(is_sorted & is_listing)
    ).tolist()


def _compute_scores(values: np.ndarray) -> np.ndarray:
    scores = np.nan_to_num(compute_normal_scores(values))
    return scores - scores.mean()


def _correlate(centred: np.ndarray) -> np.ndarray:
    normalised = centred / np.linalg.norm(centred, axis=0).clip(1e-300)
    return normalised.T @ normalised


def _compute_p_values(explained_fractions: np.ndarray, model_df: float, residual_df: float) -> np.ndarray:
    return special.betainc(max(residual_df, 1) / 2, model_df / 2, (1 - explained_fractions).clip(0, 1))


def _find_curved_partners(values: np.ndarray, scores: np.ndarray) -> dict[int, list[int]]:
    """Return the columns whose residual from a linear fit still goes with another column, and that column."""
    row_count, column_count = values.shape
    bin_count = PARAMETERS.bin_count
    if row_count < 2 * column_count + 2 * bin_count:
        return {}
    # Winsorising at the most extreme ranks keeps one fault from setting the fit.
    winsorised = np.nan_to_num(values - np.nan_to_num(values).mean(axis=0))
    ordered, trim_count = np.sort(winsorised, axis=0), 1 + row_count // 50
    winsorised = winsorised.clip(ordered[trim_count], ordered[-1 - trim_count])
    winsorised -= winsorised.mean(axis=0)
    winsorised /= np.abs(winsorised).max(axis=0).clip(1e-300)
    inverse = np.linalg.inv(_correlate(winsorised) + 1e-6 * np.eye(column_count))
    linear_residuals = winsorised / np.linalg.norm(winsorised, axis=0).clip(1e-300) @ inverse
    linear_residuals = np.column_stack([_compute_scores(column) for column in linear_residuals.T])
    bins = (special.ndtr(scores) * bin_count).astype(int).clip(max=bin_count - 1)
    indicators = (bins[:, :, None] == np.arange(bin_count)).reshape(row_count, -1).astype(float)
    between = (indicators.T @ linear_residuals) ** 2 / indicators.sum(axis=0).clip(1)[:, None]
    fractions = between.reshape(column_count, bin_count, -1).sum(axis=1) / (linear_residuals**2).sum(axis=0).clip(1e-9)
    np.fill_diagonal(fractions, 0)
    largest = fractions.max(axis=0)
    p_values = _compute_p_values(largest, bin_count - 1, row_count - bin_count - column_count) * (column_count - 1)
    is_curved = (largest >= PARAMETERS.min_curved_fraction) & (p_values <= PARAMETERS.curved_alpha)
    columns = sorted(np.flatnonzero(is_curved).tolist(), key=lambda column: -largest[column])
    return {column: [int(fractions[:, column].argmax())] for column in columns}


def _add_partners(scores: np.ndarray, column: int, partners: list[int]) -> list[int]:
    """Return `partners` and the further columns that a forward selection adds. Among few columns, all are offered."""
    row_count, column_count = scores.shape
    while len(partners) < min(PARAMETERS.max_partner_count, column_count - 1):
        remainders = scores - scores[:, partners] @ np.linalg.lstsq(scores[:, partners], scores)[0]
        squares = _correlate(remainders)[column] ** 2
        squares[[column, *partners]] = -1
        p_value = _compute_p_values(squares.max(), 1, row_count - len(partners) - 2) * (column_count - 1)
        has_room = row_count >= PARAMETERS.min_rows_per_column * column_count
        if p_value > PARAMETERS.further_partner_alpha and not (
            has_room and column_count <= PARAMETERS.max_few_column_count
        ):
            break
        partners = [*partners, int(squares.argmax())]
    return partners

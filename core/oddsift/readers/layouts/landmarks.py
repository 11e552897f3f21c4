"""Imputation of missing landmarks, which keeps landmark indices aligned across specimens."""

import numpy as np
import pandas as pd

from oddsift.readers.context import ReadContext, format_quoted_list
from oddsift.readers.grid.cells import sample_evenly
from oddsift.wording import format_count

_MAX_DONOR_COUNT = 50  # specimens that each estimate is the median of


def impute_missing_landmarks(specimens: np.ndarray, ids: pd.Index, context: ReadContext) -> np.ndarray:
    """`specimens` has shape (n_items, n_landmarks, n_dimensions). One that cannot be imputed becomes all NaN."""
    observed_mask = ~np.isnan(specimens).any(axis=2)
    if observed_mask.all() or not observed_mask.any():
        return specimens
    if not (usable_mask := observed_mask.any(axis=0)).all():
        context.note(
            f"Left out, being missing on every specimen: {format_count(int((~usable_mask).sum()), 'landmark')}.", True
        )
        specimens, observed_mask = specimens[:, usable_mask], observed_mask[:, usable_mask]
    completed = specimens.copy()
    for item, landmark in np.argwhere(~observed_mask):
        context.progress("Estimating missing landmarks", item / len(specimens))
        completed[item, landmark] = _estimate_landmark(specimens, observed_mask, item, landmark)
    failed_mask = np.isnan(completed).any(axis=(1, 2))
    completed[failed_mask] = np.nan
    if (imputed_mask := ~observed_mask & ~failed_mask[:, None]).any():
        count_text, names = (
            format_count(int(imputed_mask.sum()), "missing landmark"),
            format_quoted_list(ids[imputed_mask.any(axis=1)].tolist()),
        )
        context.note(f"Estimated from the other specimens: {count_text} (in {names}).", True)
    return completed


def _estimate_landmark(
    specimens: np.ndarray, observed_mask: np.ndarray, item: int, landmark: int
) -> np.ndarray | float:
    """Return the median position of `landmark` in donor specimens, each Procrustes-aligned to `item`, or NaN."""
    donors = np.flatnonzero(
        observed_mask[:, landmark] & ((observed_mask & observed_mask[item]).sum(axis=1) > specimens.shape[2])
    )
    estimates = []
    for donor in donors[sample_evenly(len(donors), _MAX_DONOR_COUNT)]:
        shared_mask = observed_mask[donor] & observed_mask[item]
        source, target = specimens[donor, shared_mask], specimens[item, shared_mask]
        centred = source - source.mean(axis=0)
        if sum_of_squares := (centred**2).sum():
            left, singular_values, right = np.linalg.svd(centred.T @ (target - target.mean(axis=0)))
            rotation, scale = left @ right, singular_values.sum() / sum_of_squares
            estimates.append(
                scale * (specimens[donor, landmark] - source.mean(axis=0)) @ rotation + target.mean(axis=0)
            )
    return np.median(estimates, axis=0) if estimates else np.nan

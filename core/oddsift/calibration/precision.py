"""Lower bounds on a column's scale, from its recording resolution, its ties and its ceiling."""

import numpy as np

from oddsift.calibration import constants
from oddsift.numerics.scaling import MAD_TO_SD, compute_sorted_quantiles, count_decimals

MIN_TIED_COUNT = 4
MIN_UNTIED_COUNT = 3
MIN_DILUTION_COUNT = 4
MIN_DILUTION_FACTOR = 1.8
DILUTION_TOLERANCE = 0.1  # of a step, as where 0.06 and 0.12 are followed by 0.25
# Enough to estimate a scale, even where the tie is merely the most frequent rounded value.
MIN_UNTIED_COUNT_IF_ROUNDED = 8


def estimate_resolutions(ordered: np.ndarray) -> np.ndarray:
    """Return each sorted column's recording resolution: its last decimal or, for grades and codes, their spacing."""
    resolutions = 10.0 ** -count_decimals(ordered).astype(float)
    gaps = np.diff(ordered, axis=0)
    repeated = np.pad(gaps == 0, ((1, 1), (0, 0)))
    # Only a gap between two values that both recur shows a spacing; a lone value may be the outlier.
    between_ties = (gaps > 0) & repeated[:-2] & repeated[2:]
    spacing = np.where(between_ties, gaps, np.inf).min(axis=0, initial=np.inf)
    min_gaps = np.where(gaps > 0, gaps, np.inf).min(axis=0, initial=np.inf)
    return np.where(np.isfinite(spacing) & (min_gaps > 0.9 * spacing), np.maximum(spacing, resolutions), resolutions)


def estimate_dilution_steps(ordered: np.ndarray) -> np.ndarray:
    """Return the log of the dilution factor for each sorted column of titres, and 0 for other columns."""
    gaps = np.diff(np.log(np.where(ordered > 0, ordered, np.nan)), axis=0)
    min_gaps = np.min(gaps, axis=0, where=gaps > 0, initial=np.inf)
    multiples = np.nan_to_num(gaps / min_gaps)
    is_geometric = (np.abs(multiples - multiples.round()) <= DILUTION_TOLERANCE * multiples).all(axis=0)
    recur = ((gaps > 0).sum(axis=0) >= MIN_DILUTION_COUNT - 1) & ((gaps == 0).sum(axis=0) >= (gaps > 0).sum(axis=0))
    return np.where(is_geometric & recur & (min_gaps >= np.log(MIN_DILUTION_FACTOR)), min_gaps, 0)


def find_dominant_ties(ordered: np.ndarray, resolutions: np.ndarray) -> np.ndarray:
    """Return each sorted column's value that recurs so often that it is a state rather than a reading, or NaN."""
    observed_counts = (~np.isnan(ordered)).sum(axis=0)
    probabilities = np.arange(0.5, 1 / constants.DOMINANT_TIE_FRACTION) * constants.DOMINANT_TIE_FRACTION
    candidates = np.array([compute_sorted_quantiles(ordered, probability) for probability in probabilities])
    counts = np.array([(ordered == candidate).sum(axis=0) for candidate in candidates])
    ties, tied = candidates[counts.argmax(axis=0), np.arange(ordered.shape[1])], counts.max(axis=0)
    untied = observed_counts - tied
    is_rounding = (np.abs(np.abs(ordered - ties) - resolutions) < resolutions / 2).any(axis=0)
    # Two non-zero values among zeros are a population; two values off any other constant are still outliers.
    min_untied_count = np.where(
        is_rounding, MIN_UNTIED_COUNT_IF_ROUNDED, np.where(ties == 0, MIN_UNTIED_COUNT - 1, MIN_UNTIED_COUNT)
    )
    is_sparse = (ties == ordered[0]) & (untied >= constants.MIN_SPARSE_POPULATION_SIZE)
    has_enough_untied = is_sparse | (
        untied >= np.maximum(constants.MIN_UNTIED_FRACTION * observed_counts, min_untied_count)
    )
    dominant = (
        tied >= np.maximum(constants.DOMINANT_TIE_FRACTION * observed_counts, MIN_TIED_COUNT)
    ) & has_enough_untied
    adjacent_counts = [(np.abs(ordered - ties - side * resolutions) < resolutions / 2).sum(axis=0) for side in (-1, 1)]
    is_mode = np.minimum(*adjacent_counts) >= constants.MIN_MODE_NEIGHBOUR_RATIO * tied
    return np.where(dominant & ~is_mode, ties, np.nan)


def compute_min_scales(ordered: np.ndarray, resolutions: np.ndarray) -> np.ndarray:
    """Return a lower bound on the scale of each sorted column, which holds even if its values are equal."""
    median, highest = compute_sorted_quantiles(ordered, 0.5), compute_sorted_quantiles(ordered, 1.0)
    scale = MAD_TO_SD * compute_sorted_quantiles(np.sort(np.abs(ordered - median), axis=0), 0.5)
    at_ceiling = (median == highest) & (median > 0)
    for ceiling in constants.NATURAL_CEILINGS:
        at_ceiling |= (highest <= ceiling) & (median + 2 * scale >= ceiling)
    ceiling_scale = np.where(at_ceiling, constants.CEILING_RELATIVE_SCALE * highest, 0)
    return np.nan_to_num(np.maximum(constants.MIN_SCALE_PER_RESOLUTION * resolutions, ceiling_scale))

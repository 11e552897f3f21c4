"""Evidence from one column alone that its values were set by the experimenter.

Evidence is in natural-log units: minus the logarithm of a p-value under the null hypothesis that the values are
independent draws of a measurement, or a fixed log Bayes factor where no null distribution exists.
"""

import math

import numpy as np

from oddsift.schema.columns import Column

# Log Bayes factors. `structure.EVIDENCE_THRESHOLD` lies above MODERATE and two WEAK ones, and below STRONG.
WEAK, MODERATE, STRONG = 2.0, 3.5, 8.0
TWO_LEVEL_EVIDENCE: dict[tuple[float, ...], float] = {(-1, 1): STRONG, (1, 2): STRONG, (0, 1): WEAK}
MIN_DILUTION_COUNT, MAX_DILUTION_COUNT = 4, 48
DILUTION_STEP_TOLERANCE = 0.06  # relative, between the logarithms of successive dilutions; admits 1, 3, 10
ROUND_MANTISSAS = {1.0, 2.0, 2.5, 3.0, 5.0}
EVIDENCE_PER_EQUAL_STEP = 1.2  # two successive gaps between sorted measurements are equal with probability below 0.3
MIN_EQUAL_STEP_FRACTION = 0.7
MAX_SCORE = 10  # levels 1 to n with a larger n are a numbering, not a rating scale
MAX_FLAT_RATIO = 3.0  # of the upper to the lower decile of the level counts; a measurement's tails are rarer
MAX_CODED_LEVEL_COUNT = 7
MIN_GAP_RATIO = 1.9  # a gap so much wider than its neighbour could hold a value of the same grid


def is_dilution_series(levels: np.ndarray) -> bool:
    """Return whether the sorted `levels`, apart from a zero, are geometric or run 1, 2, 5, 10 and so on."""
    doses = levels[levels > 0]
    if not MIN_DILUTION_COUNT <= len(doses) <= MAX_DILUTION_COUNT or levels[0] < 0:
        return False
    log_steps = np.diff(np.log(doses))
    median_step = np.median(log_steps)
    is_even = np.abs(log_steps - median_step) <= DILUTION_STEP_TOLERANCE * median_step
    # The lowest dose may stand for zero, and is rounded most.
    if median_step > np.log(1.3) and (is_even.all() or (is_even[1:].all() and len(log_steps) > MIN_DILUTION_COUNT)):
        return True
    mantissas = {float(f"{dose:.3e}"[:5]) for dose in doses}
    return bool(mantissas <= ROUND_MANTISSAS and doses[-1] >= 50 * doses[0] and len(doses) > MIN_DILUTION_COUNT)


def is_balanced(counts: np.ndarray) -> bool:
    """Return whether at least 70% of the non-zero `counts` are equal and above 1."""
    counts = counts[counts > 0]
    mode = np.bincount(counts).argmax()
    return bool(len(counts) > 1 and mode > 1 and (counts == mode).mean() >= 0.7)


def is_discrete(column: Column) -> bool:
    """Return whether nearly all rows share their level. Two axial points and one faulty value need not."""
    row_count, singleton_count = column.counts.sum(), (column.counts == 1).sum()
    return bool((column.counts > 1).sum() > 1 and singleton_count <= min(max(3, row_count / 10), row_count / 3))


def is_flat(counts: np.ndarray) -> bool:
    low, high = np.quantile(counts, [0.1, 0.9])
    return bool(low > 1 and high <= MAX_FLAT_RATIO * low)


def drop_stray_level(column: Column) -> Column:
    """Return `column` without the value that alone spoils its pattern: the farthest of one or three singletons."""
    singletons = column.levels[column.counts == 1]
    if len(singletons) not in (1, 3):
        return column
    offsets = singletons - np.nanmedian(column.values)
    stray = singletons[np.abs(offsets.sum() - offsets).argmin()]  # the other two are symmetric
    return Column(column.header, np.where(column.values == stray, np.nan, column.values))


def compute_underdispersion_evidence(chi_square: float, df: float, lattice_step: float) -> float:
    """Return -log P(chi-square with `df` <= `chi_square`), with a continuity correction.

    `lattice_step` is the squared distance between neighbouring count tables, in units of the statistic. The correction
    is the squared radius of a ball with the volume of one lattice cell, which makes the p-value of perfect balance
    its multinomial probability.
    """
    from scipy import special  # slow to import, and most tables have no discrete column

    correction = lattice_step * np.exp(2 / df * math.lgamma(df / 2 + 1)) / np.pi
    return float(-np.log(max(special.gammainc(df / 2, (chi_square + correction) / 2), 1e-300)))


def compute_lattice_factor(level_count: int) -> float:
    """Return the squared spacing of the vectors of `level_count` integers that have a fixed sum."""
    return float(level_count ** (1 / (level_count - 1)))


def compute_balance_evidence(counts: np.ndarray) -> float:
    """Return the evidence that `counts` are more equal than random draws, without up to a third of the levels."""
    level_count = len(counts)
    ordered = counts[np.argsort(np.abs(counts - np.median(counts)), kind="stable")]
    evidence = 0.0
    for dropped_count in {0, 1, 2, level_count // 6, level_count // 3}:
        kept = ordered[: level_count - dropped_count]
        if dropped_count > level_count // 3 or kept.min() < 2 or kept.sum() < counts.sum() / 2:
            continue
        mean = kept.mean()
        own = compute_underdispersion_evidence(
            ((kept - mean) ** 2).sum() / mean, len(kept) - 1, compute_lattice_factor(len(kept)) / mean
        )
        log_choice_count = math.lgamma(level_count + 1) - math.lgamma(dropped_count + 1) - math.lgamma(len(kept) + 1)
        evidence = max(evidence, own - log_choice_count)
    return evidence


def is_symmetric(column: Column) -> bool:
    """Return whether the levels and their counts mirror about the centre, but for one row or 5% of them."""
    levels, counts = column.levels, column.counts
    if len(levels) > MAX_CODED_LEVEL_COUNT or not np.allclose(
        levels + levels[::-1], levels[0] + levels[-1], rtol=0, atol=0.01 * np.ptp(levels)
    ):
        return False
    return bool(np.abs(counts - counts[::-1]).sum() / 2 <= max(1, counts.sum() / 20))


def compute_spacing_evidence(column: Column) -> float:
    """Return the evidence in the values of the levels of a discrete `column`."""
    levels, counts = column.levels, column.counts
    gaps = np.diff(levels)
    if not column.is_whole and np.isin([-1, 1], levels).all() and len(levels) == 5 and is_symmetric(column):
        return STRONG  # a central composite design
    if not is_flat(counts):
        return 0.0
    if len(levels) == 2:  # two equally frequent values hold no outlier, so little is lost by a mistake
        return TWO_LEVEL_EVIDENCE.get(tuple(levels), 0.0 if _is_recording_unit(gaps[0], levels) else MODERATE)
    if column.is_whole and levels[0] == 1 and len(levels) > MAX_SCORE and levels[-1] <= 1.1 * len(levels):
        return STRONG
    if fills_grid(levels):
        return 0.0
    # A measurement with many ties fills its grid, which is linear or, for titres, logarithmic.
    is_titre = len(levels) > 2 and levels[0] >= 0 and _is_on_grid(np.log(levels[levels > 0]))
    return WEAK + (0.0 if is_titre else _compute_hole_evidence(levels, counts))


def fills_grid(levels: np.ndarray) -> bool:
    """Return whether most of the sorted `levels` are one step of the last digit apart, as rounded values are."""
    gaps = np.diff(levels)
    return _is_recording_unit(gaps.min(), levels) and bool(np.isclose(gaps, gaps.min(), atol=0).mean() > 0.5)


def _is_on_grid(levels: np.ndarray) -> bool:
    multiples = np.diff(levels) / max(np.diff(levels).min(), 1e-12)
    return bool(np.allclose(multiples, multiples.round(), rtol=2 * DILUTION_STEP_TOLERANCE))


def _is_recording_unit(gap: float, levels: np.ndarray) -> bool:
    """Return whether `gap` is one step of the last decimal digit of `levels`."""
    unit = 10.0 ** min(round(math.log10(gap)), 0)
    return bool(np.isclose(gap, unit, atol=0) and np.allclose(levels / unit, np.round(levels / unit)))


def _compute_hole_evidence(levels: np.ndarray, counts: np.ndarray) -> float:
    """Return -log P(no draw falls between levels), without the widest hole, which two clusters would explain."""
    gaps = np.diff(levels)
    neighbours = np.minimum(np.append(gaps[1:], np.inf), np.append(np.inf, gaps[:-1]))
    expected_counts = np.minimum(counts[1:], counts[:-1])[gaps >= MIN_GAP_RATIO * neighbours]
    return float(expected_counts.sum() - expected_counts.max(initial=0))


def compute_sequence_evidence(column: Column) -> float:
    """Return the evidence that a `column` of nearly all distinct values is an arithmetic or geometric sequence."""
    levels = column.levels
    if len(levels) < 0.8 * column.counts.sum() or len(levels) <= MIN_DILUTION_COUNT:
        return 0.0
    if is_dilution_series(levels):
        return EVIDENCE_PER_EQUAL_STEP * (len(levels) - 2)
    gaps = np.diff(levels)
    is_equal = np.abs(np.diff(gaps)) <= 0.02 * gaps[1:]  # thirds of a unit are rounded
    if is_equal.mean() >= MIN_EQUAL_STEP_FRACTION:
        return EVIDENCE_PER_EQUAL_STEP * float(is_equal.sum() - (~is_equal).sum())
    return WEAK if levels[0] == 0 and not (levels % 5).any() else 0.0


def compute_order_evidence(column: Column) -> float:
    """Return the evidence in the order of the rows. Sorted values are WEAK: a table may be sorted by a measurement."""
    codes = column.codes[column.codes >= 0]
    run_starts = np.flatnonzero(np.diff(codes, prepend=-1))
    run_codes, level_count = codes[run_starts], len(column.levels)
    if len(run_codes) == level_count:
        is_sorted = abs(np.sign(np.diff(run_codes)).sum()) == level_count - 1
        return WEAK if is_sorted else MODERATE if is_discrete(column) else 0.0
    if len(run_codes) < 2 * level_count - 1 or not is_discrete(column):
        return 0.0
    period = int(np.median(run_starts[level_count:] - run_starts[:-level_count]))
    is_repeated = codes[period:] == codes[:-period]
    tie_probability = ((column.counts / len(codes)) ** 2).sum()
    if is_repeated.mean() < max(0.8, (1 + tie_probability) / 2):
        return 0.0
    # A drifting measurement repeats its neighbours, so each run counts as one draw.
    return float((len(run_codes) - level_count) * (2 * is_repeated.mean() - 1) * -np.log(tie_probability))

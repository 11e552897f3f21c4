"""The one test of whether a numeric column was set by the experimenter or was measured.

A measurement is a random draw: its level counts scatter, its tails are rare, and it is at best independent of the other
columns. A column that was set is more regular than chance. The evidence of its own levels (`levels`), of its relation
to the other columns and of its header is added up, and compared with EVIDENCE_THRESHOLD. No header reaches that alone.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from oddsift.schema import levels, lexicon
from oddsift.schema.columns import Column, cross_codes, find_deviating_rows

EVIDENCE_THRESHOLD = 4.5  # about p = 0.01
FREE_COLUMN_COUNT = 5  # beyond so many numeric columns, the threshold rises as in Bonferroni's correction
MAX_PARTNER_COUNT = 12  # the most regular columns, with which each column is compared
MAX_CROSSED_DISPERSION = 0.6  # relative to chance; a growing measurement also avoids ties within a subject, slightly
MAX_FAULT_FRACTION = 0.01  # of the rows, or one row, may deviate from a nested column's value
MIN_ROW_COUNT_FOR_FAULT = 15  # among fewer, a coarse measurement often agrees in all rows but one
MIN_GRADE_DISPERSION = 1.8  # relative to chance
MIN_LABEL_GROUP_SIZE = 2.5  # mean rows a level, for numbers that are labels by their header


class Dispersion(NamedTuple):
    """The deviation of a contingency table from independence."""

    chi_square: float
    df: float
    lattice_step: float


def find_set_columns(columns: Sequence[Column], prior_evidence: float = 0.0) -> np.ndarray:
    """Return a mask, true for each numeric one of `columns` that was set. Text columns only inform the test."""
    numeric_indices = [index for index, column in enumerate(columns) if column.is_numeric and len(column.levels) > 1]
    threshold = EVIDENCE_THRESHOLD + np.log(max(len(numeric_indices) / FREE_COLUMN_COUNT, 1)) - prior_evidence
    discrete = {
        index: levels.drop_stray_level(columns[index])
        for index in numeric_indices
        if levels.is_discrete(columns[index])
    }
    texts = {index: column for index, column in enumerate(columns) if not column.is_numeric and column.is_grouping}
    evidence = np.zeros(len(columns))
    for index in numeric_indices:
        column = discrete.get(index, columns[index])
        evidence[index] = _compute_own_evidence(column, index in discrete)
    ranked = texts | {index: discrete[index] for index in sorted(discrete, key=lambda index: -evidence[index])}
    partners = [column for column in ranked.values() if levels.is_flat(column.counts) or levels.is_symmetric(column)]
    for index, column in discrete.items():
        others = [partner for partner in partners if partner is not column][:MAX_PARTNER_COUNT]
        if _may_be_grade(column, others):
            evidence[index] = _compute_header_evidence(column) + levels.compute_spacing_evidence(column)
        if evidence[index] < threshold:
            evidence[index] += max(
                _compute_crossing_evidence(column, others), _compute_symmetry_evidence(column, others)
            )
    set_mask = evidence >= threshold
    numbered = {
        index: columns[index] for index in numeric_indices if not set_mask[index] and _is_numbered(columns[index])
    }
    set_mask[list(numbered)] = True
    factors = [column for index, column in (numbered | ranked).items() if index in texts or set_mask[index]][
        :MAX_PARTNER_COUNT
    ]
    for index in numeric_indices:
        if not set_mask[index] and columns[index].is_grouping:
            set_mask[index] = any(is_nested(columns[index], factor, threshold) for factor in factors)
    return set_mask


def _is_numbered(column: Column) -> bool:
    """Return whether a subsampled `column` numbers groups that are too many to recur within the subsample."""
    if column.all_values is None or len(column.all_values) == len(column) or not column.is_whole:
        return False
    whole = Column(column.header, column.all_values)
    return levels.is_discrete(whole) and _compute_own_evidence(whole, is_discrete=True) >= levels.STRONG


def is_nested(column: Column, groups: Column, threshold: float = EVIDENCE_THRESHOLD) -> bool:
    """Return whether `column` is constant within the levels of `groups`, but for a few faults and beyond chance."""
    if not 1 < len(column.levels) <= len(groups.levels) + max(1, MAX_FAULT_FRACTION * len(column)):
        return False
    observed_mask = (column.codes >= 0) & (groups.codes >= 0)
    trial_count = int(observed_mask.sum() - np.count_nonzero(np.bincount(groups.codes[observed_mask])))
    fault_count = len(find_deviating_rows(column, groups))
    if trial_count < 3 or fault_count > get_fault_limit(trial_count):
        return False
    from scipy import special  # slow to import, and most tables have no discrete column

    tie_probability = column.counts.max() / column.counts.sum()
    return bool(special.bdtr(fault_count, trial_count, 1 - tie_probability) <= np.exp(-threshold))


def find_inconsistent_rows(columns: Sequence[Column], set_mask: np.ndarray) -> Iterator[tuple[int, int, np.ndarray]]:
    """Yield (column index, factor index, rows) where a set column is constant within a factor except in those rows."""
    factor_indices = [
        index
        for index, column in enumerate(columns)
        if (set_mask[index] or not column.is_numeric) and column.is_grouping
    ][:MAX_PARTNER_COUNT]
    for index in np.flatnonzero(set_mask).tolist():
        for factor_index in factor_indices:
            column, factor = columns[index], columns[factor_index]
            if factor_index != index and is_nested(column, factor) and len(rows := find_deviating_rows(column, factor)):
                yield index, factor_index, rows
                break


def get_fault_limit(row_count: int) -> int:
    """Return how many of `row_count` rows may break a relation that is still recognised."""
    return max(int(row_count >= MIN_ROW_COUNT_FOR_FAULT), int(MAX_FAULT_FRACTION * row_count))


def _may_be_grade(column: Column, partners: Sequence[Column]) -> bool:
    """Return whether `column` follows a partner closely but not exactly, and so merely inherits its pattern."""
    if len(column.levels) < 3 or not levels.fills_grid(column.levels):
        return False
    for partner in partners:
        dispersion = _compute_dispersion(column.codes, partner.codes)
        if dispersion is None or dispersion.chi_square < MIN_GRADE_DISPERSION * dispersion.df:
            continue
        modal_fraction = 1 - len(find_deviating_rows(column, partner)) / len(column)
        if modal_fraction > 2 / 3 and not is_nested(column, partner, 0) and not is_nested(partner, column, 0):
            return True
    return False


def _compute_own_evidence(column: Column, is_discrete: bool) -> float:
    evidence = levels.compute_order_evidence(column) + _compute_header_evidence(column)
    if not is_discrete:
        return evidence + levels.compute_sequence_evidence(column)
    return evidence + levels.compute_balance_evidence(column.counts) + levels.compute_spacing_evidence(column)


def _compute_header_evidence(column: Column) -> float:
    """Whole numbers that recur under the header of a label need no balance. A time or a dose may be measured."""
    header = column.header
    is_protocol_time = lexicon.is_occasion_header(header) and lexicon.tokenize_header(header) != ["time"]
    is_label = column.is_whole and (
        lexicon.is_batch_header(header) or lexicon.is_subject_header(header) or lexicon.is_condition_header(header)
    )
    # Whole percentages under “Content” recur too, but neither count from 1 nor lack tails.
    is_numbering = is_label and (column.levels[0] <= 1 or levels.is_flat(column.counts))
    if (is_numbering or is_protocol_time) and column.counts.mean() >= MIN_LABEL_GROUP_SIZE:
        return levels.STRONG if column.replicated_fraction >= 0.85 else levels.WEAK
    if lexicon.is_dose_header(header):
        return levels.STRONG if levels.is_dilution_series(column.levels) else levels.WEAK
    return levels.WEAK if is_label or lexicon.is_time_header(header) else 0.0


def _compute_dispersion(first: np.ndarray, second: np.ndarray) -> Dispersion | None:
    """Return the squared deviations from independence of two arrays of codes, scaled to a chi-square (Satterthwaite).

    Unlike Pearson's statistic it does not weight by the expected counts, so rare levels do not distort it.
    """
    observed_mask = (first >= 0) & (second >= 0)
    first, second = first[observed_mask], second[observed_mask]
    row_count = len(first)
    margins = [np.bincount(codes) / max(row_count, 1) for codes in (first, second)]
    if min(np.count_nonzero(margin) for margin in margins) < 2:
        return None
    ties = [(margin**2).sum() for margin in margins]
    square_sum = (
        (np.bincount(cross_codes(first, second)).astype(float) ** 2).sum()
        - 2 * row_count * (margins[0][first] * margins[1][second]).sum()
        + row_count**2 * ties[0] * ties[1]
    )
    mean, df, lattice_step = row_count**2 / (row_count - 1), 1.0, 1.0
    for margin, tie in zip(margins, ties, strict=True):
        mean *= 1 - tie
        df *= (1 - tie) ** 2 / (tie - 2 * (margin**3).sum() + tie**2)
        lattice_step *= levels.compute_lattice_factor(int(np.count_nonzero(margin)))
    return Dispersion(max(square_sum, 0) * df / mean, df, lattice_step * df / mean)


def _compute_crossing_evidence(column: Column, partners: Sequence[Column]) -> float:
    """Return the evidence that `column` is spread evenly over one partner, all partners, or their combinations."""
    if column.counts.max() > 0.8 * column.counts.sum():
        return 0.0
    from scipy import special  # slow to import, and most tables have no discrete column

    tests, cells = [], np.zeros(len(column), int)
    for partner in partners:
        dispersion = _compute_dispersion(column.codes, partner.codes)
        if dispersion is None or special.chdtrc(dispersion.df, dispersion.chi_square) < 0.001:  # aliased or nested
            continue
        tests.append(dispersion)
        if (finer := cross_codes(cells, partner.codes)).max() < len(column) / 2 + 1:
            cells = finer
    if len(tests) > 1:
        chi_squares, dfs, lattice_steps = np.array(tests).T
        pooled = Dispersion(chi_squares.sum(), dfs.sum(), np.exp(np.average(np.log(lattice_steps), weights=dfs)))
        tests += filter(None, [pooled, _compute_dispersion(column.codes, cells)])
    evidence = [
        levels.compute_underdispersion_evidence(*test)
        for test in tests
        if test.chi_square <= MAX_CROSSED_DISPERSION * test.df
    ]
    # The tests are strongly correlated, so the choice of the best costs half of Bonferroni's correction.
    return max(max(evidence) - np.log(len(tests)) / 2, 0.0) if evidence else 0.0


def _compute_symmetry_evidence(column: Column, partners: Sequence[Column]) -> float:
    """Return the evidence of a response-surface design: symmetric columns with like counts that are uncorrelated."""
    if len(column.levels) < 3 or not levels.is_symmetric(column):
        return 0.0
    evidence = 0.0
    for partner in partners:
        if partner.is_numeric and len(partner.levels) == len(column.levels) and levels.is_symmetric(partner):
            first, second = (
                np.where(own.codes < 0, 0, own.codes - (len(own.levels) - 1) / 2) for own in (column, partner)
            )
            # One lost or repeated run changes the product by 1 and each vector of counts by 1.
            if abs(first @ second) <= 1 and np.abs(column.counts - partner.counts).sum() <= 2:
                evidence += levels.MODERATE + levels.WEAK / 2
    return evidence

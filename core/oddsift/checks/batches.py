"""A level of a block (a day, operator, plate or site) that differs from the others, or holds an excess of outliers."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
from scipy import special

from oddsift.calibration import constants
from oddsift.calibration.null import DEVIATIONS, NullDistribution
from oddsift.checks.context import CheckContext
from oddsift.checks.ranks import compute_difference_p, compute_log_binomial
from oddsift.checks.residuals import compute_robust_scales
from oddsift.design.candidates import Annotation
from oddsift.progress import ignore_progress
from oddsift.regression.effects import MIN_BATCH_OFFSET_SIZE, Factor
from oddsift.regression.predictors import cross_codes, is_nested
from oddsift.results.finding import Finding
from oddsift.schema import lexicon
from oddsift.schema.roles import ColumnRole

MIN_RANDOM_LEVEL_COUNT = 9  # so many levels are expected to differ, and one is tested against the scatter of the others
MAX_FINDING_COUNT = 4
MAX_TRIAL_COUNT = 3
MAX_OVERLAP_FRACTION = 0.75  # of a finding's items may be those of a stronger one
MIN_OUTLIER_COUNT = 3
HUBER_THRESHOLD = 2.0
MAX_SCALE_RATIO = 2.0  # up to this multiple of the pooled scale, a level's own scale does not reduce its effect size

type RankedFinding = tuple[float, Finding]  # the number is lower for a stronger finding


def find_outlying_batches(context: CheckContext) -> list[Finding]:
    blocks = context.get_annotations(ColumnRole.BLOCK)
    alpha = constants.FINDING_ALPHA / max(len(blocks), 1)
    ranked = [pair for block in blocks for pair in _find_outlying_levels(context, block, alpha, block)]
    ranked += [pair for block in blocks for pair in _find_outlier_excess(context, block)]
    ranked += [pair for block in blocks for pair in _find_outlying_cells(context, block, alpha)]
    findings: list[Finding] = []
    for _, finding in sorted(ranked, key=lambda pair: pair[0]):
        if not any(np.isin(finding.items, other.items).mean() > MAX_OVERLAP_FRACTION for other in findings):
            findings.append(finding)
    return findings[:MAX_FINDING_COUNT]


def _find_outlying_levels(
    context: CheckContext, block: Annotation, alpha: float, groups: Annotation
) -> Iterator[RankedFinding]:
    """Test the levels of `groups`, which are those of `block` or divide them, on the partial residuals of `block`.

    Subjects that are nested in `block` are the independent units, and otherwise the items are.
    """
    aliases = [other for other in context.get_annotations(ColumnRole.BLOCK) if _is_aliased(block, other)]
    subjects = [
        subject
        for subject in context.get_annotations(ColumnRole.SUBJECT)
        if subject.name in context.predictor_names and is_nested(subject.codes, block.codes)
    ]
    item_residuals = context.restore_effects([*aliases, *subjects])
    residuals, codes = item_residuals, groups.codes[context.rows]
    if subjects:
        coarsest = min(subjects, key=lambda subject: len(subject.labels))
        _, first_rows, units = np.unique(coarsest.codes[context.rows], return_index=True, return_inverse=True)
        residuals, codes = Factor(units).medians(residuals), codes[first_rows]
    levels = Factor(codes, len(groups.labels))
    counts, medians = levels.sums(~np.isnan(residuals)), levels.medians(residuals)
    is_informative = counts >= MIN_BATCH_OFFSET_SIZE
    tested = np.flatnonzero(is_informative.any(axis=1))
    tested = tested[[bool(label) and not lexicon.is_control(label) for label in groups.labels[tested]]]
    if len(tested) < 2:
        return
    deviations = residuals - medians[codes]
    scales = compute_robust_scales(deviations)
    # One Huber step from the median is as robust, and more efficient.
    clipped = np.nan_to_num(deviations.clip(-HUBER_THRESHOLD * scales, HUBER_THRESHOLD * scales))
    centres = np.where(is_informative, medians + levels.sums(clipped) / counts.clip(1), np.nan)[tested]
    baseline = centres[levels.sizes[tested].argmax()] if len(tested) == 2 else _compute_shorth(centres)
    effect_sizes = np.nan_to_num(np.abs(centres - baseline) / scales)
    if is_random := len(tested) >= MIN_RANDOM_LEVEL_COUNT:
        standard_errors = np.nan_to_num(scales / np.sqrt(np.median(counts[tested], axis=0).clip(1)), posinf=0)
        null = NullDistribution(centres, null_prior=DEVIATIONS, min_scales=standard_errors)
        p_values = null.compute_min_p_values(centres, np.ones(len(tested), bool), ignore_progress)[0] * len(tested)
    remaining = tested
    for index in np.argsort(-effect_sizes.max(axis=1), kind="stable")[: min(MAX_TRIAL_COUNT, len(tested) // 2)]:
        level, compared_mask = int(tested[index]), np.isin(codes, remaining)
        # Where a feature hardly varies in the other levels, this level's own scale measures the difference.
        level_scales = np.nan_to_num(compute_robust_scales(residuals[codes == level]), posinf=0)
        sizes = effect_sizes[index] / np.maximum(level_scales / scales / MAX_SCALE_RATIO, 1)
        differs = sizes >= constants.MIN_BATCH_EFFECT
        if is_random:
            differs &= (p_values[index] <= alpha) & (sizes >= sizes.max() / 2)
        elif differs.any():
            test_count = len(scales) * (1 if len(tested) == 2 else len(tested))
            differs &= compute_difference_p(residuals[compared_mask], codes[compared_mask] == level, sizes) <= (
                alpha / test_count
            )
        if differs.any():
            feature_indices = np.argsort(-sizes * differs, kind="stable")[: differs.sum()]
            item_codes = groups.codes[context.rows]
            facts = context.describe_contrast(
                item_residuals, item_codes == level, feature_indices, np.isin(item_codes, remaining)
            )
            facts["follows_the_order"] = context.follows_run_order(block)
            yield -float(sizes.max()), _build_finding(groups, level, context.get_column_names(feature_indices), facts)
            remaining = remaining[remaining != level]


def _compute_shorth(centres: np.ndarray) -> np.ndarray:
    """Return the mean of the closest majority of each column of `centres`, which an outlier cannot move."""
    ordered, half = np.sort(centres, axis=0), len(centres) // 2
    widths = np.nan_to_num(ordered[half:] - ordered[: len(centres) - half], nan=np.inf)
    closest = np.take_along_axis(ordered, widths.argmin(axis=0) + np.arange(half + 1)[:, None], axis=0)
    return np.nansum(closest, axis=0) / (~np.isnan(closest)).sum(axis=0).clip(1)


def _is_aliased(block: Annotation, other: Annotation) -> bool:
    """Return whether one column is about nested in the other, as days are in weeks, so that they share an effect."""
    pair_count = len(np.unique(other.codes.astype(np.int64) * len(block.labels) + block.codes))
    return pair_count < 2 * max(len(other.labels), len(block.labels))


def _find_outlier_excess(context: CheckContext, block: Annotation) -> Iterator[RankedFinding]:
    """Yield the level of `block` that holds a significant excess of the outlier candidates."""
    p_value, level, count = _test_excess(block.codes, context.outlier_candidates)
    if p_value <= constants.FINDING_ALPHA:
        facts = {"held": count, "suspects": len(context.outlier_candidates), "total": len(block.codes)}
        yield p_value, _build_finding(block, level, (), facts)


def _find_outlying_cells(context: CheckContext, block: Annotation, alpha: float) -> Iterator[RankedFinding]:
    """Yield the levels of `block` that are outlying at only one level of a factor.

    An example is a day on which only the diluted samples were wrong. The regression explains those by an interaction,
    so none is flagged, and the median of the day is not moved.
    """
    if len(block.labels) < MIN_RANDOM_LEVEL_COUNT:
        return
    terms = [set(term.columns) for response in context.regression.responses for term in response.terms]
    for factor in context.get_annotations(ColumnRole.FACTOR):
        if {context.predictor_names.get(column.name) for column in (block, factor)} not in terms:
            continue
        codes = cross_codes([block.codes, factor.codes], len(block.codes))
        cells = replace(block, codes=codes, labels=block.labels[block.codes[np.unique(codes, return_index=True)[1]]])
        for _, finding in _find_outlying_levels(context, block, alpha, cells):
            condition = [factor.name, factor.labels[factor.codes[finding.items[0]]]]
            yield 0.0, replace(finding, facts={**finding.facts, "condition": condition})


def _test_excess(codes: np.ndarray, outliers: np.ndarray) -> tuple[float, int, int]:
    """Return the adjusted p value, level and outlier count of the level with the greatest excess (Fisher's test)."""
    sizes = np.bincount(codes)
    counts = np.bincount(codes[outliers], minlength=len(sizes))
    has_excess = (counts >= MIN_OUTLIER_COUNT) & (
        counts * len(codes) >= constants.MIN_ENRICHMENT * len(outliers) * sizes
    )
    tests = [
        (_compute_hypergeometric_tail(counts[level], sizes[level], len(outliers), len(codes)), level)
        for level in np.flatnonzero(has_excess).tolist()
    ]
    if not tests:
        return 1.0, 0, 0
    p_value, level = min(tests)
    return p_value * int(np.count_nonzero(sizes >= MIN_OUTLIER_COUNT)), level, int(counts[level])


def _compute_hypergeometric_tail(count: int, level_size: int, outlier_count: int, item_count: int) -> float:
    counts = np.arange(count, min(level_size, outlier_count) + 1)
    log_ways = compute_log_binomial(level_size, counts)
    log_ways += compute_log_binomial(item_count - level_size, outlier_count - counts)
    return float(np.exp(special.logsumexp(log_ways) - compute_log_binomial(item_count, outlier_count)))


def _build_finding(block: Annotation, level: int, columns: tuple[str, ...], facts: Mapping[str, object]) -> Finding:
    facts = {"annotation": block.name, "level": block.labels[level], **facts}
    return Finding("batch", np.flatnonzero(block.codes == level), columns, facts, view="batches")

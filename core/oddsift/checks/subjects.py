"""A subject whose replicates or whole series are unlike those of its peers, the subjects with the same factor levels.

A subject's profile is its partial residual (its effects in the regression plus its residuals) at each position of its
series. It is compared with the mean profile of its peers, as it is and with its level removed. The root mean square
of the difference, over that among the peers, is tested as a Student's t. That is exact if the profiles differ in one
number, such as their level or slope, and conservative otherwise.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import special

from oddsift.calibration import constants
from oddsift.checks.context import CheckContext
from oddsift.checks.residuals import Residuals
from oddsift.data.labels import encode_levels
from oddsift.design.candidates import Annotation
from oddsift.numerics.scaling import compute_sorted_quantiles
from oddsift.regression.effects import Factor
from oddsift.regression.predictors import cross_codes, is_nested
from oddsift.results.design_texts import format_group_names
from oddsift.results.finding import Finding
from oddsift.schema import get_numeric_values, lexicon
from oddsift.schema.roles import ColumnRole


@dataclass(frozen=True)
class SubjectParameters:
    min_ratio: float = 5.0  # subjects have longer tails than normal, so a smaller ratio is no finding however certain
    # From this ratio on a higher error rate is accepted, so that one of three or four subjects can be found.
    gross_ratio: float = 8.0
    gross_alpha: float = 0.1
    min_peer_count: int = 2
    min_series_length: int = 4  # positions, for the levels of a factor or a block to be series
    max_position_count: int = 20  # an axis with more is divided into bins
    variance_quantile: float = 0.68  # of squared normal deviates, it is their variance
    max_finding_count: int = 10


PARAMETERS = SubjectParameters()


@dataclass(frozen=True, eq=False)
class Layout:
    """Arrays have shape (n_items,) and hold codes from 0."""

    column: Annotation
    factors: list[Annotation]  # constant within a subject
    axis_names: list[str]  # the predictors that vary within a subject
    subjects: np.ndarray
    strata: np.ndarray  # equal for peers
    positions: np.ndarray
    is_series: bool


def find_outlying_subjects(context: CheckContext) -> list[Finding]:
    """Return a finding for each outlying subject. All items are read, even where the other checks take a sample."""
    columns = context.get_annotations(ColumnRole.SUBJECT, ColumnRole.FACTOR, ColumnRole.BLOCK)
    layouts = [layout for column in columns if (layout := _build_layout(context, column))]
    if not layouts:
        return []
    residuals = Residuals.from_regression(context.features.values, context.regression)
    findings: list[Finding] = []
    for layout in layouts:
        reported_items = np.concatenate([np.zeros(0, int), *(finding.items for finding in findings)])
        findings += [
            finding
            for finding in _test_subjects(context, residuals, layout)
            if not np.isin(finding.items, reported_items).all()
        ]
    if len(findings) > PARAMETERS.max_finding_count:
        context.add_note(f"{len(findings):,} subjects are unlike their peers. The findings name only the furthest.")
    return findings[: PARAMETERS.max_finding_count]


def _build_layout(context: CheckContext, column: Annotation) -> Layout | None:
    """Return None if the levels of `column` are no subjects.

    A few subjects have the structure of a factor, so the levels of a factor or a block count as subjects if they are
    series and nothing says that they are meant to differ.
    """
    is_material = lexicon.is_analyte_header(column.name) or lexicon.is_material_header(column.name)
    if is_material or (column.role is ColumnRole.FACTOR and _is_treatment(context, column)):
        return None
    item_count, design = len(context.dataset), context.design
    predictors = [name for name in dict.fromkeys([*context.predictor_names, *design.columns]) if name != column.name]
    axes = {
        name: values
        for name in predictors
        if (values := get_numeric_values(context.dataset, name)) is not None and _is_axis(context, name, values)
    }
    subjects, factors = column.codes, list[Annotation]()
    # Subjects may be numbered afresh within each level of a factor, as long as each keeps more than one item.
    for factor in sorted(context.get_annotations(ColumnRole.FACTOR), key=lambda factor: len(factor.labels)):
        divided = cross_codes([subjects, factor.codes], item_count)
        may_divide = factor.name in predictors and factor.name not in axes and np.median(np.bincount(divided)) > 1
        if factor is not column and (may_divide or is_nested(column.codes, factor.codes)):
            subjects, factors = divided, [*factors, factor]
    positions = {
        name: _bin_positions(axes[name], subjects) if name in axes else encode_levels(context.dataset, name)[0]
        for name in predictors
        if name in axes or context.schema.roles.get(name) is ColumnRole.FACTOR
    }
    positions = {name: codes for name, codes in positions.items() if not is_nested(subjects, codes)}
    position_codes = cross_codes(list(positions.values()), item_count)
    is_series = np.median(pd.Series(position_codes).groupby(subjects).nunique()) >= PARAMETERS.min_series_length
    # Compounds are meant to differ in their dose curves, and varieties in their response to a treatment.
    has_free_axis = any(name in axes and name != design.dose for name in positions)
    if column.role is not ColumnRole.SUBJECT and not (is_series and (has_free_axis or column.role is ColumnRole.BLOCK)):
        return None
    strata = cross_codes([factor.codes for factor in factors], item_count)
    return Layout(column, factors, list(positions), subjects, strata, position_codes, bool(is_series))


def _is_treatment(context: CheckContext, column: Annotation) -> bool:
    """Return whether the header or the levels of `column` show that those levels are meant to differ."""
    is_named = (lexicon.is_condition_header, lexicon.is_time_header, lexicon.is_dose_header)
    if any(predicate(column.name) for predicate in is_named) or any(map(lexicon.is_control, column.labels)):
        return True
    numbers = get_numeric_values(context.dataset, column.name)
    is_numbering = numbers is None or bool((np.diff(np.unique(numbers)) == 1).all())
    return not is_numbering or column.name in (context.design.series_axis, context.design.dose)


def _is_axis(context: CheckContext, name: str, values: np.ndarray) -> bool:
    is_numeric_role = context.schema.roles.get(name) in (ColumnRole.FACTOR, ColumnRole.COVARIATE)
    return is_numeric_role and len(np.unique(values)) >= PARAMETERS.min_series_length


def _bin_positions(values: np.ndarray, subjects: np.ndarray) -> np.ndarray:
    """Return a code for each distinct one of `values` or, if subjects do not share those, for each quantile bin."""
    distinct, codes = np.unique(values, return_inverse=True)
    series_length = int(np.median(pd.Series(codes).groupby(subjects).nunique()))
    if len(distinct) <= 2 * series_length:
        return codes
    return codes * min(series_length, PARAMETERS.max_position_count) // len(distinct)


def _test_subjects(context: CheckContext, residuals: Residuals, layout: Layout) -> Iterator[Finding]:
    """Yield a finding for each level of `layout.column` with an outlying subject, the furthest first."""
    item_count, feature_count = residuals.values.shape
    values = residuals.restore_effects([context.predictor_names.get(layout.column.name, layout.column.name)])
    values[_find_isolated_outliers(context, layout.subjects)] = np.nan
    is_excluded = np.array([not label or lexicon.is_control(label) for label in layout.column.labels])
    values[is_excluded[layout.column.codes]] = np.nan
    # A point is one subject at one position. Points in one cell are compared with each other.
    points = Factor(cross_codes([layout.subjects, layout.positions], item_count))
    first_items = np.unique(points.codes, return_index=True)[1]
    subjects = Factor(layout.subjects[first_items])
    cells = Factor(cross_codes([layout.strata, layout.positions], item_count)[first_items])
    profiles = points.medians(values)
    levels = _compute_means(subjects, profiles - cells.medians(profiles)[cells.codes])
    if layout.is_series:
        profiles = np.hstack([profiles, profiles - levels[subjects.codes]])
    noise_variances = np.resize(residuals.noise_scales, profiles.shape[1]) ** 2
    strata = layout.strata[np.unique(layout.subjects, return_index=True)[1]]
    ratios, df, deviations = _compute_ratios(profiles, subjects, cells, Factor(strata), noise_variances)
    ratios[np.bincount(layout.subjects) < 2] = 0  # a single item is flagged instead
    p_values = 2 * special.stdtr(df.clip(1), -ratios) * np.count_nonzero(ratios)
    outlier_mask = (ratios >= PARAMETERS.gross_ratio) & (p_values <= PARAMETERS.gross_alpha)
    if layout.column.role is ColumnRole.SUBJECT:
        outlier_mask |= (ratios >= PARAMETERS.min_ratio) & (p_values <= constants.FINDING_ALPHA)
    ratios = np.where(outlier_mask & (df >= 1), ratios, 0)
    outliers = np.argsort(-ratios.max(axis=1), kind="stable")[: np.count_nonzero(ratios.any(axis=1))]
    outlier_item_mask, reported_levels = np.isin(layout.subjects, outliers), set[int]()
    for subject in outliers.tolist():
        statistic = int(ratios[subject].argmax())
        point = int(np.nanargmax(np.where(subjects.codes == subject, np.abs(deviations[:, statistic]), np.nan)))
        if (level := int(layout.column.codes[first_items[point]])) in reported_levels:
            continue
        reported_levels.add(level)
        peer_mask = (cells.codes[points.codes] == cells.codes[point]) & ~outlier_item_mask
        yield _build_finding(
            context,
            layout,
            np.flatnonzero(outlier_item_mask & (layout.column.codes == level)),
            statistic % feature_count,
            (points.codes == point, peer_mask),
            int((strata == strata[subject]).sum()) - 1,
        )


def _compute_ratios(
    profiles: np.ndarray, subjects: Factor, cells: Factor, strata: Factor, min_variances: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each subject's t ratio (0 if untested), its degrees of freedom, and each point's deviation from its peers.

    `profiles` has shape (n_points, n_statistics). The furthest subject, and any that are gross outliers by a robust
    scale, are held out of the peers so that they do not mask each other.
    """
    has_peers = cells.sums(~np.isnan(profiles))[cells.codes] > PARAMETERS.min_peer_count
    profiles = np.where(has_peers, profiles, np.nan)
    squares = _compute_means(subjects, (profiles - cells.medians(profiles)[cells.codes]) ** 2)
    robust_variances = np.fmax(
        compute_sorted_quantiles(np.sort(squares, axis=0), PARAMETERS.variance_quantile), min_variances
    )
    ranks = pd.DataFrame(squares).rank(method="first", ascending=False).to_numpy()
    is_minority = ranks <= constants.MAX_OUTLIER_FRACTION * (~np.isnan(squares)).sum(axis=0)
    held_out_mask = (ranks == 1) | (is_minority & (squares > PARAMETERS.min_ratio**2 * robust_variances))
    inlier_mask = ~held_out_mask[subjects.codes] & ~np.isnan(profiles)
    inlier_values = np.where(inlier_mask, profiles, 0)
    peer_counts = cells.sums(inlier_mask)[cells.codes] - inlier_mask
    peer_counts = np.where(peer_counts > 0, peer_counts, np.nan)
    deviations = profiles - (cells.sums(inlier_values)[cells.codes] - inlier_values) / peer_counts
    squares = _compute_means(subjects, deviations**2 / (1 + 1 / peer_counts))
    inlier_squares = np.where(held_out_mask, np.nan, squares)
    inlier_counts = strata.sums(~np.isnan(inlier_squares))
    variances = np.fmax(np.nansum(inlier_squares, axis=0) / inlier_counts.sum(axis=0).clip(1), min_variances)
    return np.nan_to_num(np.sqrt(squares / variances)), (inlier_counts - 1).clip(0).sum(axis=0), deviations


def _compute_means(groups: Factor, values: np.ndarray) -> np.ndarray:
    """Return the mean of each column of `values` in each of `groups`, or NaN where it has no value."""
    counts = groups.sums(~np.isnan(values))
    return groups.sums(np.nan_to_num(values)) / np.where(counts > 0, counts, np.nan)


def _find_isolated_outliers(context: CheckContext, subjects: np.ndarray) -> np.ndarray:
    """Return the outlier candidates that are too small a fraction of their subject's items to be its profile."""
    codes = subjects[context.outlier_candidates]
    is_isolated = np.bincount(codes)[codes] <= constants.MAX_OUTLIER_FRACTION * np.bincount(subjects)[codes]
    return context.outlier_candidates[is_isolated]


def _build_finding(
    context: CheckContext,
    layout: Layout,
    items: np.ndarray,
    feature_index: int,
    example_masks: tuple[np.ndarray, np.ndarray],
    peer_count: int,
) -> Finding:
    """`example_masks` select the items of the subject and of its peers at the position where they differ most."""
    name, item = context.features.names[feature_index], int(example_masks[0].argmax())
    medians = [float(pd.Series(context.features.values[mask, feature_index]).median()) for mask in example_masks]

    def format_levels(columns: list[str]) -> str:
        levels = {column: encode_levels(context.dataset, column) for column in columns}
        return str(
            format_group_names(pd.DataFrame({key: labels[codes[[item]]] for key, (codes, labels) in levels.items()}))[0]
        )

    # Factors are named only where the label alone does not identify the subject.
    factors = [factor.name for factor in layout.factors if not is_nested(layout.column.codes, factor.codes)]
    position = f" at {format_levels([*factors, *layout.axis_names])}" if layout.axis_names else ""
    facts = {"peers": peer_count, "differences": [[f"{name}{position}", *medians]] if name else []}
    finding = Finding("subject", items, (name,) if name else (), view="groups")
    if not layout.axis_names:
        return replace(finding, facts=facts | {"subject": format_levels([*factors, layout.column.name])})
    level, shown = layout.column.labels[layout.column.codes[item]], context.features.labels[feature_index]
    view = "series" if context.design.series_axis and context.features.are_cells else "batches"
    facts |= {"annotation": layout.column.name, "level": level, "shown": shown}
    return replace(finding, check="batch", facts=facts, view=view)

"""The candidate terms of the model. All are offered; the estimate of their variance components drops the useless."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import combinations

import numpy as np

from oddsift.regression.bases import (
    SEGMENT_LENGTH,
    Basis,
    ColumnAxis,
    Kernel,
    LogarithmBasis,
    MissingBasis,
    ProductBasis,
    SegmentAxis,
    SmoothBasis,
)
from oddsift.regression.predictors import Predictors, cross_codes, is_nested

type Grouping = tuple[str | SegmentAxis, ...]  # whose codes are crossed


class TermKind(StrEnum):
    LEVELS = "levels"
    LINEAR = "linear"
    SMOOTH = "smooth"
    DOSE_CURVE = "dose curve"
    NORMALISER = "normaliser"


@dataclass(frozen=True, eq=False)
class Term:
    """Each level of `grouping` has coefficients of its own on the features of `basis`, or an offset without one."""

    kind: TermKind
    grouping: Grouping = ()
    basis: Basis | None = None
    numeric_columns: tuple[str, ...] = ()  # that `basis` reads
    is_interaction: bool = False

    @property
    def factor_columns(self) -> tuple[str, ...]:
        return tuple(part for part in self.grouping if isinstance(part, str))

    @property
    def columns(self) -> tuple[str, ...]:
        return (*self.factor_columns, *self.numeric_columns)


@dataclass(frozen=True, eq=False)
class EncodedTerm:
    codes: np.ndarray  # (n_rows,), from 0
    features: np.ndarray  # (n_rows, n_features)
    df_inflation: float = 1.0


@dataclass(frozen=True)
class TermParameters:
    # A gentle bend, and a peak or a corner. Smoother kernels than these are too sure of a series' ends.
    kernels: tuple[Kernel, ...] = (Kernel(3.0), Kernel(1.0), Kernel(1.5, is_rough=True))
    # Among few rows REML often lets a flexible term interpolate the noise. Counting its degrees of freedom so many
    # times, as Kim and Gu (2004) do for splines, stops that and hardly changes a clear effect.
    df_inflation: float = 1.4
    min_smooth_position_count: int = 4  # through fewer positions a curve is the same as their levels
    max_gap_ratio: float = 1.5  # curves go on the linear or the logarithmic axis, or on both if they are about as even
    min_log_span: float = 1.5  # over a narrower range, a logarithm is nearly a straight line
    max_interacting_column_count: int = 4  # the number of products grows with its cube
    # A grouping in which nearly every row is alone cannot be told from noise.
    min_replicated_fraction: float = 0.3


PARAMETERS = TermParameters()


def encode_grouping(grouping: Grouping, predictors: Predictors) -> np.ndarray:
    factors = [predictors.get_codes(part) if isinstance(part, str) else part.get_codes(predictors) for part in grouping]
    return cross_codes(factors, predictors.row_count)


def encode_terms(terms: Sequence[Term], predictors: Predictors) -> list[EncodedTerm]:
    codes = {grouping: encode_grouping(grouping, predictors) for grouping in {term.grouping for term in terms}}
    features = {
        basis: np.ones((predictors.row_count, 1)) if basis is None else basis.evaluate(predictors)
        for basis in {term.basis for term in terms}
    }
    return [
        EncodedTerm(
            codes[term.grouping],
            features[term.basis],
            PARAMETERS.df_inflation if term.is_interaction or term.kind is TermKind.SMOOTH else 1.0,
        )
        for term in terms
    ]


def build_terms(predictors: Predictors) -> list[Term]:
    """Return the candidate terms. Only the first few columns of `predictors` interact, so list the strongest first."""
    interacting = list(predictors.columns)[: PARAMETERS.max_interacting_column_count]
    groupings = _build_groupings(predictors, interacting)
    terms = [Term(TermKind.LEVELS, grouping, is_interaction=len(grouping) > 1) for grouping in groupings]
    slope_axes = []
    for name, column in predictors.columns.items():
        if column.positions is None:
            continue
        distinct = np.unique(column.positions[~np.isnan(column.positions)])
        if len(distinct) < 2:
            continue
        slope_axes.append(ColumnAxis.fit(predictors, name))
        if len(distinct) > 2 or column.codes is None:
            series = _select_series(groupings, predictors, name) if name in interacting else {}
            terms += _build_curve_terms(predictors, name, distinct, {(): len(distinct), **series})
        if np.isnan(column.positions).any():
            terms.append(Term(TermKind.LEVELS, (), MissingBasis(name), (name,)))
            finest = max(groupings, key=lambda grouping: groupings[grouping].max(), default=())
            terms.append(Term(TermKind.LEVELS, finest, MissingBasis(name), (name,)))
    if len(slope_axes) > 1:
        names = tuple(axis.column for axis in slope_axes)
        terms.append(Term(TermKind.LINEAR, (), ProductBasis(tuple(slope_axes), 2), names, is_interaction=True))
    return terms


def _build_groupings(predictors: Predictors, interacting: list[str]) -> dict[tuple[str, ...], np.ndarray]:
    """Return the codes of each factor and crossing of factors that has replicates and is not a repeat."""
    factors = [name for name, column in predictors.columns.items() if column.codes is not None]
    crossable = [name for name in factors if name in interacting]
    candidates = [(name,) for name in factors] + [*combinations(crossable, 2), *combinations(crossable, 3)]
    groupings: dict[bytes, tuple[tuple[str, ...], np.ndarray]] = {}
    for grouping in [*candidates, tuple(factors)]:
        codes = encode_grouping(grouping, predictors)
        sizes = np.bincount(codes)
        if len(sizes) > 1 and (sizes[codes] > 1).mean() >= PARAMETERS.min_replicated_fraction:
            groupings.setdefault(codes.tobytes(), (grouping, codes))
    return dict(groupings.values())


def _select_series(
    groupings: dict[tuple[str, ...], np.ndarray], predictors: Predictors, axis_column: str
) -> dict[tuple[str, ...], int]:
    """Return the groupings within whose levels `axis_column` varies, each with its median count of positions."""
    position_codes = np.unique(predictors.get_positions(axis_column), return_inverse=True)[1]
    counts = {}
    for grouping, codes in groupings.items():
        if axis_column not in grouping and len(grouping) < 3 and not is_nested(codes, position_codes):
            first_rows = np.unique(cross_codes([codes, position_codes], len(codes)), return_index=True)[1]
            counts[grouping] = int(np.median(np.bincount(codes[first_rows])[codes]))
    return {grouping: count for grouping, count in counts.items() if count > 2}


def _build_curve_terms(
    predictors: Predictors, column: str, distinct: np.ndarray, position_counts: dict[tuple[str, ...], int]
) -> Iterator[Term]:
    """Yield a slope and curves over `column` for each grouping of `position_counts`."""
    axes = [ColumnAxis.fit(predictors, column)]
    positive = distinct[distinct > 0]
    if distinct[0] >= 0 and len(positive) > 1 and positive[-1] > PARAMETERS.min_log_span * positive[0]:
        axes.append(ColumnAxis.fit(predictors, column, positive[0] / max(positive[1] / positive[0], 2)))
    bases: list[tuple[TermKind, Basis]] = [(TermKind.LINEAR, ProductBasis((axes[0],)))]
    bases += [(TermKind.LINEAR, LogarithmBasis(axis)) for axis in axes[1:]]
    if len(distinct) >= PARAMETERS.min_smooth_position_count:
        # On an axis with one wide gap, a smooth curve would fit the isolated position whatever its value.
        gaps = [_compute_widest_gap(axis, predictors) for axis in axes]
        even_axes = [axis for axis, gap in zip(axes, gaps, strict=True) if gap <= PARAMETERS.max_gap_ratio * min(gaps)]
        kernels = PARAMETERS.kernels
        bases += [
            (TermKind.SMOOTH, SmoothBasis.fit(predictors, axis, kernel)) for axis in even_axes for kernel in kernels
        ]
    for grouping, count in position_counts.items():
        for kind, basis in bases:
            if kind is TermKind.LINEAR or count >= PARAMETERS.min_smooth_position_count:
                yield Term(kind, grouping, basis, (column,), is_interaction=bool(grouping))
    long_series = [grouping for grouping, count in position_counts.items() if count >= 2 * SEGMENT_LENGTH]
    if long_series:
        segments = SegmentAxis.fit(column, distinct)
        for kernel in PARAMETERS.kernels:
            basis = SmoothBasis.fit(predictors, segments, kernel)
            for grouping in long_series:
                yield Term(TermKind.SMOOTH, (*grouping, segments), basis, (column,), is_interaction=True)


def _compute_widest_gap(axis: ColumnAxis, predictors: Predictors) -> float:
    """Return the widest gap between neighbouring positions, as a fraction of their range."""
    coordinates = axis.get_coordinates(predictors)
    gaps = np.diff(np.unique(coordinates[~np.isnan(coordinates)]))
    return float(gaps.max() / gaps.sum())

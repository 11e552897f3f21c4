"""A separate population: the geometric framework's structural outliers, by MDS and then LOF with a large k."""

from collections.abc import Iterator

import numpy as np
from scipy import special

from oddsift.calibration import constants
from oddsift.checks.context import CheckContext
from oddsift.checks.ranks import compute_log_binomial
from oddsift.checks.residuals import compute_robust_scales
from oddsift.detectors import MdsLof
from oddsift.numerics.axes import PrincipalAxes
from oddsift.numerics.clusters import MIN_SEPARATION
from oddsift.numerics.scaling import compress_tails
from oddsift.results.finding import Finding

MIN_ITEM_COUNT = 12
MIN_MEMBER_COUNT = 5
MIN_CLUSTER_FRACTION = 0.03
MAX_POINT_COUNT = 600  # in the subsample on which a split is searched for
MAX_GAP_FRACTION = 0.1  # items in the middle quarter between a cluster and the rest, relative to its size
MAX_RELATIVE_SCALE = 0.25  # of a cluster, relative to its distance; a wider one is a long tail
MIN_INFORMATIVE_Z = 2.0  # the difference in robust SDs for a feature to be named, or used in the discriminant
MAX_DISCRIMINANT_COUNT = 4
MIN_ITEMS_PER_FEATURE = 8
MAX_TRIAL_COUNT = 3
MAX_TIED_FRACTION = 0.3  # a binary or zero-inflated feature has two modes by nature
WINSORISING_Z_THRESHOLD = 3.5
MIN_CAUSE_AGREEMENT = 0.9  # the fraction of items on which an annotation must agree with a cluster to be its cause


def find_clusters(context: CheckContext) -> list[Finding]:
    observed_rows = np.flatnonzero(~np.isnan(context.residuals.values).all(axis=1))
    subsample = slice(None, None, 1 + len(observed_rows) // MAX_POINT_COUNT)
    continuous_mask = (
        _find_continuous_features(context.residuals.transformed[observed_rows][subsample])
        if len(observed_rows) >= MIN_ITEM_COUNT
        else np.zeros(0, bool)
    )
    if not continuous_mask.any():
        return []
    standard = np.nan_to_num(context.residuals.studentized[observed_rows][:, continuous_mask])
    if context.features.are_cells:
        rows = compress_tails(standard)
    else:
        rows = np.nan_to_num(context.residuals.values * [transform.knee for transform in context.residuals.transforms])[
            observed_rows
        ]
        rows = rows[:, [not name for name in context.features.names]]
    points = PrincipalAxes.fit(rows[subsample]).project(rows, 2)
    features = np.column_stack([standard, points[:, points[subsample].std(axis=0) > 0]])
    for start in _generate_initial_splits(points[subsample], standard[subsample]):
        if (members := _refine_split(features, subsample, start)) is not None:
            member_mask = np.isin(np.arange(len(context.rows)), observed_rows[members])
            if _varies_on_both_sides(context, member_mask):
                return [_build_finding(context, member_mask)]
    return []


def _find_continuous_features(values: np.ndarray) -> np.ndarray:
    ordered, run = np.sort(values, axis=0), max(int(MAX_TIED_FRACTION * len(values)), MIN_MEMBER_COUNT)
    return ~(ordered[run:] == ordered[:-run]).any(axis=0) & ~np.isnan(ordered[len(values) // 2])


def _generate_initial_splits(points: np.ndarray, standard: np.ndarray) -> Iterator[np.ndarray]:
    """A fifth of the items can be outliers for LOF. A larger population shows as two ends of one dimension."""
    if points.std():
        factors = MdsLof().fit(points).scores_[:, None]
        for values in (factors, points[:, :1]):
            yield values[:, 0] > _find_best_cuts(values)[0][0]
    cuts, fractions = _find_best_cuts(standard)
    for feature_index in np.argsort(-fractions, kind="stable")[:MAX_TRIAL_COUNT]:
        yield standard[:, feature_index] > cuts[feature_index]


def _find_best_cuts(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return, for each column of `values`, the cut with the least within-side variance, and its explained fraction."""
    ordered, ends = np.sort(values, axis=0), max(int(MIN_CLUSTER_FRACTION / 2 * len(values)), 1)
    ordered = ordered.clip(ordered[ends], ordered[-1 - ends])
    centred, before = ordered - ordered.mean(axis=0), np.arange(1, len(values))[:, None]
    explained = len(values) * centred.cumsum(axis=0)[:-1] ** 2 / (before * before[::-1])
    fractions = explained.max(axis=0) / (centred**2).sum(axis=0).clip(1e-300)
    return ordered[explained.argmax(axis=0), np.arange(values.shape[1])], fractions


def _refine_split(features: np.ndarray, subsample: slice, start: np.ndarray) -> np.ndarray | None:
    """Refine the mask `start` by linear discriminants. Return its smaller side if well separated, or else None."""
    member_mask, sample = start, features[subsample]
    for _ in range(3):
        if min(member_mask.sum(), (~member_mask).sum()) < max(MIN_MEMBER_COUNT, MIN_CLUSTER_FRACTION * len(sample)):
            return None
        own, other, deviations, sizes = _describe_split(sample, member_mask)
        count = np.clip(
            np.count_nonzero(sizes >= MIN_INFORMATIVE_Z),
            1,
            min(MAX_DISCRIMINANT_COUNT, len(sample) // MIN_ITEMS_PER_FEATURE),
        )
        used = np.argsort(-sizes, kind="stable")[:count]
        scatter = deviations[:, used].T @ deviations[:, used]
        # The map's dimensions are made of the other features, so these need not be independent.
        weights = np.linalg.lstsq(scatter + 0.1 * np.diag(scatter.diagonal()), (own - other)[used])[0]
        scores = (features[:, used] - other[used]) @ weights / ((own - other)[used] @ weights or np.inf)
        member_mask = scores[subsample] > 0.5  # the rest are at 0, and the group is at 1
    scores = scores if member_mask.mean() <= 0.5 else 1 - scores
    return scores > 0.5 if _is_apart(scores, int(count), features.shape[1]) else None


def _describe_split(
    values: np.ndarray, member_mask: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Return the medians of both sides, the winsorised deviations from them, and their distance in SDs."""
    own, other = (np.median(values[side], axis=0) for side in (member_mask, ~member_mask))
    deviations = values - np.where(member_mask[:, None], own, other)
    reach = WINSORISING_Z_THRESHOLD * compute_robust_scales(deviations)
    deviations = deviations.clip(-reach, reach)
    return own, other, deviations, np.abs(own - other) / deviations.std(axis=0).clip(1e-9)


def _is_apart(scores: np.ndarray, used: int, offered: int) -> bool:
    """Apply Hotelling's test to `scores`, adjusted for all splits and all choices of `used` of `offered` features."""
    members, count = scores > 0.5, len(scores)
    size, deviations = int(members.sum()), (scores - members).clip(-0.6, 0.6)
    if (
        size < MIN_MEMBER_COUNT
        or deviations.std() * MIN_SEPARATION > 1
        or deviations[members].std() > MAX_RELATIVE_SCALE
    ):
        return False
    within = (deviations**2).sum()
    p = special.betainc((count - used - 1) / 2, used / 2, within / (within + size * (count - size) / count))
    tries = compute_log_binomial(count, size) + compute_log_binomial(offered, used) + np.log(count)
    is_sure = not p or np.log(p) + tries <= np.log(constants.FINDING_ALPHA)
    return bool(is_sure and (np.abs(scores - 0.5) < 1 / 8).sum() <= MAX_GAP_FRACTION * size)


def _varies_on_both_sides(context: CheckContext, member_mask: np.ndarray) -> bool:
    values = context.residuals.transformed[:, _select_informative_features(context, member_mask)[0]]
    return all(len(np.unique(values[side])) > min(3, side.sum() / 2) for side in (member_mask, ~member_mask))


def _select_informative_features(context: CheckContext, member_mask: np.ndarray) -> np.ndarray:
    sizes = _describe_split(np.nan_to_num(context.residuals.values), member_mask)[3]
    return np.argsort(-sizes, kind="stable")[
        : max(1, np.count_nonzero(sizes >= max(MIN_INFORMATIVE_Z, sizes.max() / 3)))
    ]


def _build_finding(context: CheckContext, member_mask: np.ndarray) -> Finding:
    features, items = _select_informative_features(context, member_mask), context.rows[member_mask]
    facts = context.describe_contrast(context.residuals.values, member_mask, features)
    facts |= {"surveyed": len(member_mask), "total": len(context.dataset)}
    for annotation in context.annotations:
        codes = annotation.codes[context.rows]
        matches = codes == np.bincount(codes[member_mask]).argmax()
        if min(matches[member_mask].mean(), member_mask[matches].mean()) >= MIN_CAUSE_AGREEMENT:
            facts["cause"] = [annotation.name, annotation.labels[codes[member_mask & matches][0]]]
    return Finding("cluster", items, context.get_column_names(features), facts, view="map")

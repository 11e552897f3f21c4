"""Data entry errors, reported only where their correction makes the item an inlier."""

from itertools import combinations

import numpy as np

from oddsift.checks.context import MAX_CANDIDATE_COUNT, CheckContext
from oddsift.data import Shapes
from oddsift.regression.arcsinh import apply_transforms, invert_transforms
from oddsift.results.finding import Edit, Finding

MAX_ABS_VALUE = 1e290  # no power of POWERS makes it overflow
INLIER_Z_THRESHOLD = 3.0
ERROR_Z_THRESHOLD = 4.5
POWERS = np.array([power for power in range(-9, 10) if power])
MAX_INLIER_DECADES = 0.6  # if the inliers span more, some power of ten would explain any value
# With more other errors than this count plus this fraction, a column has a long tail, in which any factor occurs.
MAX_UNEXPLAINED_COUNT = 4
MAX_UNEXPLAINED_FRACTION = 0.001
# Values are in a second unit if a gap of so many decades separates them, and their distance is so near its power.
MIN_GAP_DECADES = 1.5
MAX_POWER_ERROR = 0.3
MIN_SECOND_UNIT_COUNT = 3
# Among few distinct values, or many similar columns, an exchange would often fit by chance.
MIN_DISTINCT_COUNT = 5
MAX_NARROW_COLUMN_COUNT = 20
MIN_ITEM_COUNT = 5
MAX_FINDING_COUNT = 10
MAX_LANDMARK_TRIAL_COUNT = 8


def find_unit_errors(context: CheckContext) -> list[Finding]:
    """One finding for each set of columns and power of ten."""
    alike: dict[tuple[tuple[int, ...], int], list[int]] = {}
    for item, row, wrong in _find_wrong_cells(context):
        if power := _find_correcting_power(context, row, wrong):
            alike.setdefault((tuple(wrong.tolist()), power), []).append(item)
    for column, (power, rows) in _find_second_units(context).items():
        items = rows.tolist()
        alike = {key: own for key, own in alike.items() if not (column in key[0] and set(own) <= set(items))}
        alike[(column,), power] = sorted({*items, *alike.get(((column,), power), ())})
    findings = []
    for (columns, power), items in list(alike.items())[:MAX_FINDING_COUNT]:
        names, values = context.get_column_names(np.array(columns)), context.features.values
        explained = sum(len(own) for (others, _), own in alike.items() if columns[0] in others and not power % 3)
        if _has_a_long_tail(context, columns[0], max(len(items), explained)):
            continue
        edits = [
            Edit(item, name, f"{values[item, column] / 10.0**power:.12g}")
            for item in sorted(items)
            for column, name in zip(columns, names, strict=True)
        ]
        facts = {"power": power, "observed": float(values[min(items), columns[0]])}
        findings.append(Finding("unit", np.sort(items), names, facts, fix=tuple(edits)))
    return findings


def _has_a_long_tail(context: CheckContext, column: int, explained: int = 1) -> bool:
    wrong_values = np.count_nonzero(np.abs(context.residuals.studentized[:, column]) > ERROR_Z_THRESHOLD)
    return bool(wrong_values > explained + MAX_UNEXPLAINED_COUNT + MAX_UNEXPLAINED_FRACTION * len(context.rows))


def _find_correcting_power(context: CheckContext, row: int, wrong: np.ndarray) -> int:
    """Return the power of ten by which the values of `row` in all columns of `wrong` are out, or else 0."""
    transforms = [context.residuals.transforms[column] for column in wrong]
    scales, centres = context.residuals.scales[row, wrong], context.residuals.centres[row, wrong]
    corrected = (
        context.features.values[context.rows[row], wrong].clip(-MAX_ABS_VALUE, MAX_ABS_VALUE) / 10.0 ** POWERS[:, None]
    )
    distances = np.abs(apply_transforms(transforms, corrected) - centres) / scales
    low, high = invert_transforms(transforms, centres + INLIER_Z_THRESHOLD * np.array([-scales, scales]))
    is_narrow = np.abs(np.log10(np.abs(high / np.where(low, low, 1)).clip(1e-99))) <= MAX_INLIER_DECADES
    # A factor of 1,000 is the commonest error, and does not occur by chance even among widely scattered values.
    is_specific = ((low > 0) | (high < 0)) & (is_narrow | (POWERS[:, None] % 3 == 0))
    fits = ((distances <= INLIER_Z_THRESHOLD) & (corrected != 0) & is_specific).all(axis=1)
    return int(POWERS[np.where(fits, distances.sum(axis=1), np.inf).argmin()]) if fits.any() else 0


def _find_second_units(context: CheckContext) -> dict[int, tuple[int, np.ndarray]]:
    """Return, by column, the power and the items of values in another unit that are too many to be outliers."""
    if not context.features.are_cells:
        return {}
    values, second_units = context.features.values, {}
    ordered = np.sort(_compute_logs(values[context.rows]), axis=0)
    gaps = np.nan_to_num(np.diff(ordered, axis=0))
    for column in np.flatnonzero(gaps.max(axis=0, initial=0) >= MIN_GAP_DECADES).tolist():
        logs, gap_index = _compute_logs(values[:, column]), gaps[:, column].argmax()
        cut = ordered[gap_index : gap_index + 2, column].mean()
        few, many = sorted((np.flatnonzero(logs > cut), np.flatnonzero(logs <= cut)), key=len)
        distance = np.median(logs[few]) - np.median(logs[many])
        scale, power = logs[many].std(), 3 * round(distance / 3)
        is_a_match = abs(distance - power) <= min(INLIER_Z_THRESHOLD * scale * np.sqrt(2 / len(few)), MAX_POWER_ERROR)
        is_alike = np.abs(logs[few] - power - logs[many].mean()).max() <= ERROR_Z_THRESHOLD * scale
        # A treatment may well raise a value a thousandfold.
        groups = context.levels.dataset_codes.groups
        is_no_group = np.isin(groups[few], groups[many]).all()
        if power and len(few) >= MIN_SECOND_UNIT_COUNT and is_a_match and is_alike and is_no_group:
            second_units[column] = (power, few)
    return second_units


def _compute_logs(values: np.ndarray) -> np.ndarray:
    return np.log10(np.where(values > 0, values, np.nan))


def find_swapped_columns(context: CheckContext) -> list[Finding]:
    """Two values exchanged, or one entered in a second column too."""
    findings = []
    for item, row, wrong in _find_wrong_cells(context):
        residuals, values = context.residuals, context.features.values[item]
        sizes = np.nan_to_num(np.abs(residuals.studentized[row]))
        unusual = np.sort(np.argsort(-sizes, kind="stable")[: min(np.count_nonzero(sizes > INLIER_Z_THRESHOLD), 2)])
        if len(wrong) > 2 or any(_has_a_long_tail(context, column) for column in wrong):
            continue
        equal_columns = np.flatnonzero(values == values[wrong[0]])
        is_no_chance = values[wrong[0]] % 1 and (len(values) <= MAX_NARROW_COLUMN_COUNT or np.ptp(equal_columns) == 1)
        if len(wrong) == 1 and len(equal_columns) == 2 and is_no_chance:
            names = context.get_column_names(np.array([wrong[0], equal_columns.sum() - wrong[0]]))
            facts = {"repeated": float(values[wrong[0]])}
            findings.append(Finding("swap", np.array([item]), names, facts, fix=(Edit(item, names[0], ""),)))
            continue
        if len(unusual) < 2 or (len(values) > MAX_NARROW_COLUMN_COUNT and (len(wrong) < 2 or np.ptp(unusual) > 1)):
            continue
        if min(len(np.unique(column)) for column in context.residuals.transformed[:, unusual].T) < MIN_DISTINCT_COUNT:
            continue
        corrected = values.copy()
        corrected[unusual] = values[unusual[::-1]]
        distances = np.abs(apply_transforms(residuals.transforms, corrected) - residuals.centres[row])
        if (distances <= INLIER_Z_THRESHOLD * residuals.scales[row])[unusual].all():
            names = context.get_column_names(unusual)
            edits = tuple(
                Edit(item, name, f"{value:.12g}") for name, value in zip(names, corrected[unusual], strict=True)
            )
            findings.append(Finding("swap", np.array([item]), names, {"values": values[unusual].tolist()}, fix=edits))
    return findings[:MAX_FINDING_COUNT]


def find_swapped_landmarks(context: CheckContext) -> list[Finding]:
    shapes = context.content
    if (
        not isinstance(shapes, Shapes)
        or not shapes.landmarks
        or len(shapes) < MIN_ITEM_COUNT
        or not len(context.outlier_candidates)
    ):
        return []
    usual = [
        shapes.points[item] for item in np.setdiff1d(context.rows, context.outlier_candidates)[:MAX_CANDIDATE_COUNT]
    ]
    typical = np.median([_align_shape(points, usual[0]) for points in usual], axis=0)

    def gaps(points: np.ndarray) -> np.ndarray:
        return np.linalg.norm(_align_shape(points, typical) - typical, axis=1)

    ordinary, findings = 1.5 * np.quantile([np.linalg.norm(gaps(points)) for points in usual], 0.95), []
    for item in context.outlier_candidates[: 4 * MAX_FINDING_COUNT].tolist():
        points, tried = shapes.points[item], {}
        for pair in combinations(np.sort(np.argsort(-gaps(points))[:MAX_LANDMARK_TRIAL_COUNT]).tolist(), 2):
            corrected = points.copy()
            corrected[list(pair)] = points[list(pair[::-1])]
            tried[pair] = float(np.linalg.norm(gaps(corrected)))
        best = min(tried, key=tried.__getitem__)
        if tried[best] <= min(ordinary, np.linalg.norm(gaps(points)) / 2):
            findings.append(
                Finding("swap", np.array([item]), facts={"landmarks": [index + 1 for index in best]}, view="gallery")
            )
    return findings[:MAX_FINDING_COUNT]


def _find_wrong_cells(context: CheckContext) -> list[tuple[int, int, np.ndarray]]:
    """Return the item, its index in `context.rows` and the columns beyond ERROR_Z_THRESHOLD, for each candidate."""
    if not context.features.are_cells or len(context.dataset) < MIN_ITEM_COUNT:
        return []
    findings = []
    for item in context.outlier_candidates[:MAX_CANDIDATE_COUNT].tolist():
        row = int(np.searchsorted(context.rows, item))
        if len(wrong := np.flatnonzero(np.abs(context.residuals.studentized[row]) > ERROR_Z_THRESHOLD)):
            findings.append((item, row, wrong))
    return findings


def _align_shape(points: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Return `points` centred, scaled to unit size and rotated onto `target` (Procrustes)."""
    own, other = (each - each.mean(axis=0) for each in (points, target))
    left, _, right = np.linalg.svd(own.T @ other)
    return own @ left @ right / (np.linalg.norm(own) or 1)

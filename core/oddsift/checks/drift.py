"""Drifts and steps over the run order."""

from typing import Any

import numpy as np

from oddsift.calibration import constants
from oddsift.checks.changes import Change, Segment, compute_rank_p, fit_best_change
from oddsift.checks.context import MAX_NAMED_COUNT, CheckContext
from oddsift.checks.run_sequences import RunSequence, build_whole_sequence, build_within_batch_sequence
from oddsift.results.finding import Finding

MAX_SHIFT_COUNT = 2
MAX_FITTED_COUNT = 60  # features, those with the lowest rank-based p values
SCREENING_ALPHA = 0.05  # for the rank tests, so that a few outliers cannot make a change
# A feature shares the change of a stronger one that fits it within this deviance, or explains this fraction as much.
MAX_SHARED_DEVIANCE = 10.0
MIN_SHARED_FRACTION = 0.92
MIN_CAUSE_AGREEMENT = 0.95  # the fraction of items on which an annotation must agree with a step to be its cause

type Changes = dict[Segment, dict[int, Change]]  # by feature index, the most significant first


def find_drifts_and_shifts(context: CheckContext) -> list[Finding]:
    whole, within = build_whole_sequence(context), build_within_batch_sequence(context)
    sequence_count = sum(run is not None for run in (whole, within))
    changes = _find_changes(whole, sequence_count) if whole else {}
    lines = (
        _select_within_batch_drifts(_find_changes(within, sequence_count).get(None, {}), changes.get(None, {}), within)
        if within
        else {}
    )
    findings = [_build_drift(context, within, lines)] if within and lines else []
    if whole is None:
        return findings
    steps = [segment for segment in changes if segment][:MAX_SHIFT_COUNT]
    for segment in [each for each in changes if each is None or each in steps][: 1 if whole.is_assumed else None]:
        # A drift within each batch accounts for any other change in those features, unless that has a cause.
        unexplained = {
            feature_index: change for feature_index, change in changes[segment].items() if feature_index not in lines
        }
        if segment:
            shift = _build_shift(context, whole, *segment, np.array(list(changes[segment])))
            findings += [shift] if unexplained or "cause" in shift.facts else []
        elif unexplained:
            findings.append(_build_drift(context, whole, unexplained))
    return findings


def _find_changes(run: RunSequence, sequence_count: int) -> Changes:
    screened, tests = compute_rank_p(run.points), 2 * sequence_count * run.points.shape[1]
    selected = np.argsort(screened, kind="stable")[
        : min(np.count_nonzero(screened <= SCREENING_ALPHA), MAX_FITTED_COUNT)
    ]
    best = {
        feature_index: fit_best_change(run.points[:, feature_index], not run.batches)
        for feature_index in selected.tolist()
    }
    p = {feature_index: change.p for feature_index, change in best.items()}
    together: Changes = {}
    for feature_index in sorted(best, key=p.__getitem__):
        own = best[feature_index]
        shared = (Change.fit(own.values, segment) for segment in together)
        change = next((each for each in shared if _shares_change(each, own)), None)
        if change is None and p[feature_index] * tests <= constants.FINDING_ALPHA:
            change = own
        if change and _is_large(change, run, feature_index):
            together.setdefault(change.segment, {})[feature_index] = change
    return together


def _shares_change(shared: Change, own: Change) -> bool:
    fits = (
        shared.fits_within_deviance(own, MAX_SHARED_DEVIANCE) or shared.explained >= MIN_SHARED_FRACTION * own.explained
    )
    return fits and shared.p <= constants.FINDING_ALPHA


def _is_large(change: Change, run: RunSequence, feature_index: int) -> bool:
    min_size = constants.MIN_STEP if change.segment else constants.MIN_DRIFT
    return bool(
        change.size >= min_size * run.scales[feature_index] * (constants.ASSUMED_ORDER_FACTOR if run.is_assumed else 1)
    )


def _select_within_batch_drifts(
    within: dict[int, Change], whole: dict[int, Change], run: RunSequence
) -> dict[int, Change]:
    """Return the drifts of `within` that exceed one batch's part of the drift in `whole`."""
    assert run.batches is not None

    def compute_rise(change: Change) -> float:
        return float(change.fitted[-1] - change.fitted[0])

    parts = {feature_index: compute_rise(change) / len(run.batches.labels) for feature_index, change in whole.items()}
    return {
        index: own
        for index, own in within.items()
        if abs(compute_rise(own) - parts.get(index, 0)) > abs(parts.get(index, 0))
    }


def _describe_sequence(context: CheckContext, run: RunSequence) -> dict[str, Any]:
    assert context.order is not None
    return {"order": context.order.name, "pools": run.pooled_controls.tolist(), "count": len(run.sequence)}


def _describe_contrast(
    context: CheckContext, run: RunSequence, member_mask: np.ndarray, feature_indices: np.ndarray
) -> dict[str, Any]:
    compared_mask = np.isin(context.rows, run.pooled_controls if len(run.pooled_controls) else run.sequence)
    return context.describe_contrast(run.residuals, member_mask[context.rows], feature_indices, compared_mask)


def _build_shift(
    context: CheckContext, run: RunSequence, first: int, stop: int, feature_indices: np.ndarray
) -> Finding:
    assert context.order is not None
    items, member_mask = run.get_items(first, stop), np.zeros(len(context.dataset), bool)
    member_mask[items] = True
    facts = _describe_sequence(context, run)
    # Where only the pooled controls are followed, the step lies anywhere between two of them.
    followed_items = run.pooled_controls if len(run.pooled_controls) else run.sequence
    for annotation in context.annotations:
        has_level = annotation.codes == (level := np.bincount(annotation.codes[member_mask]).argmax())
        agreement = min(
            (has_level == member_mask)[followed_items].mean(),
            has_level[followed_items[member_mask[followed_items]]].mean(),
        )
        if annotation.name != context.order.column and agreement >= MIN_CAUSE_AGREEMENT:
            facts["cause"] = [annotation.name, annotation.labels[level]]
            if context.follows_run_order(annotation):
                items, member_mask = run.sequence[has_level[run.sequence]], has_level
            break
    facts |= _describe_contrast(context, run, member_mask, feature_indices)
    facts |= {"first": int(items[0]), "last": int(items[-1]), "returns": bool(items[-1] != run.sequence[-1])}
    facts["moved"] = [*(context.features.labels[index] for index in feature_indices.tolist()), facts["shown"]]
    position = context.order.places[(run.sequence == items[0]).argmax()]
    if isinstance(position, np.datetime64):
        facts["date"] = str(position.astype("datetime64[D]"))
    return Finding("shift", np.sort(items), context.get_column_names(feature_indices), facts, view="run order")


def _build_drift(context: CheckContext, run: RunSequence, lines: dict[int, Change]) -> Finding:
    feature_indices, ends = np.array(list(lines)), np.zeros((2, run.points.shape[1]))
    for feature_index, line in lines.items():
        ends[:, feature_index] = line.fitted[[0, -1]].clip(line.values.min(), line.values.max())
    (first, last), labels = context.residuals.invert(ends), context.features.labels
    named = [index for index in feature_indices.tolist() if context.features.names[index]]
    facts = _describe_sequence(context, run) | {
        "differences": [[labels[index], float(last[index]), float(first[index])] for index in named[:MAX_NAMED_COUNT]],
        "more": max(len(named) - MAX_NAMED_COUNT, 0),
        "moved": {labels[index]: [float(first[index]), float(last[index])] for index in feature_indices.tolist()},
        "shown": labels[named[0] if named else feature_indices[0]],
    }
    if run.batches:
        facts["within"] = run.batches.name
    if not named:
        late = np.zeros(len(context.dataset), bool)
        late[run.get_items(len(run.points) // 2, len(run.points))] = True
        facts |= _describe_contrast(context, run, late, feature_indices) | {"by_halves": True, "shown": facts["shown"]}
    return Finding("drift", np.sort(run.sequence), context.get_column_names(feature_indices), facts, view="run order")

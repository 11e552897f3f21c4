"""Finds the segment where a curve or an outline deviates most from what was expected."""

from dataclasses import dataclass

import numpy as np

from oddsift.numerics.neighbours import compute_pairwise_distances


@dataclass(frozen=True, eq=False)
class Segments:
    """One entry per item. `start`, `peak` and `stop` are point indices, all inside the segment."""

    channel: np.ndarray
    start: np.ndarray
    peak: np.ndarray
    stop: np.ndarray
    size: np.ndarray  # the deviation at the peak, in robust standard deviations


def estimate_residual_scale(normal: np.ndarray) -> np.ndarray:
    """Return the RMS residual of `normal` curves from their nearest neighbours' mean, as (channels, points)."""
    inliers = normal[:: 1 + len(normal) // 500]
    flat = inliers.reshape(len(inliers), -1)
    nearest = np.argsort(compute_pairwise_distances(flat, flat, "euclidean"), axis=1)[:, 1:6]
    return apply_scale_floor(np.sqrt(((inliers - inliers[nearest].mean(axis=1)) ** 2).mean(axis=0)), inliers)


def apply_scale_floor(scale: np.ndarray, curves: np.ndarray) -> np.ndarray:
    """Bound `scale` from below, so that a tiny deviation on a flat baseline does not get the largest z-score."""
    floor = 0.3 * scale.mean(axis=1, keepdims=True)
    return np.maximum(scale, np.where(floor > 0, floor, 1e-3 * np.abs(curves).max() or 1e-30))


def find_segments(deviations: np.ndarray) -> Segments:
    """Return the one-sided run with the greatest total of `deviations`, of shape (items, channels, points)."""
    count, channels, points = deviations.shape
    sides = np.concatenate([deviations, -deviations], axis=1)
    # Each point incurs a penalty, so a segment ends where the deviation has mostly decayed.
    point_penalty = 0.3 * np.abs(deviations).max(axis=(1, 2), keepdims=True)
    totals = np.cumsum(np.pad(sides - point_penalty, ((0, 0), (0, 0), (1, 0))), axis=2)
    gains = (totals - np.minimum.accumulate(totals, axis=2))[..., 1:]
    side, stop = np.divmod(gains.reshape(count, -1).argmax(axis=1), points)
    rows, point_indices = np.arange(count), np.arange(points)
    start = np.where(point_indices <= stop[:, None], totals[rows, side, :-1], np.inf).argmin(axis=1)
    segment_values = np.where(
        (point_indices >= start[:, None]) & (point_indices <= stop[:, None]), sides[rows, side], -np.inf
    )
    return Segments(side % channels, start, segment_values.argmax(axis=1), stop, segment_values.max(axis=1))

"""Elastic shape distance in the square-root velocity framework (Srivastava et al. 2011)."""

from math import gcd

import numpy as np
from numba import njit

from oddsift.kinds.shapes.procrustes import find_best_rotation, find_best_starts

# A warp is a path through the grid of segment pairs, made of these steps.
MOVES = np.array([(a, b) for a in range(1, 6) for b in range(1, 6) if gcd(a, b) == 1])
# Rounds of warping and rotating. With many more, a spiral can slide along itself into a false match.
ITERATION_COUNT = 2


def _build_move_terms() -> tuple[np.ndarray, np.ndarray]:
    """For each move, the pairs of segments that it overlaps, counted back from its end, and each overlap's weight."""
    indices, weights = [], []
    for move, (a, b) in enumerate(MOVES):
        cuts = np.union1d(np.arange(a + 1) * b, np.arange(b + 1) * a)
        indices += [(move, a - cut // b, b - cut // a) for cut in cuts[:-1]]
        weights += list(np.diff(cuts) / np.sqrt(a * b))
    return np.array(indices), np.array(weights, dtype=np.float32)


TERMS, WEIGHTS = _build_move_terms()
FIRST_TERM = np.searchsorted(TERMS[:, 0], np.arange(len(MOVES) + 1))


def compute_srv(forms: np.ndarray, closed: bool) -> np.ndarray:
    """The square-root velocity at each point of (shapes, points, dimensions), scaled to unit length.

    Velocity is a five-point smoothed difference, since the steps of a pixel grid are no part of a shape.
    """
    ends = ((0, 0), (2, 2), (0, 0))
    padded = np.pad(forms, ends, "wrap") if closed else np.pad(forms, ends, "reflect", reflect_type="odd")
    differences = padded[:, 4:] - padded[:, :-4] + 2 * (padded[:, 3:-1] - padded[:, 1:-3])
    lengths = np.linalg.norm(differences, axis=-1, keepdims=True)
    return differences / np.sqrt(np.maximum(lengths * lengths.sum(axis=-2, keepdims=True), 1e-300))


@njit(nogil=True, cache=True, fastmath=True)
def _warp(first: np.ndarray, second: np.ndarray, rotation: np.ndarray) -> np.ndarray:
    """The cross products of the velocities along the best warp at this rotation."""
    size, dimensions = first.shape
    rotated = np.zeros((dimensions, size), dtype=np.float32)
    for axis in range(dimensions):
        for other_axis in range(dimensions):
            _add_scaled(rotated[axis], second[:, other_axis], rotation[axis, other_axis])
    products = np.zeros((size, size), dtype=np.float32)
    for i in range(size):
        for axis in range(dimensions):
            _add_scaled(products[i], rotated[axis], np.float32(first[i, axis]))
    best = np.full((size + 1, size + 1), -1e3, dtype=np.float32)
    best[0, 0] = 0
    gains = np.empty(size + 1, dtype=np.float32)
    # Every move comes from an earlier row, so a whole row is computed at once, which vectorises.
    for i in range(1, size + 1):
        for move in range(len(MOVES)):
            a, b = MOVES[move]
            if a <= i and b <= size:
                gain, before, row = gains[b:], best[i - a], best[i, b:]
                for j in range(len(gain)):
                    gain[j] = before[j]
                for term in range(FIRST_TERM[move], FIRST_TERM[move + 1]):
                    _add_scaled(gain, products[i - TERMS[term, 1], b - TERMS[term, 2] :], WEIGHTS[term])
                for j in range(len(gain)):
                    row[j] = max(row[j], gain[j])
    return _backtrack_warp(first, second, products, best)


@njit(nogil=True, cache=True, fastmath=True, inline="always")
def _add_scaled(total: np.ndarray, values: np.ndarray, factor: np.float32) -> None:
    for j in range(len(total)):
        total[j] += factor * values[j]


@njit(nogil=True, cache=True)
def _backtrack_warp(first: np.ndarray, second: np.ndarray, products: np.ndarray, best: np.ndarray) -> np.ndarray:
    i = j = len(first)
    cross = np.zeros((first.shape[1], first.shape[1]))
    while i > 0 and j > 0:
        best_move, max_gain = 0, -np.inf
        for move in range(len(MOVES)):
            a, b = MOVES[move]
            if a <= i and b <= j:
                gain = best[i - a, j - b]
                for term in range(FIRST_TERM[move], FIRST_TERM[move + 1]):
                    gain += WEIGHTS[term] * products[i - TERMS[term, 1], j - TERMS[term, 2]]
                if gain > max_gain:
                    best_move, max_gain = move, gain
        for term in range(FIRST_TERM[best_move], FIRST_TERM[best_move + 1]):
            for x in range(len(cross)):
                for y in range(len(cross)):
                    cross[x, y] += WEIGHTS[term] * first[i - TERMS[term, 1], x] * second[j - TERMS[term, 2], y]
        i, j = i - MOVES[best_move, 0], j - MOVES[best_move, 1]
    return cross


def compute_elastic_distances(form: np.ndarray, others: np.ndarray, closed: bool) -> np.ndarray:
    """The angle between velocities after rotation, warping and, if closed, a choice of starting point.

    The shapes are normalised and evenly spaced. The search starts where they overlap best.
    """
    form_srv, other_srvs = compute_srv(form[None], closed)[0], compute_srv(others, closed)
    matches = np.full(len(others), -1.0)
    for other, start in find_best_starts(form, others, closed):
        rolled_srv = np.roll(other_srvs[other], -start, axis=0)
        cross = form.T @ np.roll(others[other], -start, axis=0)
        for _ in range(ITERATION_COUNT):
            cross = _warp(form_srv, rolled_srv, find_best_rotation(cross))
        matches[other] = max(matches[other], (find_best_rotation(cross) * cross).sum())
    return np.where(matches < 1 - 1e-6, np.arccos(matches.clip(-1, 1)), 0)

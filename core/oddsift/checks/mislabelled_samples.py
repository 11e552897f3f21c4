"""An omics sample that belongs with another group, or lies between two.

Samples are few and their features many, so that distances say more than the first dimensions of the map.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import special

from oddsift.calibration import constants
from oddsift.checks.context import CheckContext
from oddsift.design.levels import NO_GROUP
from oddsift.numerics.neighbours import compute_pairwise_distances
from oddsift.numerics.scaling import MAD_TO_SD
from oddsift.regression.effects import Factor

MIN_GROUP_SIZE = 3
MAX_SAMPLE_COUNT = 2000
MAX_TRIAL_COUNT = 20
# A sample's distance from the other group: in those within that group, and as a share of that from its own.
MAX_DISTANCE_RATIO, MAX_NEARNESS_RATIO = 1.4, 0.7
# Shares of the way from its own group to the other: from here it lies between, and from there it has arrived.
MIN_MIXTURE_FRACTION, MIN_SWAP_FRACTION = 0.3, 0.75
MIN_GROUP_SEPARATION = 0.12  # of a squared distance. Simulated: groups that do not differ seldom show as much.
# In robust SDs along that way, and the chance of as much. To land just among the others is evidence of its own.
MIXTURE_THRESHOLDS, SWAP_THRESHOLDS = (6.0, constants.FINDING_ALPHA), (4.0, 3 * constants.FINDING_ALPHA)


class MislabelledSample(NamedTuple):
    row: int  # in the sample
    group: int  # that it goes with
    is_between: bool = False


def find_mislabelled_samples(context: CheckContext) -> Iterator[MislabelledSample]:
    assert context.features.space is not None
    groups = context.levels.dataset_codes.groups[context.rows]
    rows = np.flatnonzero((groups != NO_GROUP) & (context.levels.sizes[groups] >= MIN_GROUP_SIZE))
    if len(rows) > MAX_SAMPLE_COUNT:
        context.add_note(f"With more than {MAX_SAMPLE_COUNT:,} samples, none was checked for a wrong label.")
        return
    if len(np.unique(groups := groups[rows])) < 2:
        return
    points = context.features.space[context.rows[rows]]
    squares = compute_pairwise_distances(points, points, "euclidean") ** 2
    np.fill_diagonal(squares, np.nan)
    to_groups = Factor(groups).medians(squares).T.copy()
    own = (np.arange(len(rows)), groups)
    to_own, to_groups[own] = to_groups[own], np.nan
    for row in np.argsort(np.nanmin(to_groups, axis=1) / (to_own + 1e-300), kind="stable")[:MAX_TRIAL_COUNT].tolist():
        other = int(np.nanargmin(to_groups[row]))
        own_members, other_members = (
            np.setdiff1d(np.flatnonzero(groups == group), row) for group in (groups[row], other)
        )
        fraction = _compute_mixing_fraction(squares, row, own_members, other_members)
        is_within_group = _is_within_group(
            np.sqrt(squares[np.ix_(other_members, other_members)]), np.sqrt(squares[row, other_members])
        )
        if is_within_group and (
            fraction >= MIN_SWAP_FRACTION or _is_far_nearer(squares, row, own_members, other_members)
        ):
            yield MislabelledSample(int(rows[row]), other)
        elif (
            MIN_MIXTURE_FRACTION <= fraction < MIN_SWAP_FRACTION
            and context.rows[rows[row]] not in context.outlier_candidates
        ):
            yield MislabelledSample(int(rows[row]), other, is_between=True)


def _is_within_group(within_distances: np.ndarray, sample_distances: np.ndarray) -> bool:
    """The lower quartile passes over a sample that went the other way."""
    return bool(np.median(sample_distances) <= MAX_DISTANCE_RATIO * np.nanquantile(within_distances, 0.25))


def _is_far_nearer(squares: np.ndarray, row: int, own_members: np.ndarray, other_members: np.ndarray) -> bool:
    there, here = (np.median(squares[row, members]) for members in (other_members, own_members))
    return bool(
        max(there, np.nanquantile(squares[np.ix_(own_members, own_members)], 0.25)) <= MAX_NEARNESS_RATIO**2 * here
    )


def _compute_mixing_fraction(
    squares: np.ndarray, row: int, own_members: np.ndarray, other_members: np.ndarray
) -> float:
    """Return the position of `row` from its own group (0) to the other (1), or 0 unless it is significant.

    Where few features tell two groups apart, all samples are about equally far from each other. In the difference
    of a sample's squared distances from the two, its own noise cancels, and what is left is its place between them.
    """

    def places(items: np.ndarray) -> np.ndarray:
        here, there = (
            np.nanmedian(squares[np.ix_(items, members)], axis=1) for members in (own_members, other_members)
        )
        return here - there

    own_positions, other_positions, (own,) = map(places, (own_members, other_members, np.array([row])))
    start, end = np.median(own_positions), np.median(other_positions)
    sizes = np.sort(np.abs(np.append(own_positions - start, other_positions - end)))[
        len(other_members) % 2 + len(own_members) % 2 :
    ]
    df = len(own_members) + len(other_members) - 2
    standard = (own - start) / (MAD_TO_SD * np.median(sizes) * np.sqrt(1 + 1 / len(own_members)) + 1e-300)
    if end - start <= MIN_GROUP_SEPARATION * np.nanmedian(squares[row]):
        return 0.0
    fraction = float((own - start) / (end - start))
    least, rate = SWAP_THRESHOLDS if fraction >= MIN_SWAP_FRACTION else MIXTURE_THRESHOLDS
    standard /= max(fraction, 1)  # going past the others is no sign of being one of them
    return fraction if standard >= least and special.stdtr(df, -standard) * len(squares) <= rate else 0.0

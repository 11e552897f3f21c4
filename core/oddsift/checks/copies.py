"""Items that are copies of each other, and ids that are used twice."""

import hashlib

import numpy as np
import pandas as pd

from oddsift.calibration import constants
from oddsift.checks.context import CheckContext
from oddsift.data import Curves, Distances, Images, Shapes, Table
from oddsift.data.keys import get_item_keys
from oddsift.design.levels import split_rows_by_group
from oddsift.kinds.images.pixels import resize_to_square, scale_to_unit_range
from oddsift.numerics.neighbours import BLOCK_CELLS
from oddsift.parallel import create_chunk_slices
from oddsift.results.finding import Finding

MAX_FINDING_COUNT = 3  # more sets are merged into one finding
MAX_SET_COUNT = 2000
SUBSAMPLE_SIZE = 2000
DEPENDENCE_FACTOR = 10.0  # correlated columns agree up to this much more often than independent ones
MAX_RANK_CORRELATION = 0.98  # above it, a column is derived from another
MAX_COLUMN_COUNT = 100  # enough to rule out chance
NEIGHBOUR_COUNT = 5  # distinct values on either side, from which the density at a value is estimated
MIN_UNIQUE_FRACTION = 0.8
DETAIL_SIDE = 32  # pixels
MAX_IMAGE_COUNT = 5000
MAX_DETAIL_DISTANCE = 0.03  # one less the correlation of the fine detail of near duplicates
MAX_NEARNESS_RATIO = 0.15  # of that distance to the median distance of the second nearest image
# At this size, the grain of a copy still has this correlation after JPEG compression at quality 70.
GRAIN_SIDE = 48
MIN_GRAIN_CORRELATION = 0.7
MIN_GRAIN_AMPLITUDE = 0.001  # a quarter of a grey level


def find_duplicate_items(context: CheckContext) -> list[Finding]:
    content = context.content
    if isinstance(content, Table | Curves | Distances):
        values = content.matrix if isinstance(content, Distances) else content.values.reshape(len(content), -1)
        sets = _group_equal(_compute_digests(values))[:MAX_SET_COUNT]
        if sets and isinstance(content, Table):
            expected_matches = _compute_expected_matches(values, np.array([rows[0] for rows in sets]))
            sets = [
                rows
                for rows, expected_count in zip(sets, expected_matches, strict=True)
                if expected_count <= constants.FINDING_ALPHA
            ]
        elif sets:
            sets = [rows for rows in sets if len(np.unique(values[rows[0]])) > _get_min_distinct_count(content)]
    elif isinstance(content, Shapes):
        sets = _group_equal(np.array([hashlib.sha256(points.tobytes()).hexdigest() for points in content.points]))
    else:
        if isinstance(content, Images) and len(content) > MAX_IMAGE_COUNT:
            context.add_note(f"With more than {MAX_IMAGE_COUNT:,} images, only exact copies were looked for.")
        sets = _find_near_duplicates(content) if isinstance(content, Images) else []
    what = "image" if isinstance(content, Images) else "values"
    return _build_findings(sets, {"what": what}, "gallery" if isinstance(content, Images | Shapes) else "data")


def _get_min_distinct_count(content: Curves | Distances | Table) -> float:
    """With no more distinct values than this, two items may agree by chance."""
    return (
        max(NEIGHBOUR_COUNT, MIN_UNIQUE_FRACTION * len(content)) if isinstance(content, Distances) else NEIGHBOUR_COUNT
    )


def find_duplicate_ids(context: CheckContext) -> list[Finding]:
    ids = context.dataset.ids
    if not get_item_keys(context.dataset).named or ids.is_unique:
        return []
    codes, distinct = pd.factorize(ids)
    return (
        _build_findings(_group_equal(codes)[:MAX_SET_COUNT], {"what": "id"}, "data")
        if len(distinct) >= MIN_UNIQUE_FRACTION * len(ids)
        else []
    )


def _build_findings(sets: list[np.ndarray], facts: dict[str, object], view: str) -> list[Finding]:
    if len(sets) <= MAX_FINDING_COUNT:
        return [Finding("duplicate", rows, facts=facts, view=view) for rows in sets]
    more = {"sets": len(sets), "example": sets[0][:2].tolist()}
    order = np.argsort(items := np.concatenate(sets))
    more["set_indices"] = np.repeat(np.arange(len(sets)), list(map(len, sets)))[order].tolist()  # one for each item
    return [Finding("duplicate", items[order], facts=facts | more, view=view)]


def _compute_digests(values: np.ndarray) -> np.ndarray:
    """Equal for equal rows. Whole-number arithmetic keeps that exact."""
    mixers = np.random.default_rng(0).integers(1, 2**63, values.shape[1], dtype=np.uint64) | np.uint64(1)
    blocks = (
        np.ascontiguousarray(values[rows]) for rows in create_chunk_slices(len(values), BLOCK_CELLS // values.shape[1])
    )
    bits = (block.view(np.uint64) for block in blocks)
    return np.concatenate([(block ^ (block >> np.uint64(29))) @ mixers for block in bits])


def _group_equal(digests: np.ndarray) -> list[np.ndarray]:
    repeated = np.flatnonzero(pd.Series(digests).duplicated(keep=False))[: 50 * MAX_SET_COUNT]
    sets = split_rows_by_group(pd.factorize(digests[repeated])[0]).values() if len(repeated) else ()
    return [repeated[rows] for rows in sets if len(rows) > 1]


def _compute_expected_matches(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return, for each of `rows`, the expected number of pairs that agree by chance in every column of `values`."""
    sample = values[:: 1 + len(values) // SUBSAMPLE_SIZE, :MAX_COLUMN_COUNT]
    expected_matches = np.full(len(rows), DEPENDENCE_FACTOR * len(values) ** 2 / 2)
    # A column that was worked out from another agrees whenever that does.
    follows = np.tril(np.abs(pd.DataFrame(sample).rank().corr().fillna(0).to_numpy()) > MAX_RANK_CORRELATION, -1).any(
        axis=1
    )
    for column, own in zip(sample.T[~follows], values[rows, :MAX_COLUMN_COUNT].T[~follows], strict=True):
        distinct, counts = np.unique(column[~np.isnan(column)], return_counts=True)
        if len(distinct) > 1:
            index = np.searchsorted(distinct, own).clip(max=len(distinct) - 1)
            low, high = (index - NEIGHBOUR_COUNT).clip(0), (index + NEIGHBOUR_COUNT).clip(max=len(distinct) - 1)
            totals, step = np.concatenate([[0], np.cumsum(counts)]), _compute_resolutions(own, distinct)
            density = (totals[high + 1] - totals[low]) / (1 + (distinct[high] - distinct[low]) / step)
            # The pair itself is no evidence that its value is common.
            fraction = np.maximum(density, (counts[index] - 2) * (distinct[index] == own)) / len(column)
            expected_matches *= np.where(np.isnan(own), 1, fraction)
    return expected_matches


def _compute_resolutions(values: np.ndarray, distinct: np.ndarray) -> np.ndarray:
    """Return the recording resolution at each of `values`. For counts such as 2.3e7 it grows with the value."""
    digits = max(
        len(f"{value:.12e}".partition("e")[0].strip("-0")) - 1 for value in distinct[:: 1 + len(distinct) // 200]
    )
    with np.errstate(all="ignore"):
        last_digits = 10.0 ** (np.floor(np.log10(np.abs(values))) - digits + 1)
    return np.fmax(last_digits, np.diff(distinct).min())


def _find_near_duplicates(images: Images) -> list[np.ndarray]:
    """By their fine detail, which saving, resizing and brightening keep. Frames of a film are all near, so none is."""
    if not 2 < len(images) <= MAX_IMAGE_COUNT:
        return _group_equal(np.array([hashlib.sha256(preview.tobytes()).hexdigest() for preview in images.previews]))
    small = np.array(
        [
            resize_to_square(scale_to_unit_range(each, images.low, images.high), DETAIL_SIDE).mean(axis=2)
            for each in images.previews
        ]
    )
    details = np.hstack([np.diff(small, axis=axis).reshape(len(small), -1) for axis in (1, 2)]).astype(np.float32)
    sizes = np.linalg.norm(details, axis=1, keepdims=True)
    details /= np.where(sizes > 1e-6, sizes, np.inf)
    gaps = 1 - details @ details.T + 2 * np.eye(len(details), dtype=np.float32)
    usual = float(np.median(np.partition(gaps, 1, axis=1)[:, 1]))
    near = gaps <= max(min(MAX_DETAIL_DISTANCE, MAX_NEARNESS_RATIO * usual), 1e-5)
    originals = np.where(near.any(axis=1), np.minimum(near.argmax(axis=1), np.arange(len(near))), np.arange(len(near)))
    for copy in np.flatnonzero(originals != np.arange(len(near))).tolist():
        if _compute_grain(images, copy) @ _compute_grain(images, originals[copy]) < MIN_GRAIN_CORRELATION:
            originals[copy] = copy
    return _group_equal(originals)


def _compute_grain(images: Images, item: int) -> np.ndarray:
    """As a unit vector. Edges count no more than noise does, since two parts from one mould share their edges."""
    small = resize_to_square(scale_to_unit_range(images.previews[item], images.low, images.high), GRAIN_SIDE).mean(
        axis=2
    )
    grain = np.diff(np.diff(small, axis=0), axis=1).ravel()
    grain = np.tanh(grain / (np.median(np.abs(grain)) + MIN_GRAIN_AMPLITUDE))
    return grain / (np.linalg.norm(grain) or 1.0)

"""Alignment of shapes by position, size, rotation and, for outlines, starting point."""

import numpy as np

POINT_COUNT = 200


def resample_by_arc_length(points: np.ndarray, closed: bool) -> np.ndarray:
    """Return POINT_COUNT points at equal distances along the shape, so that drawing speed has no effect.

    A planar outline runs anticlockwise from its point furthest from the centre.
    """
    if closed:
        centred = points - points.mean(axis=0)
        next_points = np.roll(centred, -1, axis=0)
        if points.shape[1] == 2 and (centred[:, 0] * next_points[:, 1] - centred[:, 1] * next_points[:, 0]).sum() < 0:
            points = points[::-1]
        sides = np.linalg.norm(np.roll(points, -1, axis=0) - points, axis=1) + 1e-300
        centre = np.average((points + np.roll(points, -1, axis=0)) / 2, axis=0, weights=sides)
        points = np.roll(points, -np.linalg.norm(points - centre, axis=1).argmax(), axis=0)
        points = np.vstack([points, points[:1]])
    arc_lengths = np.concatenate([[0], np.cumsum(np.linalg.norm(np.diff(points, axis=0), axis=1))])
    sample_positions = np.linspace(0, arc_lengths[-1], POINT_COUNT, endpoint=not closed)
    return np.column_stack([np.interp(sample_positions, arc_lengths, coordinate) for coordinate in points.T])


def normalise_shapes(shapes: np.ndarray) -> np.ndarray:
    """Each of (..., points, dimensions) centred, and scaled to unit size."""
    centred = shapes - shapes.mean(axis=-2, keepdims=True)
    return centred / np.maximum(np.linalg.norm(centred, axis=(-2, -1), keepdims=True), 1e-300)


def _compute_max_inner_product(cross: np.ndarray) -> np.ndarray:
    """The greatest inner product that a rotation can reach, for each matrix of cross products."""
    if cross.shape[-1] == 2:
        return np.hypot(cross[..., 0, 0] + cross[..., 1, 1], cross[..., 1, 0] - cross[..., 0, 1])
    values = np.linalg.svd(cross, compute_uv=False)
    return values[..., :-1].sum(axis=-1) + values[..., -1] * np.sign(np.linalg.det(cross))


def compute_fits(shape: np.ndarray, others: np.ndarray, closed: bool) -> np.ndarray:
    """Return the best inner product of `others` with `shape` for each starting point, as (..., starts).

    An open shape has one starting point.
    """
    if not closed:
        return _compute_max_inner_product(shape.T @ others)[..., None]
    spectra = np.fft.rfft(shape, axis=0).conj()[:, :, None] * np.fft.rfft(others, axis=-2)[..., None, :]
    return _compute_max_inner_product(np.fft.irfft(spectra, len(shape), axis=-3))


def find_best_starts(shape: np.ndarray, others: np.ndarray, closed: bool) -> list[tuple[int, int]]:
    """Each of `others` with the starting points at which it fits best; a nearly symmetric outline has up to three."""
    starts = []
    for other, fit in enumerate(compute_fits(shape, others, closed)):
        peaks = np.flatnonzero((fit >= np.roll(fit, 1)) & (fit >= np.roll(fit, -1)) & (fit >= 0.97 * fit.max()))
        starts += [(other, start) for start in peaks[np.argsort(-fit[peaks], kind="stable")][:3].tolist()]
    return starts


def find_best_rotation(cross: np.ndarray) -> np.ndarray:
    """The rotation R, without mirroring, that maximises trace(Rᵀ · cross)."""
    left, _, right = np.linalg.svd(cross)
    left[:, -1] *= np.sign(np.linalg.det(left @ right))
    return left @ right


def compute_procrustes_distances(shape: np.ndarray, others: np.ndarray, closed: bool) -> np.ndarray:
    """The full Procrustes distance between normalised shapes."""
    squares = 1 - compute_fits(shape, others, closed).max(axis=-1) ** 2
    return np.sqrt(np.where(squares > 1e-13, squares, 0))


def align_shape(shape: np.ndarray, target: np.ndarray, closed: bool) -> np.ndarray:
    """Return the normalised `shape`, rotated to fit `target`."""
    shape = np.roll(shape, -int(compute_fits(target, shape, closed).argmax()), axis=0)
    return shape @ find_best_rotation(shape.T @ target)

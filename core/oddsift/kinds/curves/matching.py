"""Curves and their reference on one axis."""

from dataclasses import replace

import numpy as np

from oddsift.data import Curves, Dataset
from oddsift.kinds.base import ReferenceMatcher, ReferenceMismatchError
from oddsift.kinds.curves.preparation import MAX_DONOR_COUNT, compute_median_curve
from oddsift.wording import format_list
from oddsift.work import RunContext

COARSER_STEP_RATIO = 1.05  # steps that are longer by more than rounding would make them


class CurveMatcher(ReferenceMatcher[Curves]):
    def aligned(self, dataset: Dataset, reference: Curves, work: RunContext) -> tuple[Curves, Curves]:
        """On the coarser of the two axes: no interpolation can give a curve the detail that it lacks."""
        curves = dataset.content
        assert isinstance(curves, Curves)
        if len(curves.channels) > 1 or len(reference.channels) > 1:
            if sorted(curves.channels) != sorted(reference.channels):
                raise ReferenceMismatchError(
                    f"its channels are {format_list(curves.channels)} and the reference's "
                    f"{format_list(reference.channels)}"
                )
            order = [curves.channels.index(channel) for channel in reference.channels]
            curves = replace(curves, values=curves.values[:, order], channels=reference.channels)
        data_axis, reference_axis = curves.axis, reference.axis
        if np.array_equal(data_axis, reference_axis):
            return replace(curves), reference
        axis, data_points = _crop_axis(reference_axis, data_axis), _crop_axis(data_axis, reference_axis)
        if len(axis) < max(3, len(reference_axis) / 2) or len(data_points) < 3:
            raise ReferenceMismatchError(
                f"its axis runs from {data_axis[0]:g} to {data_axis[-1]:g} "
                f"and the reference's from {reference_axis[0]:g} to {reference_axis[-1]:g}"
            )
        if np.median(np.diff(data_points)) > COARSER_STEP_RATIO * np.median(np.diff(axis)):
            axis = data_points
        work.note(
            f"The curves and the reference have different axes, and were compared at {len(axis):,} points "
            f"from {axis[0]:g} to {axis[-1]:g}.",
            warning=True,
        )
        resampled_reference = reference
        if not np.array_equal(axis, reference_axis):
            resampled_reference = work.cache.get(
                "moved", (reference, axis.tobytes()), lambda: _resample_curves(reference, axis, reference)
            )
        return _resample_curves(curves, axis, reference), resampled_reference

    def joined(self, content: Curves, reference: Curves) -> Curves:
        return replace(content, values=np.concatenate([content.values, reference.values]))


def _crop_axis(axis: np.ndarray, other: np.ndarray) -> np.ndarray:
    return axis[(axis >= other[0] - 1e-9) & (axis <= other[-1] + 1e-9)]


def _resample_curves(curves: Curves, axis: np.ndarray, reference: Curves) -> Curves:
    """Take the nearest old point for each point of `axis`, plus the change in the reference's median between them.

    Interpolating the curves themselves would reduce their noise, and so set them apart from the others.
    """
    from scipy.interpolate import CubicSpline

    # Halves all go one way; going to the even point would take each of those twice.
    nearest = (np.interp(axis, curves.axis, np.arange(len(curves.axis))) + 0.499).astype(int)
    channels = reference.values[:MAX_DONOR_COUNT].swapaxes(0, 1)
    median_spline = CubicSpline(
        reference.axis, [compute_median_curve(reference.axis, channel_curves) for channel_curves in channels], axis=1
    )
    source_positions = curves.axis[nearest].clip(reference.axis[0], reference.axis[-1])
    return replace(
        curves, axis=axis, values=curves.values[..., nearest] + (median_spline(axis) - median_spline(source_positions))
    )

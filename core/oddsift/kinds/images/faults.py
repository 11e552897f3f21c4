"""The acquisition faults of microscopy: an image that is saturated, empty, out of focus or unevenly lit.

Each is tested against the normal images, since a white background or a soft subject is no fault where all have it. The
measures come from the descriptors and the previews, which every stored project holds.
"""

from dataclasses import dataclass

import numpy as np

from oddsift.data import Images
from oddsift.kinds.facts import EMPTY, NO_FAULT, OUT_OF_FOCUS, SATURATED, UNEVENLY_LIT, AcquisitionFaults
from oddsift.kinds.images import descriptors
from oddsift.kinds.images.pixels import resize_to_square
from oddsift.numerics.scaling import MAD_TO_SD


@dataclass(frozen=True)
class FaultIndicator:
    """A measure that a fault changes. `min_effect` is the smallest change that is visible as that fault."""

    fault: int
    min_effect: float
    is_ratio: bool = False  # so `min_effect` is a factor rather than a difference

    def scale_values(self, values: np.ndarray) -> np.ndarray:
        """Return `values` in units of `min_effect`, increasing with the fault."""
        return np.log(values + EPSILON) / np.log(self.min_effect) if self.is_ratio else values / self.min_effect


BLUR_SHARPNESS_RATIO = 0.8  # of the typical sharpness
# In the order of `compute_fault_measures`. Blur shows at the scale of its own width, and a camera's noise hides it at
# the finest.
INDICATORS = (
    FaultIndicator(SATURATED, 0.05),
    FaultIndicator(EMPTY, 0.15, is_ratio=True),
    *[FaultIndicator(OUT_OF_FOCUS, BLUR_SHARPNESS_RATIO, is_ratio=True)] * 3,
    FaultIndicator(UNEVENLY_LIT, 0.7, is_ratio=True),
)
MIN_SCALE = 0.2  # of `min_effect`: among very similar images, a visible fault has a z-score of 5
Z_THRESHOLD = 4.0  # the robust z-score beyond which a visible fault is reported
CANDIDATE_Z_THRESHOLD = 2.0  # the same for outlier candidates
MAX_BENIGN_Z = 2.0  # an indicator is clipped at this z-score on its benign side, since a sharper image is no fault
TIE_BREAK_WEIGHT = 1e-3
EPSILON = 1e-5  # far under one grey level

SIDE = 64
GRID_SIZE = 8  # the illumination is measured in GRID_SIZE by GRID_SIZE blocks
LEVEL_QUANTILES = (0.1, 0.9)  # quantiles of a part. Poor light dims both; objects, bright or dark, move only one.
IRLS_ITERATION_COUNT = 10
MIN_EVENNESS = 0.05  # a dome that is fitted to a steep fall can dip below zero
FULL_SCALE = 0.98  # of the set's range; a plateau below it is a flat part of the subject


def compute_fault_measures(images: Images) -> np.ndarray:
    """Return an array of shape (images, INDICATORS), for `images` that have their descriptors."""
    described = dict(zip(descriptors.NAMES, images.features["descriptors"].T / 100, strict=True))
    fine, medium, coarse = (described[f"{scale} texture (%)"] + EPSILON for scale in ("Fine", "Medium", "Coarse"))
    above_white = zip(images.previews, described["Saturated pixels (%)"], strict=True)
    clipped = np.array([_compute_clipped_fraction(preview, fraction, images) for preview, fraction in above_white])
    # A trace of the brightness breaks the tie at zero, above which a test would take any clipping for a class.
    clipped += TIE_BREAK_WEIGHT * described["Brightness (%)"].clip(0, 1)
    # Light cannot be negative, so data that is has had its zero moved.
    levels = np.stack([_compute_block_levels(preview) for preview in images.previews], axis=1) - min(images.low, 0)
    evenness = np.maximum(*map(_compute_evenness, levels))
    return np.column_stack([clipped, coarse, described["Sharpness"], fine / medium, medium / coarse, evenness])


class FaultClassifier:
    """Compares images with the `normal` ones. Images are given as rows of `compute_fault_measures`."""

    def __init__(self, normal: np.ndarray) -> None:
        self._median = np.median(normal, axis=0)
        self._centre = _scale_measures(self._median[None])
        self._scale = np.maximum(
            MAD_TO_SD * np.median(np.abs(_scale_measures(normal) - self._centre), axis=0), MIN_SCALE
        )

    def compute_indicators(self, observed: np.ndarray) -> np.ndarray:
        """Return each image's shift towards each fault, of shape (images, INDICATORS)."""
        return np.maximum(_scale_measures(observed) - self._centre, -MAX_BENIGN_Z * self._scale)

    def classify_faults(self, observed: np.ndarray, candidate_mask: np.ndarray) -> AcquisitionFaults:
        """Return one fault per image: the first in INDICATORS, since each distorts the measures of those after it."""
        indicators = self.compute_indicators(observed)
        # A blot adds coarse texture, beside which the detail merely seems less. Blur adds none.
        gains = np.log(_get_textures(observed) / _get_textures(self._median[None])).max(axis=1, keepdims=True).clip(0)
        indicators[:, [indicator.fault == OUT_OF_FOCUS for indicator in INDICATORS]] += gains / np.log(
            BLUR_SHARPNESS_RATIO
        )
        significant_mask = indicators > np.maximum(
            1, np.where(candidate_mask, CANDIDATE_Z_THRESHOLD, Z_THRESHOLD)[:, None] * self._scale
        )
        first = significant_mask.argmax(axis=1)
        faults = np.where(
            significant_mask.any(axis=1), np.array([indicator.fault for indicator in INDICATORS])[first], NO_FAULT
        )
        return AcquisitionFaults(faults, observed[np.arange(len(observed)), first], self._median[first])


def _get_textures(measured: np.ndarray) -> np.ndarray:
    """(images, 2): medium and coarse."""
    _, coarse, _, _, medium_over_coarse, _ = measured.T
    return np.column_stack([medium_over_coarse * coarse, coarse])


def _scale_measures(measured: np.ndarray) -> np.ndarray:
    return np.column_stack(
        [indicator.scale_values(values) for indicator, values in zip(INDICATORS, measured.T, strict=True)]
    )


def _compute_clipped_fraction(preview: np.ndarray, above_white: float, images: Images) -> float:
    """The fraction of pixels at the greatest value, in the channel that has most.

    A preview averages scattered ones away. `above_white` counts them in the file, but in an image that is brighter
    than the set's scale it counts sound pixels too.
    """
    maxima = np.fmax.reduce(preview, axis=(0, 1))
    is_white = maxima >= images.low + FULL_SCALE * (images.high - images.low)
    plateau = float(((preview == maxima).mean(axis=(0, 1)) * is_white).max())
    return max(plateau, above_white) if maxima.max() <= images.high else plateau


def _compute_block_levels(preview: np.ndarray) -> np.ndarray:
    """Return an array of shape (LEVEL_QUANTILES, blocks)."""
    grey = np.nan_to_num(preview.astype(np.float32), posinf=0, neginf=0).mean(axis=2, keepdims=True)
    return np.quantile(
        descriptors.split_into_blocks(resize_to_square(grey, SIDE)[..., 0], GRID_SIZE), LEVEL_QUANTILES, axis=2
    ).reshape(len(LEVEL_QUANTILES), -1)


def _compute_evenness(levels: np.ndarray) -> np.ndarray:
    """Return the minimum over the maximum of a paraboloid fitted to each image's `levels`.

    The fit is by least absolute deviations, so that it follows the background.
    """
    y, x = np.mgrid[-1 : 1 : GRID_SIZE * 1j, -1 : 1 : GRID_SIZE * 1j].reshape(2, -1)
    terms = np.column_stack([np.ones(GRID_SIZE**2), y, x, y**2 + x**2])
    levels = levels / np.maximum(np.abs(levels).max(axis=1, keepdims=True), 1e-300)
    weights = np.ones_like(levels)
    for _ in range(IRLS_ITERATION_COUNT):
        weighted = (weights[..., None] * terms).swapaxes(1, 2)
        light = np.linalg.solve(weighted @ terms, weighted @ levels[..., None])[..., 0] @ terms.T
        weights = 1 / np.maximum(np.abs(levels - light), 1e-3)
    return np.maximum(1 - np.ptp(light, axis=1) / np.maximum(light.max(axis=1), 1e-3), MIN_EVENNESS)

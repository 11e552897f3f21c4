"""An image's acquisition fault, its unusual statistics and its unusual regions."""

import numpy as np

from oddsift.data import Images, Subset
from oddsift.kinds.base import Explainer, ExplanationContext
from oddsift.kinds.details import Detail, ImageDetail
from oddsift.kinds.facts import ImageFacts, Quantity
from oddsift.kinds.images.descriptors import GRID, MIN_SCALES, NAMES
from oddsift.kinds.images.faults import FaultClassifier
from oddsift.kinds.images.features import ImageFeatures, get_descriptors, get_fault_measures
from oddsift.kinds.images.patches import estimate_position_bias
from oddsift.kinds.values.explain import ValueExplainer
from oddsift.numerics.usual_range import RobustScoreScaler
from oddsift.work import RunContext

SUBSAMPLE_SIZE = 40  # of the normal images, to estimate the distribution of their patch distances
PATCH_Z_THRESHOLD = 2.0  # on the scale of a normal image's largest patch distance


class ImageExplainer(Explainer[ImageFeatures]):
    def __init__(self, features: ImageFeatures, normal: Subset[Images], work: RunContext) -> None:
        super().__init__(features, normal, work)
        self._faults = FaultClassifier(get_fault_measures(normal, work))
        self._descriptor_explainer = ValueExplainer(
            [Quantity(name) for name in NAMES], get_descriptors(normal, work), MIN_SCALES
        )
        self._match = features.build_patch_matcher(work)
        inlier_distances = self._match(normal[:: 1 + len(normal) // SUBSAMPLE_SIZE], work)
        self._excess = estimate_position_bias(inlier_distances)
        inlier_distances = (inlier_distances - self._excess).clip(0)
        self._floor, self._threshold = (
            np.median(inlier_distances),
            RobustScoreScaler.fit(inlier_distances.max(axis=1)).inverse_transform(PATCH_Z_THRESHOLD),
        )

    def facts(self, items: Subset[Images], context: ExplanationContext, work: RunContext) -> ImageFacts:
        heat = self._compute_heat(self.features.get_rows("matches", items, work))
        positions = (np.column_stack(np.divmod(heat.argmax(axis=1), GRID)) + 0.5) / GRID
        whole = self._descriptor_explainer.facts(get_descriptors(items, work), context, work.progress)
        return ImageFacts(
            self._faults.classify_faults(get_fault_measures(items, work), context.suspect),
            whole,
            (heat >= 1).mean(axis=1),
            positions,
        )

    def detail(self, item: Subset[Images], context: ExplanationContext, work: RunContext) -> Detail:
        heat = self._compute_heat(self._match(item, work)).reshape(GRID, GRID)
        return ImageDetail(heat, self._descriptor_explainer.comparison(get_descriptors(item, work), context))

    def _compute_heat(self, distances: np.ndarray) -> np.ndarray:
        return ((distances - self._excess - self._floor) / (self._threshold - self._floor or 1)).clip(0)

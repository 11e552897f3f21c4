"""Where a shape deviates from the most typical one."""

import numpy as np

from oddsift.data import Shapes, Subset
from oddsift.kinds.base import Explainer, ExplanationContext
from oddsift.kinds.details import Detail, ShapeDetail
from oddsift.kinds.facts import ShapeFacts
from oddsift.kinds.shapes import procrustes
from oddsift.kinds.shapes.features import ShapeFeatures, has_landmarks
from oddsift.kinds.stretches import find_segments
from oddsift.kinds.values.explain import STAGE
from oddsift.work import RunContext

SUBSAMPLE_SIZE = 100  # of the normal shapes, to find the medoid and the median distance from it


class ShapeExplainer(Explainer[ShapeFeatures]):
    def __init__(self, features: ShapeFeatures, normal: Subset[Shapes], work: RunContext) -> None:
        super().__init__(features, normal, work)
        self._landmarks, self._closed = has_landmarks(normal.content), normal.content.closed
        self._is_start_free = features.is_start_free
        subsample = normal[:: 1 + len(normal) // SUBSAMPLE_SIZE]
        self._medoid = subsample[
            features.compute_procrustes_matrix(subsample, subsample, work).sum(axis=1).argmin(keepdims=True)
        ]
        self._target = features.get_forms(self._medoid, work)[0]
        self._median_distance = float(
            np.median(
                [
                    self._compute_point_distances(self._align_form(form)).max()
                    for form in features.get_forms(subsample, work)
                ]
            )
        )

    def facts(self, items: Subset[Shapes], context: ExplanationContext, work: RunContext) -> ShapeFacts:
        max_distances, indices = [], []
        for done_count, form in enumerate(self.features.get_forms(items, work)):
            work.progress(STAGE, done_count / len(items))
            distances = self._compute_point_distances(self._align_form(form))
            max_distances.append(distances.max())
            indices.append((distances.argmax(), *_find_segment(distances)))
        windings = [_compute_total_turning(self.features.get_paths(subset, work)) for subset in (items, self._medoid)]
        peak, start, stop = np.array(indices).T
        return ShapeFacts(
            self._landmarks,
            self._closed,
            len(self._target),
            self._median_distance,
            items.find_indices_in(self._medoid) >= 0,
            np.array(max_distances),
            peak,
            start,
            stop,
            windings[0] / (windings[1][0] or np.inf),
        )

    def detail(self, item: Subset[Shapes], context: ExplanationContext, work: RunContext) -> Detail:
        aligned = self._align_form(self.features.get_forms(item, work)[0])
        (start, stop), points = _find_segment(self._compute_point_distances(aligned)), np.arange(len(aligned))
        differs = item.find_indices_in(self._medoid)[0] < 0
        return ShapeDetail(aligned, self._target, (points >= start) & (points <= stop) & differs)

    def _align_form(self, form: np.ndarray) -> np.ndarray:
        return procrustes.align_shape(form, self._target, self._is_start_free)

    def _compute_point_distances(self, aligned: np.ndarray) -> np.ndarray:
        """How far each point lies from the typical shape, as a fraction of that shape's width."""
        target = self._target
        width = 2 * np.linalg.norm(target, axis=1).max() or 1.0
        if self._landmarks:
            return np.linalg.norm(aligned - target, axis=1) / width
        # The nearest point is what the eye compares, even where the two run out of step.
        edge_vectors = np.diff(target, axis=0, append=target[:1] if self._closed else target[-1:])
        offsets = aligned[:, None] - target
        projection = ((offsets * edge_vectors).sum(axis=2) / np.maximum((edge_vectors**2).sum(axis=1), 1e-300)).clip(
            0, 1
        )
        return np.linalg.norm(offsets - projection[..., None] * edge_vectors, axis=2).min(axis=1) / width


def _find_segment(distances: np.ndarray) -> tuple[int, int]:
    segments = find_segments((distances - np.median(distances))[None, None].clip(0))
    return int(segments.start[0]), int(segments.stop[0])


def _compute_total_turning(paths: np.ndarray) -> np.ndarray:
    """The total change of direction along each path."""
    differences = np.diff(paths, axis=1)
    differences /= np.maximum(np.linalg.norm(differences, axis=2, keepdims=True), 1e-300)
    return np.arccos((differences[:, 1:] * differences[:, :-1]).sum(axis=2).clip(-1, 1)).sum(axis=1).round(3)

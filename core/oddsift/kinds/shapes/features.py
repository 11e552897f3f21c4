"""The distances between shapes."""

import numpy as np

from oddsift.data import Shapes, Subset
from oddsift.kinds.base import Features
from oddsift.kinds.pairs import build_distance_space, compute_distance_matrix
from oddsift.kinds.shapes import procrustes
from oddsift.kinds.space import Space
from oddsift.parallel import map_in_threads
from oddsift.work import RunContext

PHRASES = {"elastic": "elastic (square-root velocity) shape distances", "procrustes": "full Procrustes distances"}
MAX_EXACT_ITEM_COUNTS = {"elastic": 600, "procrustes": 1500}


def has_landmarks(shapes: Shapes) -> bool:
    return shapes.landmarks and len({len(points) for points in shapes.points}) == 1


class ShapeFeatures(Features[Shapes]):
    def get_default_space(self, work: RunContext) -> str:
        return "procrustes" if has_landmarks(self.train_items.content) else "elastic"

    def fit_space(self, name: str, work: RunContext) -> Space:
        compute_distances = self._compute_elastic_matrix if name == "elastic" else self.compute_procrustes_matrix
        return build_distance_space(
            name, self.train_items, compute_distances, MAX_EXACT_ITEM_COUNTS[name], self.settings["seed"], work
        )

    @property
    def is_start_free(self) -> bool:
        return self.train_items.content.closed and not has_landmarks(self.train_items.content)

    def get_paths(self, items: Subset[Shapes], work: RunContext) -> np.ndarray:
        """(items, points, dimensions) of unit size, with evenly spaced points."""
        shapes = items.content

        def resample_shapes() -> np.ndarray:
            resampled = map_in_threads(
                lambda points: procrustes.resample_by_arc_length(points, shapes.closed),
                shapes.points,
                work.progress,
                "Preparing the shapes",
            )
            return procrustes.normalise_shapes(np.array(list(resampled)))

        return items.pick(work.cache.get(("paths", shapes is self.train_items.content), shapes, resample_shapes))

    def get_forms(self, items: Subset[Shapes], work: RunContext) -> np.ndarray:
        """Like `get_paths`, but with the points that correspond from one shape to another."""
        if not has_landmarks(self.train_items.content):
            return self.get_paths(items, work)
        return procrustes.normalise_shapes(np.array([items.content.points[row] for row in items.rows]))

    def compute_procrustes_matrix(self, items: Subset[Shapes], others: Subset[Shapes], work: RunContext) -> np.ndarray:
        item_values, other_values, is_start_free = (
            self.get_forms(items, work),
            self.get_forms(others, work),
            self.is_start_free,
        )
        return compute_distance_matrix(
            lambda row, columns: procrustes.compute_procrustes_distances(
                item_values[row], other_values[columns], is_start_free
            ),
            items,
            others,
            200,
            work.progress,
        )

    def phrase(self, space: str) -> str:
        return PHRASES[space]

    def steps(self) -> list[str]:
        if has_landmarks(self.train_items.content):
            return ["Landmarks were matched by their order."]
        form = "closed outline" if self.train_items.content.closed else "open curve"
        return [f"Each {form} was resampled to {procrustes.POINT_COUNT} equally spaced points."]

    def _compute_elastic_matrix(self, items: Subset[Shapes], others: Subset[Shapes], work: RunContext) -> np.ndarray:
        work.progress("Measuring distances", 0.0)
        from oddsift.kinds.shapes.elastic import compute_elastic_distances

        item_values, other_values, closed = (
            self.get_paths(items, work),
            self.get_paths(others, work),
            self.train_items.content.closed,
        )
        return compute_distance_matrix(
            lambda row, columns: compute_elastic_distances(item_values[row], other_values[columns], closed),
            items,
            others,
            20,
            work.progress,
        )

"""The `Kind` definition for shapes."""

from dataclasses import replace

from oddsift.data import Dataset, Shapes
from oddsift.kinds.base import Kind, ReferenceMatcher, ReferenceMismatchError
from oddsift.kinds.shapes.explain import ShapeExplainer
from oddsift.kinds.shapes.features import ShapeFeatures, has_landmarks
from oddsift.kinds.shapes.recipe import build_default_ensemble
from oddsift.work import RunContext


class ShapeMatcher(ReferenceMatcher[Shapes]):
    def aligned(self, dataset: Dataset, reference: Shapes, work: RunContext) -> tuple[Shapes, Shapes]:
        shapes = dataset.content
        assert isinstance(shapes, Shapes)
        count, dimensions = reference.points[0].shape
        if shapes.points[0].shape[1] != dimensions:
            raise ReferenceMismatchError(
                f"its shapes have {shapes.points[0].shape[1]} coordinates and the reference's {dimensions}"
            )
        if has_landmarks(reference) and any(len(points) != count for points in shapes.points):
            raise ReferenceMismatchError(f"not all its shapes have the reference's {count} landmarks")
        return replace(reference, points=shapes.points), reference

    def joined(self, content: Shapes, reference: Shapes) -> Shapes:
        return replace(reference, points=content.points + reference.points)


def _get_preliminary_space(shapes: Shapes, distance: str) -> str | None:
    return "procrustes" if distance == "elastic" or (distance == "auto" and not has_landmarks(shapes)) else None


SHAPES = Kind(
    "a set of shapes",
    ShapeFeatures,
    build_default_ensemble,
    ShapeExplainer,
    ShapeMatcher(),
    distances={"elastic": "Elastic: how it bends", "procrustes": "Procrustes: how it overlaps"},
    get_preliminary_space=_get_preliminary_space,
)

"""The `Kind` definition for curves."""

from oddsift.kinds.base import Kind
from oddsift.kinds.curves.explain import CurveExplainer
from oddsift.kinds.curves.features import CurveFeatures
from oddsift.kinds.curves.matching import CurveMatcher
from oddsift.kinds.curves.preparation import PREPARATION
from oddsift.kinds.curves.recipe import build_default_ensemble

CURVES = Kind(
    "a set of curves",
    CurveFeatures,
    build_default_ensemble,
    CurveExplainer,
    CurveMatcher(),
    PREPARATION,
    {
        "l2": "Values (L2)",
        "l1": "Values, forgiving spikes (L1)",
        "derivative": "Slopes",
        "correlation": "Shape alone (correlation)",
        "kernels": "Patterns, wherever they occur (kernels)",
        "dtw": "Allowing shifts in time (DTW)",
    },
    get_preliminary_space=lambda _, distance: "l2" if distance == "dtw" else None,
)

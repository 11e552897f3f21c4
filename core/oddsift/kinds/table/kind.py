"""The `Kind` definition for a table."""

from oddsift.kinds.base import Kind
from oddsift.kinds.table.explain import TableExplainer
from oddsift.kinds.table.features import SCALE, TableFeatures
from oddsift.kinds.table.matching import TableMatcher
from oddsift.kinds.table.recipe import build_default_ensemble

TABLE = Kind(
    "a table", TableFeatures, build_default_ensemble, TableExplainer, TableMatcher(), (SCALE,), has_measurements=True
)

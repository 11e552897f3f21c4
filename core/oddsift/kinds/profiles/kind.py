"""The `Kind` definition for an omics matrix."""

from oddsift.kinds.base import Kind
from oddsift.kinds.profiles.explain import ProfileExplainer
from oddsift.kinds.profiles.features import ProfileFeatures
from oddsift.kinds.profiles.recipe import build_default_ensemble
from oddsift.kinds.table.kind import TABLE

PROFILES = Kind(TABLE.noun, ProfileFeatures, build_default_ensemble, ProfileExplainer, TABLE.matching, TABLE.settings)

"""What is unusual about a sample as a whole."""

import re
from typing import Any

import numpy as np

from oddsift.data import Profiles, Subset
from oddsift.kinds.base import Explainer, ExplanationContext
from oddsift.kinds.details import Comparison, Detail
from oddsift.kinds.facts import ProfileFacts
from oddsift.kinds.profiles.features import MIN_SCALES, ProfileFeatures
from oddsift.kinds.values.explain import NORMAL_RANGE
from oddsift.numerics.scaling import RobustScaler
from oddsift.work import RunContext

MIN_DEVIATION_SCALE = 0.05
_NOUNS = {"proteins": r"([OPQ]\d[A-Z\d]{3}\d|[A-NR-Z]\d[A-Z][A-Z\d]{2}\d).*", "genes": r"ENS[A-Z]*G\d+.*"}


class ProfileExplainer(Explainer[ProfileFeatures]):
    def __init__(self, features: ProfileFeatures, normal: Subset[Any], work: RunContext) -> None:
        super().__init__(features, normal, work)
        self._inliers = self._compute_log_statistics(normal, work)
        min_scales = np.append(MIN_SCALES, MIN_DEVIATION_SCALE)
        self._scaler = RobustScaler.fit(self._inliers, straighten=False, min_scale=min_scales)
        names = features.train_items.content.names[:200]
        fractions = {
            noun: np.mean([bool(re.fullmatch(pattern, name)) for name in names]) for noun, pattern in _NOUNS.items()
        }
        self._noun = next((noun for noun, fraction in fractions.items() if fraction > 0.5), "features")

    def facts(self, items: Subset[Profiles], context: ExplanationContext, work: RunContext) -> ProfileFacts:
        logarithms = self._compute_log_statistics(items, work)
        ratios = np.exp(logarithms - self._scaler.median)
        return ProfileFacts(self._noun, ratios, np.nan_to_num(self._scaler.apply(logarithms)), context.suspect)

    def detail(self, item: Subset[Profiles], context: ExplanationContext, work: RunContext) -> Detail:
        facts, units = self.facts(item, context, work), np.array([1, self.features.median_detected_count, 1])
        observed = units * facts.ratios[0]
        observed[1] = self.features.normalise_items(item).found[0]
        low, high = units * np.exp(np.nanquantile(self._inliers, NORMAL_RANGE, axis=0) - self._scaler.median)
        names = ("Signal (× usual)", f"{self._noun.capitalize()} found", "Departure from like samples (× usual)")
        return Comparison(names, observed, units, units, low, high, facts.deviations[0])

    def deviations(self, items: Subset[Profiles], candidate_mask: np.ndarray, work: RunContext) -> np.ndarray:
        """(items, features): in robust standard deviations, once normalised; 0 for a feature that takes no part."""
        deviations = np.where(np.isnan(items.pick(items.content.values)), np.nan, 0)
        deviations[:, self.features.normaliser.features] += self.features.get_rows("profile", items, work)
        return deviations

    def _compute_log_statistics(self, items: Subset[Profiles], work: RunContext) -> np.ndarray:
        totals, deviations = (self.features.get_rows(name, items, work) for name in ("totals", "departure"))
        return np.hstack([totals, np.log(deviations.clip(1e-3))])

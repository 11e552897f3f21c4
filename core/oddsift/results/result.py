"""The immutable outcome of an analysis."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from oddsift.cache import FittedArrays
from oddsift.calibration import constants, rates
from oddsift.data import Dataset, Design, Note
from oddsift.data.labels import find_column
from oddsift.errors import OddsiftError
from oddsift.regression.result import RegressionResult
from oddsift.results.design_texts import format_design_line, select_additive_factors
from oddsift.results.finding import Finding
from oddsift.results.headline import HeadlineCounts, format_headline
from oddsift.results.small_samples import SmallSamples, find_small_samples
from oddsift.schema.inference import infer_schema
from oddsift.schema.roles import ColumnRole, Schema
from oddsift.settings import NONE, parse_column_names

TYPE_LABELS = {"structural": "Breaks the pattern", "distributional": "Extreme", "": ""}
TYPE_HELP = {
    "structural": "It does not fit its replicates, or its values do not fit each other.",
    "distributional": "It follows the same pattern as the others, but lies far out along it.",
}
SENSITIVITIES = (-2.0, -1.0, 0.0, 1.0, 2.0)
SATURATION_START = 3.0  # above this, the standard scores of unflagged items saturate towards MIN_FLAGGED_SCORE
MIN_FLAGGED_SCORE = 5.0
# The subspace is less certain far from its centre, so this orthogonal distance is allowed per unit of score distance.
ORTHOGONAL_DISTANCE_SLOPE = 0.75


@dataclass(frozen=True, eq=False)
class MemberScores:
    """The scores and q values of one scorer or method."""

    label: str  # in plain words, such as "Rises and falls"
    scores: np.ndarray  # (items,) higher is more anomalous
    q: np.ndarray  # the lowest error rate at which it alone would flag each; empty if it only orders them


@dataclass(frozen=True, eq=False)
class Result:
    """Arrays have one entry an item, in input order, unless they say "pool".

    The pool is the data as it was analysed, followed by the items of any reference. It serves views alone.
    """

    dataset: Dataset
    pool: Dataset
    settings: Mapping[str, Any]  # every setting that applied; None where it was left to us
    base_scores: np.ndarray  # finite, higher is more anomalous, whatever the error rate
    lifts_flagged: bool  # they are standard scores, whose order need not be that of p
    p: np.ndarray  # NaN, like q, under a rule without an error rate
    q: np.ndarray
    fixed_cutoffs: np.ndarray  # for such a rule, the cut-off at each of SENSITIVITIES; otherwise empty
    gross_fault_q: float  # the q value of a gross fault at this sample size
    along: np.ndarray  # score distance; 1 is the inlier threshold
    off: np.ndarray  # orthogonal distance; 1 is the inlier threshold
    reasons: pd.Index  # a sentence for each item
    members: tuple[MemberScores, ...]
    embedding: np.ndarray  # (pool, 2 to 6) classical MDS
    shares: np.ndarray  # explained variance ratio of each of those dimensions
    space: np.ndarray  # (pool, at most 32) coordinates in which near means alike
    learned_from: np.ndarray  # (pool,) mask of the training items
    unsuspected: np.ndarray  # (pool,) mask of the training inliers, which reasons compare with
    groups: np.ndarray  # (pool,) the number of each item's group of replicates, or -1; all 0 without groups
    excluded: np.ndarray  # mask of the items that the user excluded: scored and listed, but not trained on
    steps: tuple[str, ...]  # descriptions of the methods that ran
    citations: tuple[str, ...]
    notes: tuple[Note, ...] = ()  # what the analysis filled, clamped or approximated
    findings: tuple[Finding, ...] = ()
    design: Design = field(default_factory=Design)  # as it was given or recognised
    on_curves: bool = False  # some values were set against a dose curve
    # Neither is stored in a project: `analysis.regression` gives them for any result. `regression` covers the pool.
    schema: Schema | None = None
    regression: RegressionResult | None = None
    reference_name: str = ""
    losses: np.ndarray = field(default_factory=lambda: np.zeros(0))  # of the last network that trained
    fitted: FittedArrays = field(default_factory=dict)  # a cache, which spares the next run its training
    preliminary: bool = False

    def __len__(self) -> int:
        return len(self.base_scores)

    @property
    def has_error_rate(self) -> bool:
        return not len(self.fixed_cutoffs)

    @property
    def error_rate(self) -> float:
        return rates.get_error_rate(self.settings, bool(self.reference_name))

    @cached_property
    def flagged(self) -> np.ndarray:
        return self.q <= self.error_rate if self.has_error_rate else self.base_scores > self.cutoff

    @cached_property
    def worth_a_look(self) -> np.ndarray:
        """The second tier: items that miss the error rate, but not by much."""
        return ~self.flagged & (self.q <= rates.get_second_tier_rate(self.error_rate))

    @cached_property
    def scores(self) -> np.ndarray:
        """Finite, higher is more anomalous, and highest for the flagged items."""
        if not self.lifts_flagged:
            return self.base_scores
        excess, saturation_range = (self.base_scores - SATURATION_START).clip(0), MIN_FLAGGED_SCORE - SATURATION_START
        saturated = self.base_scores - excess + saturation_range * excess / (saturation_range + excess)
        evidence = np.sqrt(-2 * np.log(self.p.clip(1e-300, constants.MAX_ERROR_RATE)))
        return np.where(self.flagged, MIN_FLAGGED_SCORE + (evidence + self.base_scores.clip(0)) / 2, saturated)

    @property
    def cutoff(self) -> float:
        """A score that the flagged items pass, and no others."""
        if not self.has_error_rate:
            return float(np.interp(self.settings["sensitivity"], SENSITIVITIES, self.fixed_cutoffs))
        if self.lifts_flagged:
            return MIN_FLAGGED_SCORE
        max_unflagged_score = self.scores.max(where=~self.flagged, initial=0)
        return float(
            (max_unflagged_score + self.scores[self.flagged].min()) / 2 if self.flagged.any() else max_unflagged_score
        )

    @cached_property
    def order(self) -> np.ndarray:
        """Positions, most anomalous first."""
        return np.argsort(-self.scores, kind="stable")

    @cached_property
    def ranks(self) -> np.ndarray:
        ranks = np.empty(len(self), dtype=np.int64)
        ranks[self.order] = np.arange(1, len(self) + 1)
        return ranks

    @cached_property
    def types(self) -> pd.Categorical:
        """Keys of TYPE_WORDS; empty for an item that is neither flagged nor past an edge of the outlier map."""
        is_outlying = self.flagged | (self.off > 1) | (self.along > 1)
        structural = self.off > np.maximum(np.minimum(self.along, 1), ORTHOGONAL_DISTANCE_SLOPE * self.along)
        return pd.Categorical.from_codes(np.where(is_outlying, ~structural, 2), categories=pd.Index(list(TYPE_LABELS)))

    def standing(self, item: int) -> str:
        """In a few words, whether and how an item stands out; empty for a usual one."""
        if self.flagged[item]:
            return TYPE_LABELS[self.types[item]]
        return "Worth a look" if self.worth_a_look[item] else ""

    @property
    def all_notes(self) -> tuple[Note, ...]:
        """The receipt's notes, then those of the analysis."""
        notes = self.dataset.receipt.notes + self.notes
        if self.small_samples:
            advice = "however far off one is. The automatic method pools the scatter of all groups, and can."
            notes += (Note(f"{self.small_samples.format_clause()}, {advice}", warning=True),)
        return notes

    @cached_property
    def small_samples(self) -> SmallSamples | None:
        """The samples in which the chosen classical test could flag nothing, if any."""
        curve_design = self.design if self.on_curves else None
        return find_small_samples(self.pool, self.groups, curve_design, self.settings, self.error_rate)

    @property
    def headline(self) -> str:
        return self.build_headline(self.excluded)

    @cached_property
    def design_line(self) -> str:
        """What each item was judged against, for under the headline; empty if that was all the others."""
        groups = self.groups[self.learned_from]
        return format_design_line(self.design, self.dataset, groups, self.on_curves, self.additive_factors)

    @cached_property
    def additive_factors(self) -> tuple[str, ...]:
        """The factors of a design in which they add up instead of forming replicates; otherwise empty."""
        return select_additive_factors(self.design, self.dataset, self.column_roles) if self.design.batches else ()

    @cached_property
    def column_roles(self) -> Mapping[str, ColumnRole]:
        """Those of `schema`. For a result from a project they are inferred again, which needs no fit."""
        if self.schema:
            return self.schema.roles
        groupings = {
            setting: [
                name
                for name in parse_column_names(self.settings.get(setting))
                if name == NONE or find_column(self.pool, name)
            ]
            for setting in ("group", "batch")
        }
        if set(parse_column_names(self.settings.get("series_axis"))) - {
            NONE
        }:  # a given axis disables guessed predictors
            groupings["group"] = groupings["group"] or [NONE]
        return infer_schema(self.pool, {**groupings, "roles": self.settings.get("roles")}, self.learned_from).roles

    def build_headline(self, excluded: np.ndarray) -> str:
        """`excluded` is true for the items that the user has excluded, whether or not the analysis has run since."""
        flagged, second_tier_count, excluded_count = (
            np.count_nonzero(mask) for mask in (self.flagged, self.worth_a_look, excluded)
        )
        is_underpowered = self.has_error_rate and self.gross_fault_q > self.error_rate
        counts = len(self), int(flagged), int(second_tier_count), len(self.findings), int(excluded_count)
        return format_headline(
            HeadlineCounts(*counts, is_underpowered, sum(map(len, self.dataset.applied.values())), self.small_samples)
        )

    def with_stored_scores(self, scores: np.ndarray, flagged: np.ndarray) -> Result:
        """Return a copy with the stored `scores` and `flagged`, even if this release would derive others."""
        restored = replace(self)
        vars(restored).update(scores=scores, flagged=flagged)
        return restored

    def with_error_rate(self, rate: float | None) -> Result:
        """The same tests at another error rate; None is the default one."""
        if rate is not None and not 0 < rate <= constants.MAX_ERROR_RATE:
            raise OddsiftError(
                f"The error rate cannot be {rate:g}. Give a share above 0, up to {constants.MAX_ERROR_RATE}."
            )
        return replace(self, settings={**self.settings, "error_rate": rate, "sensitivity": 0.0})

    def with_sensitivity(self, sensitivity: float) -> Result:
        """The same tests at a tenth of the error rate (-2), up to ten times it (2)."""
        return replace(self, settings={**self.settings, "sensitivity": sensitivity})

    def to_frame(self) -> pd.DataFrame:
        """The ranking, most anomalous first."""
        frame = pd.DataFrame(
            {
                "rank": self.ranks,
                "id": self.dataset.ids,
                "position": np.arange(1, len(self) + 1),
                "score": self.scores,
                "flagged": self.flagged,
                "type": self.types,
                "reason": self.reasons,
                "p": self.p,
                "q": self.q,
                "worth_a_look": self.worth_a_look,
            }
        )
        return frame.take(self.order).reset_index(drop=True)

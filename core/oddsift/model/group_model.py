"""The fitted model of one group of items: its scorers, inliers, outlier map and explainer."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from oddsift.calibration import rates
from oddsift.calibration.classical import TUKEY_FENCE
from oddsift.data import Subset
from oddsift.design.levels import DesignEncoding
from oddsift.detectors import METHODS, DeepAutoencoder
from oddsift.kinds.base import ExplanationContext, Features, Kind
from oddsift.kinds.facts import Facts
from oddsift.kinds.members import ScorerSpec, build_column_scorer
from oddsift.kinds.table.features import TableFeatures
from oddsift.model import named_tests
from oddsift.model.column_tests import ConditionalTest, RelationTest, ResidualTest, UnexplainedValueTest, ValueTest
from oddsift.model.designed import (
    Designed,
    build_explainer,
    find_nearest_in_groups,
    get_unadjusted_features,
    subsample_inliers,
)
from oddsift.model.designed_spaces import DesignedFeatures
from oddsift.model.designed_tables import DesignedTableFeatures
from oddsift.model.outlier_map import OutlierMap
from oddsift.model.scoring import DetectorScorer, FittedScorer, ScorerOutput
from oddsift.numerics.nearest import find_nearest_neighbours
from oddsift.numerics.usual_range import INLIER_Z_THRESHOLD
from oddsift.regression.linear_relations import ConditionalRegression
from oddsift.results.design_texts import MAX_REPLICATE_GROUP_SIZE
from oddsift.work import RunContext

MIN_INLIER_COUNT = 2
CONDITIONAL_FRACTION = 0.7  # a fault in a response that has partners shows best given those
MIN_UNEXPLAINED_ROW_COUNT = 200  # a smaller table cannot spare the error rate for a second test of each value
MAX_UNRELIABLE_BATCH_SIZE = 20  # in a larger batch, a few faults hardly move the offset
UNEXPLAINED = build_column_scorer("values", "Extreme as measured", share=0.3)


@dataclass(frozen=True, eq=False)
class EnsembleScores:
    """The combined scores and p values of some items."""

    scorer_outputs: dict[str, ScorerOutput]  # by the member's label
    standard: np.ndarray  # the ranking score, in robust standard deviations
    p: np.ndarray


def fit_scorer(member: ScorerSpec, features: Features[Any], work: RunContext) -> FittedScorer | None:
    """Return the fitted scorer, or None for a test that does not apply to this data."""
    if member.test == "values":
        is_regressed = isinstance(features, DesignedTableFeatures) and len(features.adjusted)
        return (ResidualTest if is_regressed else ValueTest)(member, features, work)
    if member.test == "relations":
        relations = ConditionalRegression.fit(features.get_exact_rows(member.space, features.train_items, work))
        return RelationTest(member, features, relations, work) if relations else None
    if member.test == "conditional":
        assert isinstance(features, DesignedTableFeatures)
        return ConditionalTest(member, features, work)
    assert member.detector is not None
    is_ensemble_test = member.share and features.settings["method"] == "auto"  # its flags must not depend on the seed
    seed_parameters = (
        {"seed": features.settings["seed"]} if "seed" in member.detector.get_params() and not is_ensemble_test else {}
    )
    return DetectorScorer(member, features, replace(member.detector, **seed_parameters), work)


def _add_conditional_member(
    scorer_specs: tuple[ScorerSpec, ...], features: DesignedTableFeatures
) -> tuple[ScorerSpec, ...]:
    """Move most of the error rate of each response that has partners, and of its first partner, to their test."""
    if not (conditional := features.regression.conditional):
        return scorer_specs
    names = [quantity.name for quantity in features.columns.quantities]
    covered = {
        name for response in conditional.responses for name in (names[response.column_index], *response.columns[:1])
    }
    fraction = float(np.mean([name in covered for name in names]))
    moved = {"values": CONDITIONAL_FRACTION * fraction, "relations": fraction}
    moved_alpha_weight = sum(member.share * moved.get(member.test, 0) for member in scorer_specs)
    members = [replace(member, share=member.share * (1 - moved.get(member.test, 0))) for member in scorer_specs]
    added = ScorerSpec("values", "Given its partners", share=moved_alpha_weight, test="conditional", local=True)
    return (*(member for member in members if member.share or member.weight), added)


def _find_unreliable_columns(features: DesignedTableFeatures) -> list[str]:
    """Return the columns whose effects, in a large table, may be those of a few gross faults side by side."""
    encoding, design_codes = features.encoder.levels, features.encoder.get_codes(features.train_items)
    if len(features.train_items) < MIN_UNEXPLAINED_ROW_COUNT or not len(features.adjusted):
        return []
    if encoding.design.series_axis and len(encoding) and np.median(encoding.sizes) > MIN_UNEXPLAINED_ROW_COUNT / 4:
        return [encoding.design.series_axis]
    sizes = (np.median(np.bincount(codes)[codes]) for codes in design_codes.batches)
    return [
        name for name, size in zip(encoding.design.batches, sizes, strict=True) if size <= MAX_UNRELIABLE_BATCH_SIZE
    ]


def _are_populations(encoding: DesignEncoding) -> bool:
    return bool(
        not encoding.design.series_axis and len(encoding) and np.median(encoding.sizes) > MAX_REPLICATE_GROUP_SIZE
    )


class GroupTests:
    """The part of a group's model that scores and tests."""

    def __init__(self, kind: Kind, features: Features[Any], work: RunContext) -> None:
        self.features, settings = features, features.settings
        method = settings["method"]
        self.members: list[FittedScorer]
        if method in named_tests.LABELS:
            self.members = [named_tests.fit_named_test(method, features, work)]
            return
        if method == "auto":
            scorer_specs = (
                features.recipe
                if isinstance(features, DesignedFeatures)
                else kind.recipe(get_unadjusted_features(features))
            )
            if isinstance(features, DesignedTableFeatures):
                scorer_specs = _add_conditional_member(scorer_specs, features)
        else:
            detector = METHODS[method](**{setting.name: settings[setting.name] for setting in METHODS[method].settings})
            scorer_specs = (ScorerSpec(features.main, detector.label, detector, weight=1.0, share=1.0),)
        self.members = [fitted for member in scorer_specs if (fitted := fit_scorer(member, features, work))]
        if (
            method == "auto"
            and isinstance(features, DesignedTableFeatures)
            and (columns := _find_unreliable_columns(features))
        ):
            self.members.append(UnexplainedValueTest(UNEXPLAINED, features, columns, work))

    def judge(self, items: Subset[Any], work: RunContext) -> EnsembleScores:
        outputs = [fitted.score_items(items, work) for fitted in self.members]
        members = [fitted.member for fitted in self.members]
        standard_scores = np.average(
            [output.standard for output in outputs], axis=0, weights=[output.weight for output in members]
        )
        if self.features.settings["method"] == "auto":
            # Imputed values are central by construction, so they must not lower the item's score.
            missing_fractions = self.features.compute_missing_fractions(items)
            standard_scores = np.maximum(standard_scores, standard_scores * (1 - 2 * missing_fractions).clip(0))
        weighted_p_values = [
            (output.p, member.share) for output, member in zip(outputs, members, strict=True) if output.p is not None
        ]
        p = rates.combine_p_values(
            [p for p, _ in weighted_p_values], [alpha_weight for _, alpha_weight in weighted_p_values]
        )
        return EnsembleScores(
            {member.label: output for member, output in zip(members, outputs, strict=True)}, standard_scores, p
        )

    @property
    def losses(self) -> np.ndarray:
        """The loss history of the last network that was trained."""
        detectors = [fitted.detector for fitted in self.members if isinstance(fitted, DetectorScorer)]
        return next((vars(detector)["losses_"] for detector in reversed(detectors) if detector.trains), np.zeros(0))

    @property
    def gross_fault_p_value(self) -> float:
        alpha_weights = [fitted.member.share for fitted in self.members]
        test_count = min(
            fitted.tests * sum(alpha_weights) / alpha_weight
            for fitted, alpha_weight in zip(self.members, alpha_weights, strict=True)
            if alpha_weight
        )
        df_fraction = self.features.regression.df_fraction if isinstance(self.features, DesignedTableFeatures) else 1
        used_df = 1 if isinstance(self.features, TableFeatures) else 2  # a distance takes a second item to measure from
        return rates.compute_gross_outlier_p_value(
            max(int(df_fraction * len(self.features.train_items)) - used_df, 2), test_count
        )


class GroupModel(GroupTests):
    def __init__(self, kind: Kind, features: Features[Any], work: RunContext) -> None:
        super().__init__(kind, features, work)
        train_items = features.train_items
        self._train_scores = super().judge(train_items, work)
        self.unsuspected = train_items[~self._find_outlier_candidates(self._train_scores, against_reference=False)]
        if len(self.unsuspected) < MIN_INLIER_COUNT:
            self.unsuspected = train_items
        self._inliers = Subset(train_items.content, subsample_inliers(features, self.unsuspected.rows))
        self._space = features.space(features.main, work)
        self._outlier_map = OutlierMap(self._get_points(self._inliers, work), work.progress)
        # Among replicates every residual counts as orthogonal distance. A population has its own principal axes.
        self._unadjusted_map = None
        if (
            isinstance(features, Designed)
            and features.encoder.levels.design
            and not _are_populations(features.encoder.levels)
        ):
            self._unadjusted_map = OutlierMap(self._get_unadjusted_points(self._inliers, work), work.progress)
        work.progress("Finding the reasons", 0.0)
        self._explainer = build_explainer(kind, features, self._inliers, work)

    def judge(self, items: Subset[Any], work: RunContext) -> EnsembleScores:
        train_items = self.features.train_items
        is_train = items.content is train_items.content and np.array_equal(items.rows, train_items.rows)
        return self._train_scores if is_train else super().judge(items, work)

    def place(self, items: Subset[Any], ensemble_scores: EnsembleScores, work: RunContext) -> np.ndarray:
        """Return the score distance and the orthogonal distance, shape (n_items, 2)."""
        first = self.members[0]
        if isinstance(first, DetectorScorer) and isinstance(first.detector, DeepAutoencoder):
            return first.detector.split(self._get_points(items, work), work.progress)
        inlier_indices = items.find_indices_in(self._inliers)
        distances = self._outlier_map.compute_distances(self._get_points(items, work), inlier_indices, work.progress)
        if self._unadjusted_map:
            score_distance = self._unadjusted_map.compute_distances(
                self._get_unadjusted_points(items, work), inlier_indices, work.progress
            )[:, 0]
            distances = np.column_stack([score_distance, distances.max(axis=1)])
        for member in (fitted.member for fitted in self.members if fitted.member.local):
            distances[:, 1] = np.maximum(
                distances[:, 1], ensemble_scores.scorer_outputs[member.label].standard / INLIER_Z_THRESHOLD
            )
        return distances

    def facts(self, items: Subset[Any], ensemble_scores: EnsembleScores, work: RunContext) -> Facts:
        candidate_mask = self._find_outlier_candidates(
            ensemble_scores, items.content is not self.features.train_items.content
        )
        columns = None
        for output in ensemble_scores.scorer_outputs.values():
            if output.columns is not None and output.p is not None:
                others = [other.p for other in ensemble_scores.scorer_outputs.values() if other.p is not None]
                columns = np.where(candidate_mask & ~(output.p > np.min(others, axis=0)), output.columns, -1)

        def find_nearest_inliers() -> np.ndarray:
            unadjusted, inlier_indices = get_unadjusted_features(self.features), items.find_indices_in(self._inliers)
            query_points, inlier_points = (
                unadjusted.space(unadjusted.main, work).embedding.coordinates(
                    unadjusted.get_rows(unadjusted.main, subset, work)
                )
                for subset in (items, self._inliers)
            )
            if not isinstance(self.features, Designed):
                return self._inliers.rows[
                    find_nearest_neighbours(query_points, inlier_points, inlier_indices, work.progress)
                ]
            groups, inlier_groups = (
                self.features.encoder.get_codes(subset).groups for subset in (items, self._inliers)
            )
            return self._inliers.rows[
                find_nearest_in_groups(query_points, groups, inlier_points, inlier_groups, inlier_indices)
            ]

        return self._explainer.facts(items, ExplanationContext(candidate_mask, find_nearest_inliers, columns), work)

    def _get_points(self, items: Subset[Any], work: RunContext) -> np.ndarray:
        return self._space.as_points(self.features.get_rows(self.features.main, items, work))

    def _get_unadjusted_points(self, items: Subset[Any], work: RunContext) -> np.ndarray:
        unadjusted = get_unadjusted_features(self.features)
        return unadjusted.space(unadjusted.main, work).as_points(unadjusted.get_rows(unadjusted.main, items, work))

    def _find_outlier_candidates(self, ensemble_scores: EnsembleScores, against_reference: bool) -> np.ndarray:
        """Return a mask at the default error rate, so that the user's rate changes neither reasons nor maps."""
        if np.isnan(ensemble_scores.p).any():
            return ensemble_scores.standard > TUKEY_FENCE
        if self.features.settings["method"] in named_tests.LABELS:
            return ensemble_scores.p <= rates.get_default_rate(False)
        q = rates.compute_q_values(ensemble_scores.p, against_reference)
        return q <= rates.get_second_tier_rate(rates.get_default_rate(against_reference))

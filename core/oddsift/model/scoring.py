"""The fitted scorers of an ensemble. Each returns scores and, if it is a test, p values."""

import hashlib
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from oddsift.cache import compute_source_hash
from oddsift.calibration.scores import ScoreNull
from oddsift.data import Subset
from oddsift.detectors import Detector, LocalOutlierFactor, MdsLof, NearestNeighbours
from oddsift.detectors.isolation import Isolation
from oddsift.detectors.local_residual import LocalResidual
from oddsift.kinds.base import Features, gather_or_transform_rows
from oddsift.kinds.members import ScorerSpec
from oddsift.numerics.neighbours import PRECOMPUTED
from oddsift.numerics.scaling import compress_tails
from oddsift.numerics.usual_range import RobustScoreScaler
from oddsift.work import RunContext

MAX_LINEAR_SCORE = 15  # robust standard deviations; larger scores are log-compressed, to keep plots readable
# With fewer rows per feature a network overfits, and one fold is held out to measure by how much.
MIN_ROWS_PER_FEATURE = 50
FOLD_COUNT = 4


@dataclass(frozen=True, eq=False)
class ScorerOutput:
    """One scorer's output, with one entry per item."""

    scores: np.ndarray  # as its method defines them
    standard: np.ndarray  # in robust standard deviations
    p: np.ndarray | None = None
    columns: np.ndarray | None = None  # for a test of each value, the one with that p


class FittedScorer:
    tests = 1  # number of hypothesis tests per item
    citations: tuple[str, ...] = ()

    def __init__(self, member: ScorerSpec, features: Features[Any]) -> None:
        self.member, self.features = member, features

    def score_items(self, items: Subset[Any], work: RunContext) -> ScorerOutput:
        raise NotImplementedError

    def describe(self) -> str:
        """As a noun phrase, for the methods."""
        raise NotImplementedError


class DetectorScorer(FittedScorer):
    def __init__(self, member: ScorerSpec, features: Features[Any], detector: Detector, work: RunContext) -> None:
        super().__init__(member, features)
        self._space = space = features.space(member.space, work)
        self._takes_distances = "metric" in detector.get_params()
        if self._takes_distances and space.metric == PRECOMPUTED:
            detector = replace(detector, **{"metric": PRECOMPUTED})
        if isinstance(detector, Isolation):
            detector = replace(detector, least_spacing=float(np.max(space.min_scales)))
        if isinstance(detector, LocalResidual):
            detector = replace(detector, mates=space.mates)
        rows = self.inputs(space.rows)
        train_rows = rows if space.landmarks is None else rows[space.landmarks]
        work.progress("Scoring")
        self.detector, self._generalisation_ratio = _fit_detector(detector, train_rows, member.label, work), 1.0
        if (
            not detector.leaves_one_out
            and 3 * FOLD_COUNT <= len(train_rows) < MIN_ROWS_PER_FEATURE * train_rows.shape[1]
        ):
            self._pending_validation: tuple[Detector, np.ndarray] | None = (detector, train_rows)
        else:
            self._pending_validation = None
        self._scores = self.detector.scores_
        if space.landmarks is not None:
            train_indices = features.train_items.find_indices_in(features.train_items[space.landmarks])
            self._scores = gather_or_transform_rows(
                train_indices, self._scores, lambda others: self._score(rows[others], work)
            )
        self._score_scaler = RobustScoreScaler.fit(self._scores, detector.power)
        null_scale = max(self.detector.chance_spread_, float(np.max(space.min_scales)))
        radii = self.detector.radii_ if type(self.detector) is NearestNeighbours else None
        self._null = ScoreNull(self._scores, null_scale, radii) if member.share else None
        for caveat in self.detector.caveats():
            work.note(caveat)
        cited = (detector.citation, LocalOutlierFactor.citation if isinstance(detector, MdsLof) else "")
        self.citations = tuple(filter(None, cited))

    def inputs(self, rows: np.ndarray) -> np.ndarray:
        """Rows of the space, in the form that the detector takes."""
        return rows if self._takes_distances else self._space.as_points(rows)

    def score_items(self, items: Subset[Any], work: RunContext) -> ScorerOutput:
        train_indices = items.find_indices_in(self.features.train_items)
        scores = gather_or_transform_rows(
            train_indices, self._scores, lambda new: self._score(self.inputs(self._space.place(items[new], work)), work)
        )
        standard_scores = compress_tails(self._score_scaler.standardise(scores), MAX_LINEAR_SCORE)
        return ScorerOutput(scores, standard_scores, self._null.p(scores, train_indices >= 0) if self._null else None)

    def describe(self) -> str:
        return f"{self.detector.describe()}, computed on {self.features.phrase(self.member.space)}"

    def _score(self, rows: np.ndarray, work: RunContext) -> np.ndarray:
        if self._pending_validation:  # it doubles the training, so it waits until there are new rows
            detector, train_rows = self._pending_validation
            held_out_mask = np.arange(len(train_rows)) % FOLD_COUNT == 0
            validation_model = _fit_detector(detector, train_rows[~held_out_mask], f"{self.member.label} trial", work)
            ratio = np.median(validation_model.score(train_rows[held_out_mask])) / (
                np.median(validation_model.scores_) or np.inf
            )
            self._generalisation_ratio, self._pending_validation = max(1.0, float(ratio)), None
        return self.detector.score(rows, work.progress) / self._generalisation_ratio


def _fit_detector(detector: Detector, rows: np.ndarray, cache_key: str, work: RunContext) -> Detector:
    """Return a fitted copy of `detector`. A network is cached by its parameters, its code and `rows`."""
    if not detector.trains:
        return replace(detector).fit(rows, work.progress)
    digest = hashlib.sha256(f"{detector!r}{rows.shape}{compute_source_hash('detectors', 'numerics')}".encode())
    digest.update(np.ascontiguousarray(rows).data)
    fingerprint = f"{detector.name}-{digest.hexdigest()[:16]}"
    state = work.get_or_compute(
        (cache_key, len(rows)), fingerprint, lambda: replace(detector).fit(rows, work.progress).state()
    )
    return replace(detector).restore(state)


def build_test_output(p: np.ndarray, columns: np.ndarray | None = None) -> ScorerOutput:
    """Return the output of a test without a score of its own, scored by the normal deviate of `p`."""
    from scipy.special import ndtri

    deviates = -ndtri(p.clip(1e-300, 1) / 2)
    return ScorerOutput(deviates, compress_tails(deviates.copy(), MAX_LINEAR_SCORE), p, columns)

"""Estimates the variance components of one response without its outliers, and drops the predictors that add nothing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from oddsift.regression.components import Components, compute_initial_ratios, fit_components, run_steps
from oddsift.regression.covariance import Covariance, Solution
from oddsift.regression.predictors import Predictors
from oddsift.regression.residuals import ResidualModel
from oddsift.regression.terms import Term, encode_terms
from oddsift.regression.transforms import Resolution, Transform


@dataclass(frozen=True)
class SearchParameters:
    max_refit_count: int = 3  # the held-out rows have nearly always settled by then
    trial_step_count: int = 3  # enough to compare fits that start alike
    trial_row_count: int = 2  # a fault, and the neighbour that it pulls furthest
    min_rival_ratio: float = 0.6  # of the largest squared residual, for a row to get a trial
    max_trial_row_count: int = 150  # among more rows, one fault cannot bend the fit
    min_refit_influence: float = 0.15  # there, a row with less of the sum of squares does not call for a new fit
    max_rival_deficit: float = 3.0  # of log-likelihood; a row that is 20 times less likely the fault is not named
    min_contested_z: float = 3.5  # a held-out row with a smaller residual gets no flag, so its rival does not matter
    reduced_step_count: int = 2  # lets the remaining terms take over from a dropped column


PARAMETERS = SearchParameters()


@dataclass(frozen=True)
class SelectionThreshold:
    """What a predictor must achieve to stay in the model."""

    min_log_likelihood_gain: float
    max_variance_ratio: float  # of the unexplained variance with it to that without it

    def compute_min_gain(self, row_count: int) -> float:
        return max(self.min_log_likelihood_gain, -row_count / 2 * np.log(self.max_variance_ratio))


class ComponentSearch:
    """`values` has no NaN. It is tried on each of `transforms`."""

    def __init__(
        self,
        terms: Sequence[Term],
        predictors: Predictors,
        values: np.ndarray,
        transforms: Sequence[Transform],
        resolution: Resolution,
    ) -> None:
        self._terms, self._predictors, self._values = terms, predictors, values
        self._transforms, self._resolution = transforms, resolution
        self._covariance = Covariance(encode_terms(terms, predictors), len(values))
        self._initial_ratios = compute_initial_ratios(np.array([term.is_interaction for term in terms]))

    def run(self, inlier_mask: np.ndarray) -> tuple[list[Components], np.ndarray]:
        """Alternate between the components and the outliers, from `inlier_mask`.

        Return the components on each plausible scale, the likeliest first, and the rows that they were fitted to.
        """
        inlier_mask = inlier_mask & (np.arange(len(inlier_mask)) != self._find_first_candidate(inlier_mask))
        for _ in range(PARAMETERS.max_refit_count):
            fits = fit_components(
                self._covariance, self._values, inlier_mask, self._transforms, self._initial_ratios, self._resolution
            )
            model = ResidualModel(self._terms, fits[0], self._predictors, self._values, self._resolution)
            fitted_mask, inlier_mask = inlier_mask, model.find_inliers(inlier_mask)
            changed_mask = inlier_mask != fitted_mask
            if len(inlier_mask) > PARAMETERS.max_trial_row_count and changed_mask.any():
                changed_mask &= model.compute_pooled_z(inlier_mask) ** 2 > PARAMETERS.min_refit_influence * len(
                    inlier_mask
                )
            if not changed_mask.any():
                break
        return fits, fitted_mask

    def drop_weak_columns(
        self, components: Components, inlier_mask: np.ndarray, thresholds: Mapping[str, SelectionThreshold]
    ) -> Components:
        """Return `components` without the columns that miss their `thresholds`, trying the last column first."""
        for name in reversed(list(self._predictors.columns)):
            term_mask = np.array([name in term.columns for term in self._terms]) & (components.ratios > 0)
            if name not in thresholds or not term_mask.any():
                continue
            ratios = np.where(term_mask, 0, components.ratios)
            reduced = self._run_steps(components.transform, inlier_mask, ratios, PARAMETERS.reduced_step_count)
            if components.log_likelihood - reduced.log_likelihood < thresholds[name].compute_min_gain(len(inlier_mask)):
                components = reduced
        return components

    def find_rival(self, model: ResidualModel, inlier_mask: np.ndarray) -> tuple[int, Components, np.ndarray] | None:
        """Return an inlier that is about as likely to be the fault as the furthest held-out row, or None.

        With it come the components and the inlier mask of the fit that holds it out instead.
        """
        if len(inlier_mask) > PARAMETERS.max_trial_row_count:
            return None
        z = np.abs(model.compute_pooled_z(inlier_mask)) * ~inlier_mask
        if z.max() < PARAMETERS.min_contested_z:
            return None
        swapped_mask = inlier_mask | (z == z.max())
        rival = int((np.abs(model.compute_pooled_z(swapped_mask)) * inlier_mask).argmax())
        swapped_mask[rival] = False
        ratios = self._initial_ratios * [set(term.columns) <= set(model.columns) for term in self._terms]
        original, swapped = (
            fit_components(self._covariance, self._values, mask, self._transforms, ratios, self._resolution)[0]
            for mask in (inlier_mask, swapped_mask)
        )
        is_plausible = original.log_likelihood - swapped.log_likelihood <= PARAMETERS.max_rival_deficit
        return (rival, swapped, swapped_mask) if is_plausible and swapped.ratios.any() else None

    def _find_first_candidate(self, inlier_mask: np.ndarray) -> int:
        """Return the row without which the others are likeliest.

        A fault can bend the scale or the terms so far that another row has the largest residual. So the furthest rows
        on each scale are left out in turn.
        """
        indices, trials = np.arange(len(inlier_mask)), []
        is_small = len(indices) <= PARAMETERS.max_trial_row_count

        def run_trial(transform: Transform, mask: np.ndarray) -> Components:
            return self._run_steps(transform, mask, self._initial_ratios, PARAMETERS.trial_step_count)

        for transform in self._transforms if is_small else self._transforms[:1]:
            transformed = transform.apply(self._values) - np.median(transform.apply(self._values))
            ratios = run_trial(transform, inlier_mask).ratios
            prediction = Solution(self._covariance, ratios, transformed, inlier_mask).predict()
            squares = inlier_mask * (transformed - prediction.means) ** 2 / prediction.variances
            furthest = np.argsort(-squares, kind="stable")[: PARAMETERS.trial_row_count]
            trials += [
                (row, transform) for row in furthest if squares[row] >= PARAMETERS.min_rival_ratio * squares.max()
            ]
        if is_small and len({row for row, _ in trials}) > 1:
            trials.sort(key=lambda trial: -run_trial(trial[1], inlier_mask & (indices != trial[0])).log_likelihood)
        return int(trials[0][0])

    def _run_steps(self, transform: Transform, mask: np.ndarray, ratios: np.ndarray, step_count: int) -> Components:
        return run_steps(self._covariance, self._values, mask, transform, ratios, self._resolution, step_count)

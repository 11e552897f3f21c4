"""The mixed model of one response: fitted once, and then only read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from oddsift.calibration import constants
from oddsift.regression.dose_terms import build_dose_terms, find_rows_on_curve
from oddsift.regression.predictors import Predictors
from oddsift.regression.residuals import ResidualModel, Residuals
from oddsift.regression.result import RegressionResult, ResponseSummary, TermEffect
from oddsift.regression.sampling import select_subsample
from oddsift.regression.search import ComponentSearch, SelectionThreshold
from oddsift.regression.terms import Term, build_terms
from oddsift.regression.transforms import Resolution, Scale, Transform, build_transforms
from oddsift.regression.variance import average_deviates

MIN_ROW_COUNT = 4
MIN_SCALE_WEIGHT = 0.01  # relative to the likeliest scale; with less, a scale hardly moves a p value


@dataclass(frozen=True, eq=False)
class Rival:
    """A row that may be the fault in place of a held-out one, and the model that holds it out instead."""

    row: int
    model: ResidualModel
    inlier_mask: np.ndarray

    def merge_into(self, residuals: Residuals, transform: Transform) -> Residuals:
        """Return `residuals`, which are on the scale of `transform`, with the rival's from its own model."""
        own, row = self.model.compute_final_residuals(self.inlier_mask), self.row
        if abs(own.deviates[row]) <= abs(residuals.deviates[row]):
            return residuals
        deviates, means = residuals.deviates.copy(), residuals.prediction.means.copy()
        deviates[row] = own.deviates[row]
        means[row] = transform.apply(self.model.transform.invert(own.prediction.means[[row]]))[0]
        prediction = replace(residuals.prediction, means=means)
        z = float((transform.apply(self.model.values)[row] - residuals.prediction.means[row]) / residuals.scales[row])
        return replace(
            residuals, deviates=deviates, prediction=prediction, inlier_residuals={row: z} | residuals.inlier_residuals
        )


class MixedModel:
    """`result` has the rows that it was fitted to, and `predict` gives the same for any others."""

    def __init__(
        self,
        model: ResidualModel,
        alternatives: Sequence[tuple[ResidualModel, float]],
        inlier_mask: np.ndarray,
        observed_mask: np.ndarray,
        column_index: int,
        dose_terms: Sequence[Term],
        rival: Rival | None = None,
    ) -> None:
        self._model, self._inlier_mask = model, inlier_mask
        self._residuals = residuals = model.compute_final_residuals(inlier_mask)
        self._alternatives = [(other, other.compute_final_residuals(inlier_mask)) for other, _ in alternatives]
        self._weights = np.array([1, *(weight for _, weight in alternatives)])
        residuals = self._average(residuals, [other for _, other in self._alternatives])
        if rival:
            residuals = rival.merge_into(residuals, model.transform)
        effects = model.compute_effects(inlier_mask)
        self._term_indices: dict[tuple[str, ...], list[int]] = {}
        for index, term in enumerate(model.terms):
            columns = tuple(name for name in model.columns if name in term.columns)
            self._term_indices.setdefault(columns, []).append(index)
        rounding_scales = constants.MIN_SCALE_PER_RESOLUTION * model.resolution.compute_steps(
            model.transform, model.values
        )
        self.summary = ResponseSummary(
            column_index,
            model.transform,
            float(residuals.prediction.df.sum() / inlier_mask.sum()),
            float(np.median(rounding_scales / residuals.noise_scales)),
            residuals.variance_model.grows_with_mean,
            float((model.transformed - effects.sum(axis=1))[inlier_mask].mean()),
            self._summarise_terms(effects),
        )
        self._on_curve = find_rows_on_curve(
            dose_terms, model.predictors, residuals.prediction.means, residuals.noise_scales, model.transform
        )
        self.result = self._build_result(model.transformed, residuals, effects, self._on_curve, observed_mask)

    @classmethod
    def fit(
        cls,
        values: np.ndarray,
        predictors: Predictors,
        thresholds: Mapping[str, SelectionThreshold],
        dose_column: str | None = None,
        column_index: int = 0,
        fixed_scale: Scale | None = None,
    ) -> MixedModel | None:
        """Return the model of `values`, which are NaN where missing, or None if no predictor explains them.

        List the strongest of `predictors` first. One that has no entry in `thresholds` is kept however weak it is.
        With `fixed_scale`, only that scale is used, and a model is returned even if it has no term.
        """
        observed_mask = ~np.isnan(values)
        values, predictors = values[observed_mask], predictors[np.flatnonzero(observed_mask)]
        if len(values) < MIN_ROW_COUNT or np.ptp(values) == 0:
            return None
        resolution = Resolution.fit(values)
        terms, transforms = build_terms(predictors), build_transforms(values, resolution)
        if fixed_scale is Scale.LOGARITHMIC:
            transforms = [Transform(fixed_scale, float(np.abs(values[values != 0]).min()) / 100)]
        elif fixed_scale:
            transforms = transforms[:1]
        inlier_mask, dose_terms = np.ones(len(values), bool), list[Term]()
        if dose_column and dose_column in predictors.columns:
            dose_terms, off_curve_mask = build_dose_terms(terms, predictors, values, dose_column, transforms)
            terms, inlier_mask = terms + dose_terms, ~off_curve_mask
        if not terms:
            return None
        rows = select_subsample(terms, predictors)
        search = ComponentSearch(terms, predictors[rows], values[rows], transforms, resolution)
        fits, inlier_mask[rows] = search.run(inlier_mask[rows])
        components = search.drop_weak_columns(fits[0], inlier_mask[rows], thresholds)
        if not (components.ratios.any() or fixed_scale):
            return None
        model = ResidualModel(terms, components, predictors, values, resolution)
        weights = np.exp([fit.log_likelihood - fits[0].log_likelihood for fit in fits[1:]])
        used_mask = np.array([set(term.columns) <= set(model.columns) for term in terms])
        alternatives = [
            (ResidualModel(terms, replace(fit, ratios=fit.ratios * used_mask), predictors, values, resolution), weight)
            for fit, weight in zip(fits[1:], weights, strict=True)
            if weight >= MIN_SCALE_WEIGHT and len(rows) == len(values)
        ]
        inlier_mask, rival = model.find_inliers(inlier_mask), None
        if found := search.find_rival(model, inlier_mask):
            row, fit, swapped_mask = found
            rival = Rival(row, ResidualModel(terms, fit, predictors, values, resolution), swapped_mask)
        return cls(model, alternatives, inlier_mask, observed_mask, column_index, dose_terms, rival)

    def predict(self, values: np.ndarray, predictors: Predictors) -> RegressionResult:
        """Return the result for rows that had no part in the fit. Each is the same in any batch of rows."""
        model, transformed = self._model, self._model.transform.apply(values)
        residuals, effects, neighbours = model.predict_new(transformed, predictors, self._inlier_mask, self._residuals)
        others = [
            other.predict_new(other.transform.apply(values), predictors, self._inlier_mask, training)[0]
            for other, training in self._alternatives
        ]
        residuals = self._average(residuals, others)
        on_curve = np.append(self._on_curve, False)[neighbours]
        return self._build_result(transformed, residuals, effects, on_curve, np.ones(len(values), bool))

    def _average(self, likeliest: Residuals, others: Sequence[Residuals]) -> Residuals:
        """Return `likeliest` with its deviates averaged over the plausible scales."""
        deviates = np.array([residuals.deviates for residuals in (likeliest, *others)])
        return replace(likeliest, deviates=average_deviates(deviates, self._weights))

    def _summarise_terms(self, effects: np.ndarray) -> tuple[TermEffect, ...]:
        """A term's fraction of the variance is its covariance with the response, so that the fractions add up."""
        model, term_df = self._model, self._model.components.term_df
        centred = np.where(self._inlier_mask, model.transformed - model.transformed[self._inlier_mask].mean(), 0)
        return tuple(
            TermEffect(
                columns,
                model.terms[max(indices, key=term_df.__getitem__)].kind,
                float(term_df[indices].sum()),
                float(np.clip(centred @ effects[:, indices].sum(axis=1) / max(centred @ centred, 1e-300), 0, 1)),
                np.zeros(0),
            )
            for columns, indices in self._term_indices.items()
        )

    def _build_result(
        self,
        transformed: np.ndarray,
        residuals: Residuals,
        effects: np.ndarray,
        on_curve: np.ndarray,
        observed_mask: np.ndarray,
    ) -> RegressionResult:
        def expand(values: np.ndarray, fill: float = np.nan) -> np.ndarray:
            expanded = np.full(len(observed_mask), fill, values.dtype)
            expanded[observed_mask] = values
            return expanded

        terms = tuple(
            replace(term, effects=expand(effects[:, self._term_indices[term.columns]].sum(axis=1), 0))
            for term in self.summary.terms
        )
        centres = residuals.prediction.means
        studentized = (transformed - centres) / residuals.scales
        null_residuals = studentized.copy()
        null_residuals[list(residuals.inlier_residuals)] = list(residuals.inlier_residuals.values())
        cells = (centres, residuals.scales, residuals.noise_scales, studentized, residuals.deviates)
        arrays = (*map(expand, cells), expand(on_curve, False), expand(null_residuals))
        return RegressionResult((replace(self.summary, terms=terms),), *(array[:, None] for array in arrays))

"""Leave-one-out residuals of one response under fixed variance components, with outliers held out of the fit."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace

import numpy as np
from scipy import special

from oddsift.calibration.rates import convert_t_to_z
from oddsift.parallel import create_chunk_slices
from oddsift.regression.components import Components
from oddsift.regression.covariance import Covariance, Prediction, Solution
from oddsift.regression.predictors import Predictors
from oddsift.regression.sampling import find_primary_grouping, split_into_chunks
from oddsift.regression.series import SeriesOrder
from oddsift.regression.terms import Term, TermKind, encode_grouping, encode_terms
from oddsift.regression.transforms import Resolution, are_amounts
from oddsift.regression.variance import NoiseRows, VarianceModel


@dataclass(frozen=True)
class OutlierParameters:
    hold_out_rate: float = 0.1  # a row stays out of the fit if any row would be as far out less often than this
    max_held_out_fraction: float = 0.25  # a larger group is a second class, such as the other sex
    pooled_z_factor: float = 1.6  # times the threshold; most rows of a merely noisy group stay below it
    max_round_count: int = 8
    rows_per_candidate: int = 50  # in a small table one fault moves many residuals, so a round holds out one row
    # Of two replicates that disagree, the likelier fault is named alone if its squared residual is larger by this.
    decisive_margin: float = 6.0
    # Unequal variances among many small groups are the same as heavy tails, which so many residuals show by themselves.
    max_small_group_count: int = 50
    min_large_group_size: int = 8
    df_per_component: float = 0.5  # estimating a variance component uses up some of the residual degrees of freedom
    min_scale_in_steps: float = 0.5  # values that straddle a rounding boundary have this standard deviation
    new_rows_per_solution: int = 500


PARAMETERS = OutlierParameters()
ONE_SD_QUANTILE = 0.68  # of absolute normal deviates
SENSITIVITY_STEP = 0.05  # of the logarithm of the variance ratios, for a numerical derivative


@dataclass(frozen=True, eq=False)
class Residuals:
    """Arrays have shape (n_rows,), on the transformed scale."""

    prediction: Prediction
    deviates: np.ndarray  # about standard normal
    noise_scales: np.ndarray
    variance_model: VarianceModel
    # By row, the studentized residual as an inlier of those that are now judged as if they were held out instead.
    inlier_residuals: dict[int, float] = field(default_factory=dict)

    @property
    def scales(self) -> np.ndarray:
        return self.noise_scales * np.sqrt(self.prediction.variances)


class ResidualModel:
    """The terms that have a variance, over the training rows. `values` has no NaN."""

    def __init__(
        self,
        terms: Sequence[Term],
        components: Components,
        predictors: Predictors,
        values: np.ndarray,
        resolution: Resolution,
    ) -> None:
        active = np.flatnonzero(components.ratios)
        self.terms = [terms[index] for index in active.tolist()]
        self.components = replace(components, ratios=components.ratios[active], term_df=components.term_df[active])
        self.predictors, self.values, self.resolution = predictors, values, resolution
        self.transform, self._is_amount = components.transform, are_amounts(values)
        self.transformed = self.transform.apply(values)
        self.offset = float(np.median(self.transformed))
        self.primary_grouping = find_primary_grouping(self.terms, predictors)
        self.groups = encode_grouping(self.primary_grouping, predictors)
        self.chunks = split_into_chunks(self.terms, predictors, self.groups)
        self._covariances = [Covariance(encode_terms(self.terms, predictors[rows]), len(rows)) for rows in self.chunks]
        self._solved_mask: np.ndarray | None = None
        self._prediction = Prediction(*np.empty((3, len(values))))
        self.columns = [name for name in predictors.columns if any(name in term.columns for term in self.terms)]
        self.cells = predictors.select(self.columns).compute_cell_codes()
        self._variance_groupings = self._select_variance_groupings()
        self._variance_codes = self.encode_variance_groups(predictors)
        self._series = self._order_series()

    def predict(self, inlier_mask: np.ndarray) -> Prediction:
        """Only the chunks in which `inlier_mask` has changed since the last call are solved again."""
        prediction = deepcopy(self._prediction)
        for rows, covariance in zip(self.chunks, self._covariances, strict=True):
            if self._solved_mask is None or (self._solved_mask[rows] != inlier_mask[rows]).any():
                part = self._solve(covariance, rows, inlier_mask).predict()
                prediction.means[rows], prediction.variances[rows] = part.means + self.offset, part.variances
                prediction.df[rows] = part.df
        self._solved_mask, self._prediction = inlier_mask.copy(), prediction
        return prediction

    def compute_effects(self, inlier_mask: np.ndarray) -> np.ndarray:
        """Return each term's part of the fitted values, with shape (n_rows, n_terms)."""
        effects = np.empty((len(self.values), len(self.terms)))
        for rows, covariance in zip(self.chunks, self._covariances, strict=True):
            effects[rows] = self._solve(covariance, rows, inlier_mask).compute_effects()
        return effects

    def predict_new(
        self, transformed: np.ndarray, predictors: Predictors, inlier_mask: np.ndarray, training: Residuals
    ) -> tuple[Residuals, np.ndarray, np.ndarray]:
        """Return the residuals and term effects of other rows, and for each a training row of its cell, or else -1."""
        train_count = len(self.values)
        both = self.predictors.select(self.columns).append(predictors)
        cells = both.compute_cell_codes()
        _, distinct_rows, inverse = np.unique(cells[train_count:], return_index=True, return_inverse=True)
        groups = encode_grouping(self.primary_grouping, both)
        chunk_by_group = np.zeros(groups.max() + 1, int)
        for chunk_index, rows in enumerate(self.chunks):
            chunk_by_group[groups[rows]] = chunk_index
        means, variances, perturbed = np.empty((3, len(distinct_rows)))
        effects = np.empty((len(distinct_rows), len(self.terms)))
        values = np.pad(self.transformed - self.offset, (0, predictors.row_count))
        train_mask, ratios = np.pad(inlier_mask, (0, predictors.row_count)), self.components.ratios
        for chunk_index, train_rows in enumerate(self.chunks):
            members = np.flatnonzero(chunk_by_group[groups[train_count + distinct_rows]] == chunk_index)
            for batch in create_chunk_slices(len(members), PARAMETERS.new_rows_per_solution):
                own, new = members[batch], slice(len(train_rows), None)
                rows = np.append(train_rows, train_count + distinct_rows[own])
                covariance = Covariance(encode_terms(self.terms, both[rows]), len(rows))
                solution = Solution(covariance, ratios, values[rows], train_mask[rows])
                prediction, effects[own] = solution.predict(), solution.compute_effects()[new]
                means[own], variances[own] = prediction.means[new] + self.offset, prediction.variances[new]
                solution = Solution(covariance, ratios * np.exp(SENSITIVITY_STEP), values[rows], train_mask[rows])
                perturbed[own] = solution.predict().variances[new]
        prediction = Prediction(means[inverse], variances[inverse], np.zeros(len(inverse)))
        group_codes = [
            np.where(codes[train_count:] > codes[:train_count].max(), -1, codes[train_count:])
            for codes in self.encode_variance_groups(both)
        ]
        noise_rows = self.build_noise_rows(transformed, prediction, group_codes)
        deviates, noise_scales = training.variance_model.standardise(noise_rows)
        deviates = self.allow_for_uncertain_components(deviates, prediction.variances, perturbed[inverse])
        row_by_cell = np.full(cells.max() + 1, -1)
        row_by_cell[cells[:train_count]] = np.arange(train_count)
        residuals = Residuals(prediction, deviates, noise_scales, training.variance_model)
        return residuals, effects[inverse], row_by_cell[cells[train_count:]]

    def compute_residuals(self, inlier_mask: np.ndarray) -> Residuals:
        prediction = self.predict(inlier_mask)
        rows = self.build_noise_rows(self.transformed, prediction, self._variance_codes)
        variance_model = VarianceModel(
            rows, self.transform.scale, self._is_amount, PARAMETERS.df_per_component * len(self.terms)
        )
        return Residuals(prediction, *variance_model.standardise(rows), variance_model)

    def build_noise_rows(
        self, transformed: np.ndarray, prediction: Prediction, group_codes: Sequence[np.ndarray]
    ) -> NoiseRows:
        # A prediction may be low by chance, and would then promise too small a variance.
        uncertainty = np.sqrt(self.components.noise_variance * (prediction.variances - 1).clip(max=1))
        means = self.transform.invert(prediction.means + uncertainty)
        residuals = (transformed - prediction.means) / np.sqrt(prediction.variances)
        min_scales = (PARAMETERS.min_scale_in_steps * self.resolution.compute_steps(self.transform, means)).clip(1e-13)
        return NoiseRows(residuals, prediction.df, means, self.transform.compute_slopes(means), min_scales, group_codes)

    def encode_variance_groups(self, predictors: Predictors) -> list[np.ndarray]:
        return [encode_grouping(grouping, predictors) for grouping in self._variance_groupings]

    def compute_pooled_z(self, inlier_mask: np.ndarray) -> np.ndarray:
        """Return each absolute residual in robust standard deviations of all, whatever its group or its mean."""
        prediction = self.predict(inlier_mask)
        abs_residuals = np.abs(self.transformed - prediction.means) / np.sqrt(prediction.variances)
        min_scale = PARAMETERS.min_scale_in_steps * self.resolution.compute_steps(self.transform, self.values)
        return abs_residuals / np.maximum(np.quantile(abs_residuals[inlier_mask], ONE_SD_QUANTILE), min_scale).clip(
            1e-13
        )

    def find_inliers(self, inlier_mask: np.ndarray) -> np.ndarray:
        """Return the mask of the rows to fit, starting from `inlier_mask`. The furthest row is always held out.

        Candidates are held out against a robust scale, so that they cannot mask each other. Those that are then not
        significant come back.
        """
        inlier_mask, row_count = inlier_mask.copy(), len(inlier_mask)
        z_threshold = -special.ndtri(PARAMETERS.hold_out_rate / (2 * row_count))
        for round_index in range(PARAMETERS.max_round_count):
            z = np.abs(self.compute_residuals(inlier_mask).deviates)
            threshold = z_threshold * min(np.quantile(z[inlier_mask], ONE_SD_QUANTILE), 1)
            # A fault makes its own group look noisy, so a row also counts if it is far out against the pooled scale.
            pooled_z = self.compute_pooled_z(inlier_mask)
            z = np.where(pooled_z > PARAMETERS.pooled_z_factor * z_threshold, np.maximum(z, pooled_z), z)
            threshold = min(threshold, z[~inlier_mask].max(initial=0))
            max_count = 1 + (row_count // PARAMETERS.rows_per_candidate << round_index)
            candidates = self._select_candidates(z, inlier_mask, threshold)[: max_count if threshold else 1]
            if not len(candidates):
                break
            inlier_mask[candidates] = False
        for _ in range(PARAMETERS.max_round_count):
            z = np.abs(self.compute_residuals(inlier_mask).deviates)
            is_returning = ~inlier_mask & (z < min(z_threshold, z[~inlier_mask].max(initial=0)))
            if not is_returning.any():
                break
            inlier_mask |= is_returning
        return inlier_mask

    def compute_final_residuals(self, inlier_mask: np.ndarray) -> Residuals:
        """Return residuals that also allow for ambiguous pairs, local misfit and uncertain variance components."""
        residuals = self._allow_for_local_misfit(self.compute_residuals(inlier_mask), inlier_mask)
        perturbed = np.empty(len(inlier_mask))
        for rows, covariance in zip(self.chunks, self._covariances, strict=True):
            perturbed[rows] = self._solve(covariance, rows, inlier_mask, np.exp(SENSITIVITY_STEP)).predict().variances
        deviates = self.allow_for_uncertain_components(residuals.deviates, residuals.prediction.variances, perturbed)
        return self._name_both_of_pairs(
            replace(residuals, deviates=deviates, prediction=deepcopy(residuals.prediction), inlier_residuals={}),
            inlier_mask,
        )

    def allow_for_uncertain_components(
        self, deviates: np.ndarray, variances: np.ndarray, perturbed_variances: np.ndarray
    ) -> np.ndarray:
        """Where a prediction's variance is mostly that of the terms, as for an item without replicates, it rests on
        their few degrees of freedom (Satterthwaite). `perturbed_variances` are with the ratios a step higher."""
        term_fractions = (np.log(perturbed_variances / variances) / SENSITIVITY_STEP).clip(1e-3, 1)
        return convert_t_to_z(deviates, max(self.components.term_df.sum(), 2) / term_fractions**2)

    def _solve(self, covariance: Covariance, rows: np.ndarray, inlier_mask: np.ndarray, factor: float = 1) -> Solution:
        ratios = factor * self.components.ratios
        return Solution(covariance, ratios, self.transformed[rows] - self.offset, inlier_mask[rows])

    def _select_candidates(self, z: np.ndarray, inlier_mask: np.ndarray, threshold: float) -> np.ndarray:
        """Return the inliers beyond `threshold` that may be held out, furthest first, and one for each group."""
        sizes, held_out_counts = np.bincount(self.cells), np.bincount(self.cells, ~inlier_mask)
        is_allowed = inlier_mask & (z > threshold) & ((2 * held_out_counts + 2 <= sizes) | (sizes == 1))[self.cells]
        if self._series is not None:
            is_allowed[self._series.find_run_extensions(inlier_mask)] = False
        rows = np.flatnonzero(is_allowed)
        rows = rows[np.argsort(-z[rows], kind="stable")]
        if np.median(np.bincount(self.groups)) <= PARAMETERS.rows_per_candidate:
            rows = rows[np.sort(np.unique(self.groups[rows], return_index=True)[1])]
        return rows[: max(int(PARAMETERS.max_held_out_fraction * len(z)), 1) - np.count_nonzero(~inlier_mask)]

    def _select_variance_groupings(self) -> list[tuple[str, ...]]:
        """Return the factors, and the crossing of them all, whose levels are large enough to differ in variance."""
        factors = [name for name in self.columns if self.predictors.columns[name].codes is not None]
        codes = {
            grouping: encode_grouping(grouping, self.predictors)
            for grouping in [*((name,) for name in factors), tuple(factors)]
        }
        usable = []
        for grouping, own in codes.items():
            sizes = np.bincount(own)
            min_size = 2 if len(sizes) <= PARAMETERS.max_small_group_count else PARAMETERS.min_large_group_size
            if len(sizes) > 1 and np.median(sizes[own]) >= min_size:
                usable.append(grouping)
        return list({codes[grouping].tobytes(): grouping for grouping in usable}.values())

    def _order_series(self) -> SeriesOrder | None:
        """Return the order of the rows along the main curves, if those have no replicates."""
        pairs = zip(self.terms, self.components.term_df, strict=True)
        curves = {term: df for term, df in pairs if term.kind is TermKind.SMOOTH}
        if not curves or np.median(np.bincount(self.cells)) > 1:
            return None
        (axis,) = max(curves, key=curves.__getitem__).numeric_columns
        factors = [name for name in self.columns if name != axis and self.predictors.columns[name].codes is not None]
        series = encode_grouping(tuple(factors), self.predictors)
        return SeriesOrder.from_codes(series, self.predictors.get_positions(axis), axis)

    def _allow_for_local_misfit(self, residuals: Residuals, inlier_mask: np.ndarray) -> Residuals:
        if self._series is None:
            return residuals
        abs_z = np.abs(self.transformed - residuals.prediction.means) / residuals.scales
        effects = self.compute_effects(inlier_mask)
        is_along_axis = np.array([self._series.axis_column in term.columns for term in self.terms])
        is_own_curve = np.array([bool(term.factor_columns and term.numeric_columns) for term in self.terms])
        values = self.transformed - effects[:, ~is_along_axis].sum(axis=1)
        own_curves = effects[:, is_own_curve & is_along_axis].sum(axis=1)
        widened = self._series.widen_scales(
            values, effects[:, is_along_axis].sum(axis=1), own_curves, abs_z, residuals.scales, inlier_mask
        )
        factors = widened / residuals.scales
        deviates = residuals.deviates.clip(-abs_z / factors, abs_z / factors)
        return replace(residuals, deviates=deviates, noise_scales=residuals.noise_scales * factors)

    def _name_both_of_pairs(self, residuals: Residuals, inlier_mask: np.ndarray) -> Residuals:
        """Give the partner of a held-out row its residual too, where nothing says which of the two is wrong."""
        for codes in (self.cells, self.groups):
            is_paired = (np.bincount(codes) == 2) & (np.bincount(codes, inlier_mask) == 1)
            rows = np.flatnonzero(is_paired[codes])
            if not len(rows):
                continue
            held_out, partners = rows[np.lexsort((inlier_mask[rows], codes[rows]))].reshape(-1, 2).T
            swapped_mask = inlier_mask.copy()
            swapped_mask[held_out], swapped_mask[partners] = True, False
            swapped = self.predict(swapped_mask)
            swapped_z = (self.transformed - swapped.means) / np.sqrt(swapped.variances) / residuals.noise_scales
            z = (self.transformed - residuals.prediction.means) / residuals.scales
            # Whichever is held out, the other is then judged without its partner.
            is_ambiguous = swapped_z[held_out] ** 2 - z[partners] ** 2 < PARAMETERS.decisive_margin
            is_ambiguous &= np.abs(swapped_z[partners]) > np.abs(z[partners])
            held_out, partners = held_out[is_ambiguous], partners[is_ambiguous]
            residuals.deviates[partners] = np.copysign(residuals.deviates[held_out], swapped_z[partners])
            residuals.prediction.means[partners] = swapped.means[partners]
            residuals.prediction.variances[partners] = swapped.variances[partners]
            for row in partners.tolist():
                residuals.inlier_residuals.setdefault(row, float(z[row]))
        return residuals

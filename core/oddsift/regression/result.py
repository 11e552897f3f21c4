"""What the model expects of each cell. Flags, reasons, checks and plots all read this, and none fits again."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from oddsift.regression.terms import TermKind
from oddsift.regression.transforms import Transform

CELL_FIELDS = (
    "centres",
    "scale",
    "noise_scale",
    "studentized_residuals",
    "deviates",
    "on_dose_curve",
    "null_residuals",
)


@dataclass(frozen=True, eq=False)
class TermEffect:
    """The terms of one response that read the same columns, added up."""

    columns: tuple[str, ...]
    kind: TermKind  # of the one with the most degrees of freedom
    df: float
    variance_fraction: float  # of the response, on its transformed scale
    effects: np.ndarray  # (n_items,) its part of the fitted values, on that scale


@dataclass(frozen=True, eq=False)
class ResponseSummary:
    """What holds for a response as a whole."""

    column_index: int  # among the table's quantities
    transform: Transform
    df_fraction: float  # residual degrees of freedom for each training row
    min_residual_scale: float  # the scale that rounding alone gives `studentized_residuals`
    variance_grows: bool  # with the mean
    intercept: float  # on the transformed scale
    terms: tuple[TermEffect, ...] = ()

    @property
    def columns(self) -> tuple[str, ...]:
        """The predictors that the model uses."""
        return tuple(dict.fromkeys(name for term in self.terms for name in term.columns))


@dataclass(frozen=True, eq=False)
class RegressionResult:
    """Arrays have shape (n_items, n_responses), NaN where unknown. No cell's own value has a part in its prediction.

    Only the responses that some predictor explains are listed. Any other is tested against its own column.
    """

    responses: tuple[ResponseSummary, ...]
    centres: np.ndarray  # the predictions, on the transformed scale
    scale: np.ndarray  # the standard deviation of a value about its prediction, on that scale
    noise_scale: np.ndarray  # likewise, without the uncertainty of the prediction
    studentized_residuals: np.ndarray  # (transformed value - centres) / scale
    deviates: np.ndarray  # standard normal deviates that allow for the uncertainty of `scale`
    on_dose_curve: np.ndarray  # true where a parametric dose curve describes the item's series
    # Where either of two rows may be the fault, both have a large studentized residual, which would pass for a heavy
    # tail. Here the less likely one has its residual as an inlier.
    null_residuals: np.ndarray
    # The same given the other responses or the run order too, for the responses that those explain.
    conditional: RegressionResult | None = field(default=None, kw_only=True)

    @classmethod
    def stack_responses(cls, results: Sequence[RegressionResult], item_count: int) -> RegressionResult:
        """Return the responses of `results` side by side, in the order of their columns."""
        responses = [response for result in results for response in result.responses]
        order = np.argsort([response.column_index for response in responses])
        empty = np.zeros((item_count, 0), bool)
        arrays = (np.hstack([empty, *(getattr(result, name) for result in results)])[:, order] for name in CELL_FIELDS)
        return cls(tuple(responses[index] for index in order), *arrays)

    def __len__(self) -> int:
        return len(self.centres)

    def __getitem__(self, rows: np.ndarray) -> RegressionResult:
        responses = tuple(
            replace(response, terms=tuple(replace(term, effects=term.effects[rows]) for term in response.terms))
            for response in self.responses
        )
        conditional = None if self.conditional is None else self.conditional[rows]
        return RegressionResult(
            responses, *(getattr(self, name)[rows] for name in CELL_FIELDS), conditional=conditional
        )

    def append(self, other: RegressionResult) -> RegressionResult:
        """Return these items followed by those of `other`, which comes from the same model."""

        def join_terms(first: ResponseSummary, second: ResponseSummary) -> ResponseSummary:
            pairs = zip(first.terms, second.terms, strict=True)
            return replace(first, terms=tuple(replace(a, effects=np.append(a.effects, b.effects)) for a, b in pairs))

        responses = tuple(map(join_terms, self.responses, other.responses, strict=True))
        arrays = (np.vstack([getattr(self, name), getattr(other, name)]) for name in CELL_FIELDS)
        if self.conditional is None or other.conditional is None:
            return RegressionResult(responses, *arrays)
        return RegressionResult(responses, *arrays, conditional=self.conditional.append(other.conditional))

    @property
    def column_indices(self) -> np.ndarray:
        return np.array([response.column_index for response in self.responses], int)

    @property
    def df_fraction(self) -> float:
        return float(np.median([response.df_fraction for response in self.responses] or [1]))

    @property
    def predicted(self) -> np.ndarray:
        """The expected values, as measured."""
        return self.compute_values_at(0.0)

    def compute_values_at(self, deviates: np.ndarray | float) -> np.ndarray:
        """Return the values, as measured, that lie `deviates` standard deviations from the predictions."""
        values = self.centres + deviates * self.scale
        for index, response in enumerate(self.responses):
            values[:, index] = response.transform.invert(values[:, index])
        return values

    def compute_fitted_values(self) -> np.ndarray:
        """Return the intercept plus all effects, as measured. Unlike `predicted`, they lie on a smooth curve."""
        fitted = np.empty(self.centres.shape)
        for index, response in enumerate(self.responses):
            fitted[:, index] = response.transform.invert(
                response.intercept + np.sum([term.effects for term in response.terms], axis=0)
            )
        return fitted

    def sum_effects(self, columns: Collection[str]) -> np.ndarray:
        """Return the summed effects of the terms that read any of `columns`, on the transformed scale."""
        sums = np.zeros(self.centres.shape)
        for index, response in enumerate(self.responses):
            for term in response.terms:
                if any(name in columns for name in term.columns):
                    sums[:, index] += term.effects
        return sums

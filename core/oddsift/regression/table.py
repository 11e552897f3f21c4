"""Regresses the responses of a table on its design."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from oddsift.progress import Progress
from oddsift.regression.predictors import Predictors
from oddsift.regression.response import MixedModel
from oddsift.regression.screening import rank_predictors
from oddsift.regression.search import SelectionThreshold

STAGE = "Fitting the model"


@dataclass(frozen=True)
class TableParameters:
    max_predictor_count: int = 12  # for one response; a screening design has up to 11 factors
    screening_row_count: int = 4000
    # A small table gets a fit whatever the screening says, since there each factor's effect hides the others'.
    always_fitted_cell_count: int = 200
    screening_alpha: float = 0.05
    min_explained_fraction: float = 0.1  # of some response; among many, any label explains a little of one
    # So many responses get the full model, fewer where that would exceed so many cells. The others get group means.
    max_response_count: int = 8
    max_cell_count: int = 200_000


PARAMETERS = TableParameters()


@dataclass(frozen=True, eq=False)
class DesignSpec:
    """The predictors that a table's responses may be regressed on."""

    predictors: Predictors
    thresholds: Mapping[str, SelectionThreshold] = field(default_factory=dict)  # a column without one always stays
    dose_column: str | None = None


def compute_max_model_count(row_count: int) -> int:
    return int(np.clip(PARAMETERS.max_cell_count // row_count, 1, PARAMETERS.max_response_count))


def screen_responses(values: np.ndarray, columns: Sequence[int], spec: DesignSpec) -> dict[int, list[str]]:
    """Return the predictors worth fitting for each of `columns` of `values` that has any, the strongest first.

    The response that each predictor explains best comes first, so that the first few responses show the whole design.
    """
    if not (spec.predictors.columns and columns):
        return {}
    rows = spec.predictors.select_clustered_rows(PARAMETERS.screening_row_count)
    tests = rank_predictors(spec.predictors[rows], values[np.ix_(rows, columns)], PARAMETERS.max_predictor_count)
    p_values = np.array([test.p_values for test in tests.values()])  # (n_predictors, n_columns)
    kept_mask = np.ones(p_values.shape, bool)
    if len(columns) > 1 and len(values) * len(columns) > PARAMETERS.always_fitted_cell_count:
        fractions = np.array([test.explained_fractions for test in tests.values()])
        is_strong = (p_values * len(columns) <= PARAMETERS.screening_alpha) & (
            fractions >= PARAMETERS.min_explained_fraction
        )
        kept_mask = (p_values <= PARAMETERS.screening_alpha) & is_strong.any(axis=1, keepdims=True)
        kept_mask[[name not in spec.thresholds for name in tests]] = True
    is_best = np.isin(np.arange(len(columns)), p_values[kept_mask.any(axis=1)].argmin(axis=1))
    return {
        columns[index]: [name for name, is_kept in zip(tests, kept_mask[:, index], strict=True) if is_kept]
        for index in np.lexsort((p_values.min(axis=0), ~is_best)).tolist()
        if kept_mask[:, index].any()
    }


def fit_design_models(
    values: np.ndarray, screened: Mapping[int, Sequence[str]], spec: DesignSpec, progress: Progress
) -> dict[int, MixedModel]:
    """Return the model of each column of `screened` that the design explains."""
    models = {}
    for step, (column, names) in enumerate(screened.items()):
        progress(STAGE, step / len(screened))
        predictors = spec.predictors.select(names)
        if model := MixedModel.fit(values[:, column], predictors, spec.thresholds, spec.dose_column, column):
            models[column] = model
    return models

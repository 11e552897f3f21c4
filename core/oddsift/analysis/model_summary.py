"""The fitted regression of a result, summed up for the window and the report."""

from dataclasses import dataclass

import numpy as np

from oddsift.analysis.caching import get_or_compute
from oddsift.analysis.explanation import get_regression
from oddsift.data import Table
from oddsift.data.design import RUN_ORDER
from oddsift.regression.result import RegressionResult, ResponseSummary
from oddsift.results.design_texts import format_baseline
from oddsift.results.model_texts import format_term
from oddsift.results.result import Result
from oddsift.wording import format_count, format_list

MAX_NAMED_COUNT = 3  # columns in one clause of a line


@dataclass(frozen=True, eq=False)
class ResponseModel:
    """One response of a regression. A response has two if both the design and other responses explain it."""

    name: str
    regression: RegressionResult
    index: int  # among `regression.responses`
    partners: tuple[str, ...] = ()  # the other responses that predict it, and RUN_ORDER if that does

    @property
    def summary(self) -> ResponseSummary:
        return self.regression.responses[self.index]

    @property
    def title(self) -> str:
        partners = ["the run order" if name == RUN_ORDER else name for name in self.partners]
        return f"{self.name}, given {format_list(partners, MAX_NAMED_COUNT)}" if partners else self.name

    def compute_variance_fractions(self) -> tuple[list[tuple[str, float]], float]:
        """Return each term's label and fraction of the variance, largest first, and the unexplained fraction.

        The unexplained fraction is the model's noise variance, which outliers do not inflate. All add up to 1.
        """
        terms = sorted(self.summary.terms, key=lambda term: -term.variance_fraction)
        noise, effects = self.regression.noise_scale[:, self.index], sum(term.effects for term in terms)
        finite_mask = np.isfinite(noise + effects)
        term_total = sum(term.variance_fraction for term in terms)
        if not (finite_mask.any() and term_total > 0):
            return [(format_term(term), 0.0) for term in terms], 1.0
        noise_variance = np.mean(noise[finite_mask] ** 2)
        unexplained = float(noise_variance / (noise_variance + np.var(np.asarray(effects)[finite_mask])))
        scale = (1 - unexplained) / term_total
        return [(format_term(term), scale * term.variance_fraction) for term in terms], unexplained


def get_response_models(result: Result) -> list[ResponseModel]:
    """Return the models of `result` in the order of their columns. It may fit them again, so call it on a worker."""
    return get_or_compute(result, "response models", lambda: _build_response_models(result))


def describe_design(result: Result) -> str:
    """Return the start of `describe_model`, which needs no fit."""
    has_reference = bool(result.reference_name or result.settings.get("reference_where"))
    return result.design_line or format_baseline(result.dataset, has_reference)


def describe_model(result: Result) -> str:
    """Return what each item was judged against. Unlike `Result.design_line`, it is never empty."""
    models = [model for model in get_response_models(result) if model.partners]
    ordered = [model.name for model in models if RUN_ORDER in model.partners]
    related = [model for model in models if RUN_ORDER not in model.partners]
    clauses = [f"{_format_responses(ordered)} predicted from the run order"] if ordered else []
    if related:
        names, partners = [model.name for model in related], {model.partners for model in related}
        if {name for model in related for name in model.partners} == set(names):
            source = "each other"
        else:
            source = format_list(partners.pop(), MAX_NAMED_COUNT) if len(partners) == 1 else "other measurements"
        clauses.append(f"{_format_responses(names)} predicted from {source}")
    return "; ".join([describe_design(result), *clauses])


def _format_responses(names: list[str]) -> str:
    return format_list(names) if len(names) <= MAX_NAMED_COUNT else format_count(len(names), "measurement")


def _build_response_models(result: Result) -> list[ResponseModel]:
    table = result.pool.content
    if type(table) is not Table or (regression := get_regression(result)) is None:
        return []
    names = [name for name in table.names if name not in table.levels]
    models = [
        ResponseModel(names[response.column_index], regression, index)
        for index, response in enumerate(regression.responses)
    ]
    if conditional := regression.conditional:
        design_columns, candidates = set(result.design.columns), {*names, RUN_ORDER}
        for index, response in enumerate(conditional.responses):
            partners = tuple(name for name in response.columns if name in candidates and name not in design_columns)
            models.append(ResponseModel(names[response.column_index], conditional, index, partners))
    return sorted(models, key=lambda model: model.summary.column_index)

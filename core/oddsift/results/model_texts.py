"""The regression in words, for the methods of a report."""

from collections.abc import Sequence

from oddsift.regression.result import RegressionResult, ResponseSummary, TermEffect
from oddsift.regression.terms import TermKind
from oddsift.regression.transforms import Scale
from oddsift.results.design_texts import format_column_names
from oddsift.wording import format_count, format_list

MAX_DESCRIBED_COUNT = 8  # responses
MIN_DESCRIBED_DF = 0.5  # a term with fewer degrees of freedom changes no prediction visibly
TERM_SUFFIXES = {
    TermKind.LEVELS: "",
    TermKind.LINEAR: " (linear)",
    TermKind.SMOOTH: " (smooth)",
    TermKind.DOSE_CURVE: " (dose curve)",
    TermKind.NORMALISER: " (normaliser)",
}


def format_term(term: TermEffect) -> str:
    """Return a label such as “Diet × Week (smooth)”."""
    return " × ".join(format_column_names((name,)) for name in term.columns) + TERM_SUFFIXES[term.kind]


def describe_regression(regression: RegressionResult, names: Sequence[str]) -> list[str]:
    """Return sentences on the model of each response. `names` are those of the table's columns."""
    sentences = [
        "Each value was predicted from the other rows by a linear mixed model, with variance components estimated by "
        "REML and outliers held out. Each group's variance was shrunk towards a trend in the mean.",
        "The error rate holds for normal noise. In simulations with unequal variances or heavy tails, clean data had a "
        "flag in up to two or three times as many runs.",
    ]
    responses = [*regression.responses, *(regression.conditional.responses if regression.conditional else ())]
    sentences += [_describe_response(response, names) for response in responses[:MAX_DESCRIBED_COUNT]]
    if (remaining_count := len(responses) - MAX_DESCRIBED_COUNT) > 0:
        sentences.append(f"There were {format_count(remaining_count, 'more such model')}.")
    explained = {names[response.column_index] for response in regression.responses}
    if explained and (unexplained := [name for name in dict.fromkeys(names) if name not in explained]):
        sentences.append(f"The design showed no effect on {format_list(unexplained, 8)}.")
    return sentences


def _describe_response(response: ResponseSummary, names: Sequence[str]) -> str:
    terms = [term for term in response.terms if not 0 < term.df < MIN_DESCRIBED_DF] or response.terms
    scale = response.transform.scale
    on_scale = "" if scale is Scale.LINEAR else f", on a {scale} scale,"
    growth = " Its variance was let grow with the mean." if response.variance_grows and scale is Scale.LINEAR else ""
    labels = format_list(list(map(format_term, terms)), 8)
    return f"{names[response.column_index]}{on_scale} was predicted from {labels}.{growth}"

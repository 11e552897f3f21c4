"""The rule that flagged the items, in words that a reviewer can check."""

from oddsift.calibration import pca_limits
from oddsift.calibration.classical import CLASSICAL_TESTS
from oddsift.results.result import Result
from oddsift.wording import format_percent


def describe_flagging_rule(result: Result) -> str:
    """Return the clause that follows "Items were flagged by"."""
    method, rate = result.settings["method"], format_percent(result.error_rate)
    line = result.design_line
    within = f" ({line[0].lower()}{line[1:]})" if line else ""
    if method in CLASSICAL_TESTS:
        limitation = f"; however, {result.small_samples.format_clause()}" if result.small_samples else ""
        return f"{CLASSICAL_TESTS[method].rule.format(rate=rate)}, for each measurement{within}{limitation}"
    if method == pca_limits.NAME:
        return (pca_limits.REFERENCE_RULE if result.reference_name else pca_limits.RULE).format(rate=rate) + within
    if not result.has_error_rate:
        return f"a cut-off of {result.cutoff:.3g} on their scores, which has no stated error rate{within}"
    tested = (
        "their values and their distances from the other items"
        if result.dataset.kind == "table"
        else "their distances from the other items"
    )
    tested = tested if method == "auto" else f"their scores ({result.members[0].label})"
    if result.reference_name:
        return (
            f"testing {tested} against null distributions fitted to the reference “{result.reference_name}”{within}, "
            f"each item on its own at a false alarm rate of {rate}"
        )
    return (
        f"testing {tested} against null distributions that allow for skew and heavy tails{within}, "
        f"at a false discovery rate of {rate} (Benjamini–Hochberg)"
    )


def format_error_rate(result: Result) -> str:
    """Return a short statement of the error rate, shown under the headline."""
    if not result.has_error_rate:
        return "no stated error rate"
    method, rate = result.settings["method"], format_percent(result.error_rate)
    if method in CLASSICAL_TESTS or method == pca_limits.NAME:
        return f"significance level {rate}"
    return f"false alarm rate {rate} an item" if result.reference_name else f"false discovery rate {rate}"

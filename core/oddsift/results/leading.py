"""Which finding, if any, is the main answer."""

from oddsift.results.finding import Finding
from oddsift.results.result import Result

MULTI_ITEM_CHECKS = ("batch", "drift", "shift", "plate")


def find_leading_finding(result: Result) -> Finding | None:
    """Return the first of MULTI_ITEM_CHECKS that covers a minority of the items and most flags, if any is flagged.

    If no item is flagged, the first finding of those checks is returned.
    """
    flagged = result.flagged
    for finding in result.findings:
        covers_most_flags = 2 * flagged[finding.items].sum() > flagged.sum() and 2 * len(finding.items) < len(result)
        if finding.check in MULTI_ITEM_CHECKS and (covers_most_flags or not flagged.any()):
            return finding
    return None

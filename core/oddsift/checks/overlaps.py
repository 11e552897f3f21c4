"""One fault is one finding, though several checks may see it."""

import numpy as np

from oddsift.results.finding import Finding

# These checks can describe the same items, so only the first to report them is kept.
GROUP_CHECKS = ("subject", "batch", "shift", "plate", "cluster")
ENTRY_ERROR_CHECKS = ("unit", "swap", "label")
MIN_JACCARD_INDEX = 0.7
MIN_CONTAINED_FRACTION = 0.9


def remove_redundant_findings(findings: list[Finding], item_count: int) -> list[Finding]:
    """Return `findings` without those that repeat or are part of another. `item_count` is that of the data set."""
    kept: list[Finding] = []
    for finding in findings:
        is_reported = any(_repeats(finding, earlier, item_count) for earlier in kept)
        is_part = any(_is_part_of(finding, other, item_count) or _is_a_run_of(finding, other) for other in findings)
        if not is_reported and not is_part:
            kept.append(finding)
    return kept


def _count_shared_items(one: Finding, other: Finding) -> int:
    return int(np.isin(one.items, other.items, kind="table").sum())


def _repeats(finding: Finding, earlier: Finding, item_count: int) -> bool:
    if finding.check in ENTRY_ERROR_CHECKS and earlier.check in ENTRY_ERROR_CHECKS:
        is_another_sort = finding.check != earlier.check and "usual" not in finding.facts
        return is_another_sort and _count_shared_items(finding, earlier) == len(finding.items)
    if finding.check not in GROUP_CHECKS or earlier.check not in (*GROUP_CHECKS, "unit"):
        return False
    if finding.check == earlier.check == "shift" or "held" in finding.facts.keys() & earlier.facts.keys():
        return False
    shared, own, other = _count_shared_items(finding, earlier), len(finding.items), len(earlier.items)
    union = own + other - shared
    differing = union - shared
    is_same_number = finding.facts.get("shown", "") == earlier.facts.get("shown")
    if finding.check == "cluster" and is_same_number and shared >= MIN_CONTAINED_FRACTION * own and 2 * own > other:
        return True
    # Each may name the other side of one division.
    return shared >= MIN_JACCARD_INDEX * union or (item_count - differing) <= (1 - MIN_JACCARD_INDEX) * min(
        other, item_count - other
    )


def _is_a_run_of(shift: Finding, cluster: Finding) -> bool:
    """Some of a population may be listed together."""
    if (shift.check, cluster.check) != ("shift", "cluster"):
        return False
    return (
        MIN_CONTAINED_FRACTION * len(shift.items)
        <= _count_shared_items(shift, cluster)
        < MIN_JACCARD_INDEX * len(cluster.items)
    )


def _is_part_of(batch: Finding, change: Finding, item_count: int) -> bool:
    """The first and last days of a drift differ from the rest, and so does each of the days after a step."""
    if not batch.facts.get("follows_the_order") or batch.facts["shown"] not in change.facts.get("moved", ()):
        return False
    if change.check == "drift":
        return "within" not in change.facts
    shared, own, side = _count_shared_items(batch, change), len(batch.items), len(change.items)
    if 2 * side > item_count:
        shared, side = own - shared, item_count - side
    return shared >= MIN_CONTAINED_FRACTION * own and own < MIN_JACCARD_INDEX * side

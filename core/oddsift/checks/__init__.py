"""Checks that find what no ranking shows. A new one is a module with a function, and a line in CHECKS."""

from collections.abc import Callable

from oddsift.checks import (
    batches,
    cells,
    clusters,
    controls,
    copies,
    drift,
    entry_errors,
    labels,
    missing,
    plates,
    replicates,
    sizes,
    subjects,
)
from oddsift.checks.context import CheckContext
from oddsift.checks.overlaps import remove_redundant_findings
from oddsift.data import Table
from oddsift.progress import Progress
from oddsift.results.finding import Finding
from oddsift.results.finding_texts import worded

# In the order shown: what can be corrected first, and then what concerns many items.
CHECKS: tuple[Callable[[CheckContext], list[Finding]], ...] = (
    entry_errors.find_unit_errors,
    entry_errors.find_swapped_columns,
    entry_errors.find_swapped_landmarks,
    sizes.find_size_outliers,
    labels.find_wrong_labels,
    labels.find_misspelled_labels,
    copies.find_duplicate_items,
    copies.find_duplicate_ids,
    cells.find_missing_value_codes,
    cells.find_censored_readings,
    controls.find_contaminated_blanks,
    replicates.find_dropouts,
    replicates.find_wide_replicates,
    missing.find_incomplete_items,
    subjects.find_outlying_subjects,
    batches.find_outlying_batches,
    drift.find_drifts_and_shifts,
    plates.find_plate_effects,
    clusters.find_clusters,
)


def run_checks(context: CheckContext, progress: Progress) -> tuple[Finding, ...]:
    """Return the findings of all CHECKS, with their texts. `context.add_note` is told what was not checked."""
    if len(context.rows) < len(context.dataset):
        context.add_note(
            f"Drifts, batches, plate effects and separate populations were looked for in a sample of "
            f"{len(context.rows):,} of the {len(context.dataset):,} items."
        )
    if (
        type(context.content) is Table
        and not context.features.are_cells
        and len(context.content.levels) < len(context.content.names)
    ):
        context.add_note("With so many measurements, single values were not checked for wrong units or exchanges.")
    findings: list[Finding] = []
    for check in CHECKS:
        progress("Checking")
        findings += check(context)
    return tuple(worded(each, context.dataset) for each in remove_redundant_findings(findings, len(context.dataset)))

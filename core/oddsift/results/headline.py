"""The answer in one line."""

from dataclasses import dataclass

from oddsift.results.small_samples import SmallSamples
from oddsift.wording import format_count, select_plural_form


@dataclass(frozen=True)
class HeadlineCounts:
    items: int
    flagged: int
    worth_a_look: int
    findings: int
    excluded: int
    is_underpowered: bool  # too few items to detect even a gross fault
    corrected: int = 0  # cells, whether changed or emptied
    small_samples: SmallSamples | None = None


def format_headline(counts: HeadlineCounts) -> str:
    """Return the headline. It says "Nothing stands out" only if nothing was found and the tests had the power to."""
    items, second_tier_count = format_count(counts.items, "item"), counts.worth_a_look
    second_tier_text = f"{select_plural_form(second_tier_count, 'is', 'are')} worth a look"
    if counts.flagged:
        verb = select_plural_form(counts.flagged, "stands", "stand")
        parts = ["The item stands out" if counts.items == 1 else f"{counts.flagged:,} of {items} {verb} out"]
        parts += [f"{second_tier_count:,} more {second_tier_text}"] if second_tier_count else []
    elif counts.small_samples and counts.small_samples.covers_all_items:
        parts = ["Too few values to tell"]
    elif second_tier_count:
        parts = [
            f"The item {second_tier_text}"
            if counts.items == 1
            else f"{second_tier_count:,} of {items} {second_tier_text}",
            "none is flagged",
        ]
        parts += ["there are too few to be sure"] if counts.is_underpowered else []
    elif counts.is_underpowered:
        parts = ["Too few items to tell: even a gross fault could go unflagged"]
    elif counts.findings or counts.excluded or counts.corrected or counts.small_samples:
        parts = [f"None of {items} is flagged" if counts.items > 1 else "The item is not flagged"]
    else:
        parts = [f"Nothing stands out among {items}" if counts.items > 1 else "The item does not stand out"]
    if counts.small_samples:
        parts.append(counts.small_samples.format_clause())
    if counts.findings:
        parts.append(format_count(counts.findings, "finding"))
    if counts.excluded:
        parts.append(f"{counts.excluded:,} excluded")
    if counts.corrected:
        parts.append(format_count(counts.corrected, "correction"))
    return "; ".join(parts)

"""The reasons of failed runs, as sentences."""

from collections.abc import Mapping, Sequence

from oddsift.wording import format_list, select_plural_form

MAX_QUOTED_LENGTH = 40


def format_failure_reason(
    missing_names: Sequence[str], missing_count: int, value_count: int, error_texts: Mapping[str, str]
) -> str:
    """`missing_names` is empty for a curve. `error_texts` holds the cells, by column name, that are not blank."""
    blank_names = [name for name in missing_names if name not in error_texts]
    quoted = [f"{name} reads “{text[:MAX_QUOTED_LENGTH]}”" for name, text in error_texts.items()]
    clauses = [format_list(quoted, 3)] if quoted else []
    if not missing_names:
        clauses.append(f"{missing_count:,} of its {value_count:,} points have no reading")
    elif len(blank_names) == value_count > 1:
        clauses.append(f"none of its {value_count:,} measurements has a reading")
    elif blank_names:
        clauses.append(
            f"{format_list(blank_names, 3)} {select_plural_form(len(blank_names), 'has', 'have')} no reading"
        )
    return f"Failed run: {', and '.join(clauses)}, where the reference has numbers."

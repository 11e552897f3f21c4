"""A binary file may hold several arrays, tables or spectra. One is read, and the user can choose it as the sheet."""

from collections.abc import Mapping

from oddsift.errors import OddsiftError
from oddsift.readers.context import ReadContext, find_part_name, format_quoted_list


def choose_part(scores: Mapping[str, float], noun: str, context: ReadContext, is_quiet: bool = False) -> str:
    """Return the part named by the option `sheet`, or else the first with the highest of `scores`."""
    if not scores:
        raise OddsiftError(f"It holds no {noun} that Oddsift can read. Export the data as CSV.")
    context.trace.sheets = tuple(scores)
    requested_name = context.options.get("sheet")
    selected_name = (
        find_part_name(requested_name, list(scores), noun)
        if requested_name
        else max(scores, key=lambda name: scores[name])
    )
    context.trace.used["sheet"] = selected_name
    other_names = [name for name in scores if name != selected_name]
    if other_names and not is_quiet:
        context.note(
            f"The {noun} “{selected_name}” was read, and not {format_quoted_list(other_names)}.", not requested_name
        )
    return selected_name

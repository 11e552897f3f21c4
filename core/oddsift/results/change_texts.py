"""What became of the items and their verdicts, as sentences."""

from collections.abc import Sequence

from oddsift.data.following import Changes
from oddsift.wording import format_count, format_list, select_plural_form

NAMED = 4
OTHER_TABLE_TEXT = "Its values do not match this data. To go by ids alone, give a table with only “id” and “verdict”."


def changes_text(changes: Changes) -> str:
    groups = {
        "Changed": changes.new_ids[changes.changed],
        "New": changes.new_ids[changes.added],
        "Gone": changes.old_ids[changes.removed],
    }
    parts = [f"{word}: {format_list(ids.tolist(), NAMED)}." for word, ids in groups.items() if len(ids)]
    return " ".join(parts) or "No item has changed."


def absent_text(names: Sequence[str]) -> str:
    if not names:
        return ""
    are, they = select_plural_form(len(names), "is", "are"), select_plural_form(len(names), "it returns", "they return")
    return (
        f"{format_count(len(names), 'reviewed item')} ({format_list(names, NAMED)}) {are} not in this data, "
        f"or cannot be identified in it. What you decided is kept, in case {they}."
    )


def format_conflicts(ids: Sequence[str]) -> str:
    """Return a sentence on the items of `ids`, on which both an autosave and a saved project hold decisions."""
    if not ids:
        return ""
    return (
        f"The project has other decisions on {format_list(ids, NAMED)}. Those stand, and the note says where yours "
        "differed."
    )

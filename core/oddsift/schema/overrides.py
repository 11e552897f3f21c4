"""The setting `roles`, whose entries read COLUMN=ROLE."""

from collections.abc import Iterable

from oddsift.data import Dataset
from oddsift.data.labels import find_column, normalize_column_name
from oddsift.errors import OddsiftError
from oddsift.schema.roles import ColumnRole


def parse_role_overrides(dataset: Dataset, entries: Iterable[str] | None) -> dict[str, ColumnRole]:
    """Return the role that `entries` give each column. The last entry wins, and one for an absent column is ignored."""
    overrides = {}
    for entry in entries or ():
        name, _, role_text = entry.rpartition("=")
        role_name = normalize_column_name(role_text.replace("_", " ").replace("-", " "))
        if not name.strip() or role_name not in ColumnRole:
            raise OddsiftError(
                f"The setting “roles” cannot be “{entry}”. Write COLUMN=ROLE, with one of {', '.join(ColumnRole)}."
            )
        if column_name := find_column(dataset, name):
            overrides[column_name] = ColumnRole(role_name)
    return overrides

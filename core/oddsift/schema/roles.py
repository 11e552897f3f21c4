"""The roles that a column can have, and the Schema that assigns one to each column of a data set."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from oddsift.settings import Setting


class ColumnRole(StrEnum):
    ID = "id"  # names the items
    FACTOR = "factor"  # set by the experimenter; its levels are meant to differ
    SUBJECT = "subject"  # an animal, culture or vessel that is measured repeatedly
    BLOCK = "block"  # a day, plate or operator; its levels may differ, but are not meant to
    COVARIATE = "covariate"  # a number that predicts the responses and is not tested itself
    RUN_ORDER = "run order"  # when each item was measured
    RESPONSE = "response"  # measured, and tested
    DERIVED = "derived"  # computed from other columns; neither tested nor a predictor
    NOTE = "note"  # a remark, a verdict, a constant or a clock; neither tested nor a predictor


PREDICTOR_ROLES = (ColumnRole.FACTOR, ColumnRole.SUBJECT, ColumnRole.BLOCK, ColumnRole.COVARIATE)
ROLES = Setting(
    "roles", "Column roles", f"Give a column a role, as COLUMN=ROLE. The roles are {', '.join(ColumnRole)}.", "list"
)


@dataclass(frozen=True)
class Schema:
    """`roles` has every column of the data set, and any implicit column of `data.design` that is a predictor."""

    roles: Mapping[str, ColumnRole] = field(default_factory=dict)
    fixed_columns: frozenset[str] = frozenset()  # whose role the user set; as predictors they are always in the model
    dose_column: str | None = None  # a factor through whose levels a parametric dose curve is fitted
    axis_column: str | None = None  # the axis of the series, if the user set it

    def get_columns(self, *roles: ColumnRole) -> list[str]:
        """Return the names of the columns that have one of `roles`, in the order of the data set."""
        return [name for name, role in self.roles.items() if role in roles]

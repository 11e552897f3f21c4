"""The experimental design, as column names."""

from dataclasses import dataclass

ID = "(id)"  # in place of a column's name: the items' ids, where those repeat
STEM = "(name without its number)"  # likewise: WT for WT_1 and WT_2
# Likewise, for a plate without a layout: blocks of wells, with their row and column counts.
NEIGHBOURS = {
    **{f"({count} wells side by side)": (1, count) for count in (2, 3, 4, 6)},
    **{f"({count} wells one above another)": (count, 1) for count in (2, 3, 4)},
    "(plate row)": (1, 48),
    "(plate column)": (32, 1),
}
# And for a list without labels, as a counter prints it: groups of consecutive rows, with their size.
CONSECUTIVE = {f"({count} rows at a time)": count for count in (2, 3, 4)}
RUN_ORDER = "(run order)"  # as a predictor
POSITIONAL_COLUMNS = (*NEIGHBOURS, *CONSECUTIVE)
VIRTUAL_COLUMNS = (ID, STEM, *POSITIONAL_COLUMNS)


@dataclass(frozen=True)
class Design:
    """Items that agree in every condition and in the dose are replicates, and make up a group."""

    conditions: tuple[str, ...] = ()  # treatment, subject, sample type and the like
    batches: tuple[str, ...] = ()  # each level adds an offset that is independent of the group
    dose: str | None = None
    guessed: bool = False
    series_axis: str | None = None  # with one, a group has no replicates, but is a series along this column
    covariates: tuple[str, ...] = ()  # numeric columns without levels, which are adjusted for

    def __bool__(self) -> bool:
        return bool(self.columns)

    @property
    def grouping(self) -> tuple[str, ...]:
        return (*self.conditions, self.dose) if self.dose else self.conditions

    @property
    def columns(self) -> tuple[str, ...]:
        return (*self.grouping, *self.batches, *filter(None, [self.series_axis]), *self.covariates)

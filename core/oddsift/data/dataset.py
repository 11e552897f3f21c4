"""Items with their content, their columns and their import log."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import pandas as pd

from oddsift.data.content import Content
from oddsift.data.correction import Corrections
from oddsift.data.sheet import SourceCells

# A "category" is text that the user wants scored; other text is an annotation.
Role = Literal["id", "measurement", "category", "annotation"]


@dataclass(frozen=True)
class Note:
    """A message for the user, as a complete sentence with its counts."""

    text: str
    warning: bool = False  # it could change the result, so it is always shown
    sheets: tuple[str, ...] = ()  # if it is about sheets that were not read: those, the largest first


@dataclass(frozen=True)
class Skipped:
    name: str
    why: str


@dataclass(frozen=True)
class ImportLog:
    """Everything that was guessed, skipped, dropped or filled."""

    notes: tuple[Note, ...] = ()
    skipped: tuple[Skipped, ...] = ()


@dataclass(frozen=True)
class Source:
    name: str  # the file's or directory's name, without its path
    paths: tuple[str, ...] = ()  # absolute: every file or directory that the user gave; empty for data from memory
    sha256: str = ""
    options: Mapping[str, Any] = field(default_factory=dict)  # the reading options that the user set
    # Which part of the file was read, whether the user chose it or not.
    sheet: str = ""
    block: int = 1


@dataclass(frozen=True, eq=False)
class Amendment:
    """How a corrected data set differs from the one that was read."""

    as_read: Dataset
    requested: Corrections
    applied: Corrections  # the subset whose cells still have their original text


@dataclass(frozen=True, eq=False)
class Dataset:
    """Within a data set an item is identified by its index, and across data sets by its key. Ids may repeat.

    `columns` has one row per item, a plain range index and unique text names: every column of a table, and
    the annotations of other kinds. A column of plain numbers is numeric; any other holds its text as typed.
    """

    content: Content
    ids: pd.Index  # text
    columns: pd.DataFrame
    roles: Mapping[str, Role]  # for each of `columns`
    source: Source
    receipt: ImportLog = ImportLog()
    sheet: SourceCells | None = None  # None where the source is not made of cells. It is never corrected
    amendment: Amendment | None = None

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def kind(self) -> str:
        return self.content.kind

    @property
    def as_read(self) -> Dataset:
        """The data set without corrections."""
        return self.amendment.as_read if self.amendment else self

    @property
    def corrections(self) -> Corrections:
        return self.amendment.requested if self.amendment else {}

    @property
    def applied(self) -> Corrections:
        return self.amendment.applied if self.amendment else {}

    @property
    def comparison_options(self) -> dict[str, Any]:
        """The reading options for data that is to be compared with this."""
        return {**self.source.options, "kind": self.kind}

    @property
    def annotations(self) -> list[str]:
        """The columns that can colour, group or label the items."""
        return [name for name, role in self.roles.items() if role in ("annotation", "category")]

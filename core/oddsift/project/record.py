"""A review's metadata and log entries."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Any

DEFAULT_CAUSES = (
    "Sample damaged or contaminated",
    "Instrument fault",
    "Handling or pipetting error",
    "Protocol not followed",
    "Duplicate entry",
    "Outlier, no cause found",
)


@dataclass(frozen=True)
class ReviewMetadata:
    title: str = ""
    analyst: str = ""  # the name under which new entries are logged
    compared_by: tuple[str, ...] = ()  # the columns whose groups are compared; if empty, the design decides

    def to_record(self) -> dict[str, Any]:
        return {"title": self.title, "analyst": self.analyst, "compared_by": self.compared_by}

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> ReviewMetadata:
        compared_by = tuple(map(str, record.get("compared_by", ())))
        return cls(str(record.get("title", "")), str(record.get("analyst", "")), compared_by)


@dataclass(frozen=True)
class Entry:
    """One change to one item, or the same change to several."""

    time: datetime  # local, with its offset from UTC
    analyst: str
    items: tuple[str, ...]  # their ids at the time, truncated for large selections
    count: int
    what: str  # "verdict", "note", "cause", "cell", "title", "analyst" or "source"
    column: str  # of a cell
    old: str
    new: str
    why: str = ""
    is_proposed: bool = False  # `why` is the text of a finding whose fix was accepted

    def to_record(self) -> dict[str, Any]:
        return asdict(self) | {"time": self.time.isoformat()}

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Entry:
        time, items = datetime.fromisoformat(record["time"]), tuple(map(str, record["items"]))
        what, column, old, new, why = (str(record[name]) for name in ("what", "column", "old", "new", "why"))
        return cls(
            time,
            str(record["analyst"]),
            items,
            int(record["count"]),
            what,
            column,
            old,
            new,
            why,
            bool(record.get("is_proposed")),
        )

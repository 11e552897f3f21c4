"""The events that a watch emits."""

from dataclasses import dataclass
from pathlib import Path

from oddsift.wording import format_count, format_list, select_plural_form

MAX_LISTED_ID_COUNT = 4


@dataclass(frozen=True)
class FileScored:
    path: Path
    name: str  # relative to the watched folder
    items: int  # without those that an earlier version of the file had
    flagged: tuple[str, ...]  # ids, in rank order
    reason: str  # of the top-ranked item
    warnings: tuple[str, ...]
    incompleteness_text: str = ""  # for a run that lacks rows which the reference's runs have

    @property
    def needs_attention(self) -> bool:
        return bool(self.flagged or self.incompleteness_text)

    @property
    def text(self) -> str:
        if self.incompleteness_text and not self.flagged:
            return f"{self.name}: {self.incompleteness_text}"
        if not self.flagged:
            return f"{self.name}: {format_count(self.items, 'item')}, none flagged."
        names, verb = (
            format_list(self.flagged, MAX_LISTED_ID_COUNT),
            select_plural_form(len(self.flagged), "stands", "stand"),
        )
        id_prefix = f"{self.flagged[0]}: " if self.flagged[1:] else ""
        return f"{self.name}: {names} {verb} out. {id_prefix}{self.reason} {self.incompleteness_text}".rstrip()


@dataclass(frozen=True)
class FileRejected:
    name: str
    text: str


@dataclass(frozen=True)
class TransientProblem:
    """A condition that blocks the watch. A second event with the same `about` has `is_resolved` set."""

    about: str
    text: str
    is_resolved: bool = False


Event = FileScored | FileRejected | TransientProblem

"""User corrections of cell values. The source itself is never modified."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Correction:
    column: str
    was: str  # the original text; the correction applies only while the source still has it
    text: str  # a number has a decimal point; empty to exclude the value and keep its item
    why: str = ""
    is_proposed: bool = False  # by a finding, whose text `why` then is; otherwise `why` is the analyst's reason

    @property
    def excludes(self) -> bool:
        return not self.text


type Corrections = Mapping[int, tuple[Correction, ...]]  # by item, with at most one for each column


def iter_corrections(corrections: Corrections) -> Iterator[tuple[int, Correction]]:
    """Yield (item index, correction) pairs in item order."""
    return ((item, correction) for item in sorted(corrections) for correction in corrections[item])

"""The state of one analysis run: its cache, its progress callback and its messages for the user."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field

from oddsift.cache import Arrays, Cache
from oddsift.data import Note
from oddsift.progress import Progress, ignore_progress


@dataclass(eq=False)
class RunContext:
    cache: Cache = field(default_factory=Cache)
    progress: Progress = ignore_progress
    notes: list[Note] = field(default_factory=list)
    fitted: dict[str, Arrays] = field(default_factory=dict)  # the arrays that this run used, to be saved

    def note(self, text: str, warning: bool = False) -> None:
        self.notes.append(Note(text, warning))

    def get_or_compute(self, slot: Hashable, fingerprint: str, compute: Callable[[], Arrays]) -> Arrays:
        """Return the arrays with `fingerprint` from a saved project or from the cache, or else call `compute`."""
        self.fitted[fingerprint] = self.cache.saved.get(fingerprint) or self.cache.get(slot, fingerprint, compute)
        return self.fitted[fingerprint]

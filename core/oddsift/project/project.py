"""An analysis together with the user's decisions about it."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from oddsift import __version__
from oddsift.cache import FittedArrays
from oddsift.data import Dataset, Source
from oddsift.errors import OddsiftError
from oddsift.project.corrections import apply_corrections
from oddsift.project.review import VERDICTS, Review
from oddsift.readers import fingerprint
from oddsift.results.result import Result

SUFFIX = ".oddsift"


@dataclass(frozen=True, eq=False)
class Reference:
    """Known-good data."""

    dataset: Dataset
    excluded: np.ndarray  # mask of the items that are left out of training
    fitted: FittedArrays = field(default_factory=dict)
    project: str = ""  # the path of the project that it came from, if any


@dataclass(frozen=True)
class SavedFile:
    """The path of a project's file, and its (mtime, size, inode) when it was last read or written."""

    path: Path
    stamp: tuple[int, ...]

    @classmethod
    def from_path(cls, path: Path) -> SavedFile:
        try:
            status = path.stat()
        except OSError:
            return cls(path, ())
        return cls(path, (status.st_mtime_ns, status.st_size, status.st_ino))

    @property
    def is_modified_externally(self) -> bool:
        """Whether another writer has modified the file since `stamp` was taken."""
        return SavedFile.from_path(self.path).stamp not in ((), self.stamp)


@dataclass(frozen=True, eq=False)
class Project:
    result: Result
    review: Review
    reference: Reference | None = None  # kept so that the analysis can run again
    analysed_by: str = __version__
    saved: SavedFile | None = None  # the file that it was opened from

    @property
    def inputs(self) -> tuple[str, ...]:
        """The files and directories that no export may overwrite."""
        return self.result.dataset.source.paths + (self.reference.dataset.source.paths if self.reference else ())

    @property
    def dataset(self) -> Dataset:
        """The data with the user's corrections: `result.dataset`, unless they have changed since the analysis."""
        return apply_corrections(self.result.dataset, self.review.corrections)

    @property
    def lacks_corrections(self) -> bool:
        """Whether the analysis ran before the latest change to the corrections."""
        return self.result.dataset.corrections != self.review.corrections

    @property
    def excluded(self) -> np.ndarray:
        """True for the items that the user excludes, or that the analysis left out and the user has not since kept."""
        codes = self.review.codes
        return (codes == VERDICTS.index("exclude")) | (self.result.excluded & (codes != VERDICTS.index("keep")))

    @property
    def headline(self) -> str:
        return self.result.build_headline(self.excluded)

    def as_reference(self) -> Reference:
        path = str(self.saved.path.absolute()) if self.saved else ""
        return Reference(self.dataset, self.excluded, self.result.fitted, path)


def is_project(path: str | Path) -> bool:
    return Path(path).suffix.lower() == SUFFIX


def get_source_state(source: Source) -> str:
    """Return "same", "changed", "gone" or "unreadable". This reads the whole source."""
    if not all(Path(path).exists() for path in source.paths):
        return "gone"
    try:
        return "changed" if source.paths and fingerprint(source.paths) != source.sha256 else "same"
    except OSError, OddsiftError:
        return "unreadable"


def format_source_warning(source: Source, state: str) -> str:
    state_texts = {
        "same": "",
        "changed": "has changed",
        "gone": "is no longer where it was",
        "unreadable": "cannot be read now",
    }
    return (
        state_texts[state] and f"“{source.name}” {state_texts[state]}. This is the data as it was when it was analysed."
    )

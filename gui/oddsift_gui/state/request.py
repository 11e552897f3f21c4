"""What the user asked to open. Light to import: the start screen makes these before the engine has loaded."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from oddsift.project import Recovery
    from oddsift.routine.references import SavedReference


@dataclass(frozen=True)
class Request:
    """One of `paths`, `text` and `example` is given. Without `options`, those remembered for the file are used."""

    paths: tuple[str, ...] = ()
    text: str = ""
    example: str = ""
    options: Mapping[str, Any] | None = None
    part: tuple[str, int] | None = None  # the sheet and the block of an earlier reading, to read again
    recovery: Recovery | None = None  # verdicts to restore once it is open
    reference: SavedReference | None = None  # to judge it against
    layout: tuple[str, ...] | None = None  # for the plate that is open, which is then not read again
    settings: Mapping[str, Any] | None = None  # changes to those of the open data

    @property
    def name(self) -> str:
        if len(self.paths) > 1:
            return f"{len(self.paths):,} files"
        return Path(self.paths[0]).name if self.paths else "the pasted table" if self.text else "the example"

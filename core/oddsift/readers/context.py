"""The state of one read: the user's options, the import log, and the translation of errors."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from oddsift.data import ImportLog, Note, Role, Skipped
from oddsift.errors import OddsiftError
from oddsift.progress import Progress, ignore_progress
from oddsift.readers.limits import TooLargeError

if TYPE_CHECKING:
    from oddsift.readers.grid.cells import Grid
    from oddsift.readers.grid.spans import Span


@dataclass(frozen=True)
class Pasted:
    """A table copied from another program."""

    text: str


@dataclass
class ReadTrace:
    """Intermediate results of a read. The import panel shows them even if the read failed."""

    file: str = ""
    grid: Grid | None = None
    span: Span | None = None
    sheets: tuple[str, ...] = ()
    blocks: tuple[str, ...] = ()
    names: Sequence[str] = ()
    roles: Sequence[Role] = ()
    used: dict[str, Any] = field(default_factory=dict)  # by option name: the value that was given or guessed


@dataclass
class ReadContext:
    options: Mapping[str, Any]  # only those that the user set
    progress: Progress = ignore_progress
    file_count: int = 1  # the files that are being read together
    notes: list[Note] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    trace: ReadTrace = field(default_factory=ReadTrace)
    irrelevant_options: set[str] = field(default_factory=set)  # options whose value does not affect the result
    has_reference: bool = False  # if True, a few items suffice and are not split into their points
    pinned_options: dict[str, Any] = field(
        default_factory=dict
    )  # guesses that depend on the item count, stored as options

    @property
    def is_multi_file(self) -> bool:
        return self.file_count > 1

    def note(self, text: str, warning: bool = False) -> None:
        self.notes.append(Note(text, warning))

    def skip(self, name: str, reason: str) -> None:
        self.skipped.append(Skipped(name, reason))

    def create_child(self) -> ReadContext:
        """Return a context with the same options and an empty log, for a result that may be discarded."""
        return ReadContext(self.options, self.progress, self.file_count, has_reference=self.has_reference)

    def merge_child(self, other: ReadContext) -> None:
        self.notes += other.notes
        self.skipped += other.skipped
        self.trace.used.update(other.trace.used)
        self.pinned_options.update(other.pinned_options)

    @property
    def receipt(self) -> ImportLog:
        return ImportLog(tuple(dict.fromkeys(self.notes)), tuple(self.skipped))


@contextmanager
def translate_system_errors() -> Iterator[None]:
    """Convert MemoryError and OSError to OddsiftError."""
    try:
        yield
    except MemoryError as error:
        raise TooLargeError("There is not enough free memory to read it. Close other programs, or split it.") from error
    except FileNotFoundError as error:
        raise OddsiftError("It does not exist. Check its name and where it is.") from error
    except PermissionError as error:
        raise OddsiftError("It is locked, or you may not read it. Close it in other programs and try again.") from error
    except OSError as error:
        raise OddsiftError(f"The system cannot read it ({error.strerror or error}). Try a copy of it.") from error


def translate_parser_errors(format_description: str) -> AbstractContextManager[None]:
    """Convert any exception that a parser raises on a corrupt file to OddsiftError."""
    return _translate_errors(f"It is damaged, cut short or not {format_description}", "Save or export it again.")


@contextmanager
def translate_decoder_errors(format_name: str, export_as: str = "CSV") -> Iterator[None]:
    """Convert the exceptions of a binary format's library to OddsiftError. The file may be an unsupported variant."""
    cause = f"It is damaged, cut short, or not a variant of the {format_name} format that Oddsift reads"
    with (
        _translate_errors(cause, f"Copy it again, or export it as {export_as}."),
        warnings.catch_warnings(action="ignore"),
    ):
        yield


@contextmanager
def _translate_errors(cause: str, advice: str) -> Iterator[None]:
    try:
        yield
    except OddsiftError, MemoryError, PermissionError, FileNotFoundError, ImportError:
        raise
    except BaseException as error:
        if not isinstance(error, Exception) and type(error).__name__ != "PanicException":  # from a parser in Rust
            raise
        detail = truncate_text(" ".join(str(error).split()) or type(error).__name__, 120)
        raise OddsiftError(f"{cause} ({detail}). {advice}") from error


@contextmanager
def prefix_errors(name: str) -> Iterator[None]:
    """Prefix `name` to the message of any OddsiftError that is raised in the block."""
    try:
        with translate_system_errors():
            yield
    except OddsiftError as error:
        error.args = (f"Cannot read “{name}”. {error}",)
        raise


def find_part_name(requested: str, names: Sequence[str], noun: str) -> str:
    """Return the sheet, array or table in `names` that equals `requested`, ignoring case if none does exactly."""
    matching_names = [name for name in names if name == requested] or [
        name for name in names if name.lower() == requested.lower()
    ]
    if not matching_names:
        raise OddsiftError(f"It has no {noun} “{requested}”. Choose among {format_quoted_list(names, 12)}.")
    return matching_names[0]


def truncate_text(text: str, max_length: int = 60) -> str:
    return text if len(text) <= max_length else f"{text[: max_length - 1]}…"


def format_quoted_list(names: Sequence[str], max_count: int = 6) -> str:
    """Format the first `max_count` of `names` in quotes, followed by the count of the others."""
    shown = ", ".join(f"“{truncate_text(name)}”" for name in names[:max_count])
    return shown if len(names) <= max_count else f"{shown} and {len(names) - max_count:,} more"

"""Named references. Each is a directory with an ordinary project, a description file and a history."""

import json
import shutil
import unicodedata
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np

from oddsift import api
from oddsift.cache import Cache
from oddsift.data import Dataset, Distances, Nodes
from oddsift.data.labels import normalize_column_name
from oddsift.errors import OddsiftError
from oddsift.folders import get_user_directory
from oddsift.progress import Progress, ignore_progress
from oddsift.project import Project, load_project, save_project, write_atomically
from oddsift.results.result import Result
from oddsift.routine.charting import ChartConfig
from oddsift.routine.history import History
from oddsift.routine.signature import compute_signature, has_same_measurements
from oddsift.routine.standard import ScoringReference
from oddsift.routine.versions import get_content_key
from oddsift.wording import format_list

FORMAT = "oddsift-reference"
VERSION = 1
DESCRIPTION_FILE_NAME = "reference.json"
PROJECT_FILE_NAME = "reference.oddsift"
HISTORY_FILE_NAME = "history.sqlite"
MAX_NAME_LENGTH = 80


@dataclass(frozen=True)
class SavedReference:
    folder: Path  # named at random, so that renaming disturbs no watch
    name: str
    saved: datetime
    source: str  # the name of the data that it was made from
    content: str  # the content key of that data
    items: int
    signature: Mapping[str, Any]
    charting: ChartConfig

    @property
    def history(self) -> History:
        return History(self.folder / HISTORY_FILE_NAME, self.charting, self.name)

    def open(self, progress: Progress = ignore_progress) -> ScoringReference:
        return ScoringReference.from_project(load_project(self.folder / PROJECT_FILE_NAME, progress), self.name)

    def list_input_paths(self) -> list[str]:
        """Return the paths that no output may replace: its source, its own files, and the files in its history."""
        return [
            *load_project(self.folder / PROJECT_FILE_NAME).inputs,
            str(self.folder),
            *self.history.list_input_paths(),
        ]

    def is_compatible_with(self, dataset: Dataset) -> bool:
        return has_same_measurements(dataset, self.signature) and get_content_key(dataset) != self.content

    def record(self, result: Result, is_touched: bool = False) -> int:
        """Add `result` to the history, unless it is of the reference's own data. Return the number of new items."""
        return 0 if get_content_key(result.dataset) == self.content else self.history.add(result, is_touched)

    def renamed(self, name: str) -> SavedReference:
        renamed = replace(self, name=_validate_name(name, self.folder))
        _write_description(renamed)
        return renamed

    def remove(self) -> None:
        """Delete the reference and its history."""
        with _translate_os_errors(f"“{self.name}” could not be removed"):
            shutil.rmtree(self.folder.rename(_get_hidden_path(self.folder)))


def save_reference(project: Project, name: str, progress: Progress = ignore_progress) -> SavedReference:
    """Save the data and settings of `project` as a reference. Its excluded items are left out of training."""
    name, dataset = _validate_name(name), project.result.dataset
    if isinstance(dataset.content, Distances | Nodes):
        content_text = "a distance matrix" if isinstance(dataset.content, Distances) else "a single graph"
        raise OddsiftError(
            f"“{dataset.source.name}” cannot be a reference: no other file can be compared with {content_text}."
        )
    project = _rank_without_reference(project, progress)
    directory, now = _get_references_directory() / uuid.uuid4().hex[:12], datetime.now().replace(microsecond=0)
    item_count, charting = int((~project.excluded).sum()), ChartConfig.from_result(project.result, project.excluded)
    staged = SavedReference(
        _get_hidden_path(directory),
        name,
        now,
        dataset.source.name,
        get_content_key(dataset),
        item_count,
        compute_signature(dataset),
        charting,
    )
    try:
        with _translate_os_errors(f"“{name}” could not be saved"):
            staged.folder.mkdir(parents=True)
            save_project(project, staged.folder / PROJECT_FILE_NAME, progress)
            _write_description(staged)
            staged.folder.rename(directory)
    finally:
        shutil.rmtree(staged.folder, ignore_errors=True)
    return replace(staged, folder=directory)


def list_saved_references() -> list[SavedReference]:
    """Return the references sorted by name. Corrupt ones and those from a newer release are skipped, untouched."""
    references = filter(
        None, map(_read_description, _get_references_directory().glob(f"[!.]*/{DESCRIPTION_FILE_NAME}"))
    )
    return sorted(references, key=lambda reference: normalize_column_name(reference.name))


def find_reference(name: str) -> SavedReference | None:
    return next(
        (
            reference
            for reference in list_saved_references()
            if normalize_column_name(reference.name) == normalize_column_name(_normalize_name(name))
        ),
        None,
    )


def get_reference(name: str) -> SavedReference:
    if match := find_reference(name):
        return match
    names = [f"“{reference.name}”" for reference in list_saved_references()]
    hint = f"Choose from {format_list(names, 12)}." if names else "None has been saved yet."
    raise OddsiftError(f"No saved reference is named “{name}”. {hint}")


def _rank_without_reference(project: Project, progress: Progress) -> Project:
    result = project.result
    is_final = not (result.preliminary or project.lacks_corrections)
    if project.reference is None and is_final and np.array_equal(project.excluded, result.excluded):
        return project
    settings = ScoringReference.from_project(project).settings
    plan = api.Plan(settings, excluded=tuple(np.flatnonzero(project.excluded).tolist()))
    return Project(api.run(project.dataset, plan, progress, Cache(result.fitted)), project.review)


def _get_references_directory() -> Path:
    return get_user_directory("data") / "references"


def _get_hidden_path(directory: Path) -> Path:
    return directory.with_name(f".{directory.name}")


def _normalize_name(name: str) -> str:
    return unicodedata.normalize("NFC", " ".join(name.split()))


def _validate_name(name: str, own_directory: Path | None = None) -> str:
    name = _normalize_name(name)
    if not 0 < len(name) <= MAX_NAME_LENGTH or not name.isprintable():
        raise OddsiftError(f"Give the reference a name of 1 to {MAX_NAME_LENGTH} letters, digits or signs.")
    if "/" in name or "\\" in name:
        raise OddsiftError(f"“{name}” could be mistaken for a folder. Choose a name without / or \\.")
    if (other := find_reference(name)) and other.folder != own_directory:
        raise OddsiftError(f"There is already a reference named “{other.name}”. Choose another name.")
    return name


def _write_description(reference: SavedReference) -> None:
    record = {
        "format": FORMAT,
        "version": VERSION,
        "name": reference.name,
        "saved": reference.saved.isoformat(" "),
        "source": reference.source,
        "content": reference.content,
        "items": reference.items,
        "signature": reference.signature,
        "charting": reference.charting.to_record(),
    }
    with write_atomically(reference.folder / DESCRIPTION_FILE_NAME) as temp_path:
        temp_path.write_text(json.dumps(record, indent=1) + "\n", encoding="utf-8")


def _read_description(file: Path) -> SavedReference | None:
    try:
        record = json.loads(file.read_text(encoding="utf-8"))
        if record["format"] != FORMAT or record["version"] > VERSION:
            return None
        saved, charting = datetime.fromisoformat(record["saved"]), ChartConfig.from_record(record["charting"])
        source_fields = record["source"], record["content"], record["items"]
        return SavedReference(file.parent, record["name"], saved, *source_fields, record["signature"], charting)
    except OSError, ValueError, LookupError, TypeError:
        return None


@contextmanager
def _translate_os_errors(message: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OddsiftError(f"{message}: {error.strerror or error}. Check “{_get_references_directory()}”.") from error

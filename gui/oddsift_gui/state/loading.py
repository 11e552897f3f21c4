"""Loads the data for a `Request`, on a worker thread."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from oddsift import api, readers
from oddsift.analysis.groups import get_groups
from oddsift.analysis.quantities import has_run_order
from oddsift.data import Dataset
from oddsift.data.following import Changes, match_datasets
from oddsift.data.layout import apply_plate_layout
from oddsift.data.wells import find_wells
from oddsift.examples import EXAMPLES
from oddsift.progress import Progress
from oddsift.project import Project, Reference, is_project
from oddsift.results.result import Result
from oddsift.routine.references import SavedReference, list_saved_references
from oddsift.routine.standard import ScoringReference
from oddsift.wording import format_cell
from oddsift_gui.figures.suiting import has_groups, has_series
from oddsift_gui.state.import_memory import get_opened_paths, is_stored_table, load_options, save_options
from oddsift_gui.state.request import Request
from oddsift_gui.state.rereading import CheckedReading, apply_layout, find_table

MAX_LEVEL_COUNT = 400
SUBSAMPLE_SIZE = 20_000


@dataclass(frozen=True, eq=False)
class LoadedData:
    request: Request
    dataset: Dataset
    project: Project | None
    wells: np.ndarray | None
    levels: dict[str, list[str]]  # the values of each annotation that forms groups
    changes: Changes | None = None  # if this is the open data read afresh, what became of its items
    standard: ScoringReference | None = None  # the request's reference, opened
    suitable: tuple[SavedReference, ...] = ()  # the saved references with the same measurements
    is_other_table: bool = False  # the source no longer holds the table that was to be reloaded or recovered
    withheld_layout: tuple[str, ...] = ()  # the entries of a layout that was painted for what the source held before


def load_request(request: Request, progress: Progress, current: LoadedData | None = None) -> LoadedData:
    if request.layout is not None and current:
        return _apply_requested_layout(current, request)
    standard = request.reference.open(progress) if request.reference else None
    reading, project = _open_source(request, standard, current, progress)
    dataset = reading.dataset
    if project:
        precompute_properties(project.result)
    changes = _match_items(current, dataset, request) if current and not project else None
    suitable = tuple(reference for reference in list_saved_references() if reference.is_compatible_with(dataset))
    is_other_table = reading.is_other_table or bool(request.recovery and request.recovery.is_of_other_table(dataset))
    return LoadedData(
        request,
        dataset,
        project,
        find_wells(dataset),
        _collect_levels(dataset),
        changes,
        standard,
        suitable,
        is_other_table,
        reading.withheld_layout,
    )


def replace_dataset(loaded: LoadedData, dataset: Dataset) -> LoadedData:
    """Return `loaded` with `dataset`, which is the same data with other corrections."""
    return replace(loaded, dataset=dataset, wells=find_wells(dataset), levels=_collect_levels(dataset))


def load_reference(request: Request, template_dataset: Dataset, progress: Progress) -> Reference:
    """Load known-good data with the options of `template_dataset`, unless options are stored for its paths."""
    options = load_options(request.paths)
    reference = api.open_reference(get_source(request), template_dataset, progress, options or None)
    if "layout" in options and not is_stored_table(request.paths, reference.dataset):
        return replace(reference, dataset=apply_plate_layout(reference.dataset, ()))
    return reference


def get_source(request: Request) -> Any:
    """The request in the form that the readers take."""
    return readers.Pasted(request.text) if request.text else [Path(path) for path in request.paths]


def get_options(request: Request) -> dict[str, Any]:
    if request.options is None:
        return dict(load_options(request.paths)) if request.paths else {}
    return dict(request.options)


def precompute_properties(result: Result) -> Result:
    """Fill the caches of `result` on the worker, so that the GUI thread does not compute them on first access."""
    _ = result.ranks, result.types, result.worth_a_look, result.design_line, result.small_samples, has_run_order(result)
    if has_groups(result) and (result.on_curves or result.additive_factors):
        get_groups(result)
    has_series(result)
    return result


def _apply_requested_layout(current: LoadedData, request: Request) -> LoadedData:
    dataset = apply_plate_layout(current.dataset.as_read, request.layout or ())
    save_options(get_opened_paths(dataset.source), dataset.source.options, dataset)
    all_items = np.arange(len(dataset))
    same_items = Changes(dataset.ids, dataset.ids, all_items, all_items[:0])
    return LoadedData(
        request, dataset, None, current.wells, _collect_levels(dataset), same_items, suitable=current.suitable
    )


def _open_source(
    request: Request, standard: ScoringReference | None, current: LoadedData | None, progress: Progress
) -> tuple[CheckedReading, Project | None]:
    if request.example:
        return CheckedReading(EXAMPLES[request.example].make()), None
    if any(map(is_project, request.paths)):
        dataset, project = api.open_source(get_source(request), {}, progress)
        return CheckedReading(dataset), project
    if standard and request.options is None:
        return CheckedReading(standard.read(get_source(request), progress)), None
    if current and request.text and request.text == current.request.text and request.options is None:
        request = replace(request, options=current.dataset.source.options)
    return _read_source(request, current, progress), None


def _read_source(request: Request, current: LoadedData | None, progress: Progress) -> CheckedReading:
    """Read the source, with a layout among its options only if it still holds the table for which that was painted."""
    source, options = get_source(request), get_options(request)
    layout, is_expected = tuple(options.pop("layout", ())), _get_table_predicate(request, current)
    if request.part:
        dataset, is_found = find_table(source, options, request.part, is_expected, progress)
        return replace(apply_layout(dataset, layout, is_found), is_other_table=not (is_found or request.recovery))
    dataset = readers.read(source, options, progress)
    reading = apply_layout(dataset, layout, not layout or is_expected(dataset))
    if request.paths and request.options is not None:
        save_options(
            request.paths,
            {**options, "layout": list(layout)} if layout and not reading.withheld_layout else options,
            reading.dataset,
        )
    return reading


def _get_table_predicate(request: Request, current: LoadedData | None) -> Callable[[Dataset], bool]:
    """Return a test of whether a data set is the table to which the options of `request` refer."""
    if request.recovery:
        return request.recovery.is_of_table
    if current and request.options is not None and get_opened_paths(current.dataset.source) == request.paths:
        old = current.dataset
        return lambda new: old.source.sha256 == new.source.sha256 or match_datasets(old, new).is_same_table
    return partial(is_stored_table, request.paths)


def _match_items(current: LoadedData, new: Dataset, request: Request) -> Changes | None:
    """Return the mapping from the items of `current` to those of `new`.

    Return None if `new` is different data, such as another sheet or a file overwritten by a new run.
    """
    old = current.dataset.source
    same_bytes = (
        old.sha256 == new.source.sha256 if old.paths else bool(request.text) and request.text == current.request.text
    )
    if not same_bytes and not (old.paths and get_opened_paths(old) == get_opened_paths(new.source)):
        return None
    if {current.dataset.kind, new.kind} == {"table", "curves"} and len(current.dataset) != len(new):
        return None  # a verdict on one value of a series is none on the whole curve, nor the reverse
    changes = match_datasets(current.dataset, new)
    is_reload = request.part is not None and request.recovery is None
    min_unchanged_count = 0 if same_bytes else min(len(current.dataset), len(new)) / 2
    return changes if (is_reload and changes.is_same_table) or changes.unchanged > min_unchanged_count else None


def _collect_levels(dataset: Dataset) -> dict[str, list[str]]:
    levels = {}
    for name in dataset.annotations:
        values = dataset.columns[name]
        if values.head(SUBSAMPLE_SIZE).nunique() <= MAX_LEVEL_COUNT:
            counts = values[values != ""].value_counts()
            if 2 <= len(counts) <= min(len(dataset) / 2, MAX_LEVEL_COUNT):
                levels[name] = [as_text(value) for value in counts.index]
    return levels


def as_text(cell: Any) -> str:
    """A cell of `Dataset.columns`, as it would be typed."""
    return "" if pd.isna(cell) else format_cell(cell)

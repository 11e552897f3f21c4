"""The analysis workflow, shared by the Python API, the command line and the GUI."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from oddsift import readers
from oddsift.cache import Cache
from oddsift.data import Dataset
from oddsift.detectors import METHODS
from oddsift.errors import OddsiftError
from oddsift.kinds.registry import KINDS
from oddsift.model.model import Model
from oddsift.model.options import merge_settings, validate_settings
from oddsift.parallel import limit_blas_threads
from oddsift.progress import Progress, ignore_progress
from oddsift.project import Project, Reference, is_project, load_project
from oddsift.project.role_assignment import apply_roles
from oddsift.readers.options import READING_OPTIONS
from oddsift.results.result import Result
from oddsift.work import RunContext

MAX_PRELIMINARY_ITEM_COUNT = 20_000  # above this, the preliminary ranking is as slow as training


def read(source: Any, *, progress: Progress = ignore_progress, **options: Any) -> Dataset:
    """Read a path, a list of paths, a DataFrame or an array, under the given reading options."""
    return open_source(source, options, progress)[0]


def scan(source: Any, *, reference: Any = None, progress: Progress = ignore_progress, **choices: Any) -> Result:
    """Rank the items of anything that `read` takes, or of a Dataset. `choices` are reading options and settings.

    `reference` is known-good data in any of these forms, read with the same options, a project or an earlier Result.
    """
    options = _pop_reading_options(choices)
    dataset, project = open_source(source, options, progress, has_reference=reference is not None)
    if project and not (choices or project.lacks_corrections) and reference is None:
        return project.result
    plan = (Plan.from_project(project) if project else Plan()).changed(dataset, choices)
    if reference is not None:
        plan = replace(plan, reference=open_reference(reference, dataset, progress, options or None))
    return run(dataset, plan, progress, Cache(project.result.fitted if project else None))


@limit_blas_threads()
def fit(source: Any, *, progress: Progress = ignore_progress, **choices: Any) -> Model:
    """Fit a model to anything that `scan` accepts as a reference. `Model.score` then scores new items."""
    reference = open_reference(source, None, progress, _pop_reading_options(choices))
    work = RunContext(Cache(), progress)
    return _build_reference_model(reference, validate_settings(reference.dataset, choices), work).fit_parts(work)


@dataclass(frozen=True, eq=False)
class Plan:
    """The inputs of an analysis other than the dataset."""

    settings: Mapping[str, Any] = field(default_factory=dict)
    reference: Reference | None = None
    excluded: Sequence[int] = ()  # indices of items that are scored but left out of training

    @classmethod
    def from_project(cls, project: Project) -> Plan:
        result = project.result
        settings = merge_settings(result.dataset, result.settings)
        return cls(settings, project.reference, tuple(np.flatnonzero(result.excluded).tolist()))

    def changed(self, dataset: Dataset, changes: Mapping[str, Any]) -> Plan:
        """Return a copy with `changes` applied. A value of None resets a setting to automatic.

        If the method changes, the settings that still apply are kept.
        """
        return replace(self, settings=merge_settings(dataset, self.settings, changes))


def open_source(
    source: Any, options: Mapping[str, Any], progress: Progress, has_reference: bool = False
) -> tuple[Dataset, Project | None]:
    """Return the dataset of `source`, and its project or None. A project's dataset includes its corrections."""
    if isinstance(source, Dataset):
        return source, None
    projects = _find_project_paths(source)
    if not projects:
        return readers.read(source, options, progress, has_reference), None
    if isinstance(source, list | tuple) and len(source) > 1:
        raise OddsiftError(f"“{projects[0].name}” is a project, and cannot be joined with other files. Give it alone.")
    if options:
        raise OddsiftError(
            f"“{projects[0].name}” holds its data as already read, so “{next(iter(options))}” cannot change it. "
            "Leave that option out, or scan the original data."
        )
    project = load_project(projects[0], progress)
    return project.dataset, project


def reread_source(source: Any, options: Mapping[str, Any], part: tuple[str, int], progress: Progress) -> Dataset:
    """Read `source`, preferring the (sheet, block) in `part` if it still exists, even if another is now larger."""
    dataset = readers.read(source, options, progress)
    if (dataset.source.sheet, dataset.source.block) == part or not (part[0] or dataset.source.block != part[1]):
        return dataset
    try:
        return readers.read(source, {**options, "sheet": part[0], "block": part[1]}, progress)
    except OddsiftError:
        return dataset


def open_reference(
    source: Any, like: Dataset | None, progress: Progress, options: Mapping[str, Any] | None = None
) -> Reference:
    """Load known-good data. It inherits the reading options of `like` unless it is a project or `options` is given."""
    if isinstance(source, Result):
        return Reference(source.dataset, source.excluded, source.fitted)
    if _find_project_paths(source):
        options = {}
    elif like is not None:
        options = like.comparison_options if options is None else {"kind": like.kind, **options}
    dataset, project = open_source(source, options or {}, progress)
    return project.as_reference() if project else Reference(dataset, np.zeros(len(dataset), bool))


@limit_blas_threads()
def run(
    dataset: Dataset,
    plan: Plan,
    progress: Progress = ignore_progress,
    cache: Cache | None = None,
    on_preliminary: Callable[[Result], None] | None = None,
) -> Result:
    """Fit and score. If the analysis is slow, `on_preliminary` is first called with a preliminary result."""
    settings, cache = validate_settings(dataset, plan.settings), cache or Cache()
    dataset = apply_roles(dataset, settings["roles"])
    excluded = np.zeros(len(dataset), bool)
    excluded[list(plan.excluded)] = True

    def rank_items(settings: Mapping[str, Any]) -> Result:
        work = RunContext(cache, progress)
        model = build_model(dataset, settings, plan.reference, excluded, work)
        return model.judge(dataset, excluded, work) if plan.reference else model.rank(work)

    if on_preliminary and (preliminary_settings := _get_preliminary_settings(dataset, settings)):
        on_preliminary(replace(rank_items(preliminary_settings), settings=settings, preliminary=True))
    return rank_items(settings)


def build_model(
    dataset: Dataset, settings: Mapping[str, Any], reference: Reference | None, excluded: np.ndarray, work: RunContext
) -> Model:
    if reference is None:
        return Model(dataset, settings, excluded, work)
    data_kind, reference_kind = (KINDS[type(candidate.content)] for candidate in (dataset, reference.dataset))
    if data_kind.noun != reference_kind.noun:
        raise OddsiftError(
            f"{dataset.source.name} cannot be scored against {reference.dataset.source.name}: "
            f"the data is {data_kind.noun} and the reference is {reference_kind.noun}."
        )
    return _build_reference_model(reference, settings, work)


def _build_reference_model(reference: Reference, settings: Mapping[str, Any], work: RunContext) -> Model:
    work.cache.saved.update(reference.fitted)
    dataset = apply_roles(reference.dataset, settings["roles"])
    dataset = replace(dataset, content=KINDS[type(dataset.content)].matching.as_reference(dataset.content))
    return Model(dataset, settings, reference.excluded, work)


def _get_preliminary_settings(dataset: Dataset, settings: Mapping[str, Any]) -> dict[str, Any] | None:
    if distance := KINDS[type(dataset.content)].get_preliminary_space(
        dataset.content, settings.get("distance", "auto")
    ):
        return merge_settings(dataset, settings, {"method": "auto", "distance": distance})
    needs_training = settings["method"] in METHODS and METHODS[settings["method"]].trains
    return (
        merge_settings(dataset, settings, {"method": "auto"})
        if needs_training and len(dataset) <= MAX_PRELIMINARY_ITEM_COUNT
        else None
    )


def _find_project_paths(source: Any) -> list[Path]:
    sources = source if isinstance(source, list | tuple) else [source]
    return [Path(path) for path in sources if isinstance(path, str | os.PathLike) and is_project(Path(path))]


def _pop_reading_options(choices: dict[str, Any]) -> dict[str, Any]:
    return {option.name: choices.pop(option.name) for option in READING_OPTIONS if option.name in choices}

"""A reference dataset with the settings under which new data is scored against it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from oddsift import api
from oddsift.data import Dataset, Graphs, Nodes
from oddsift.progress import Progress
from oddsift.project import Project, Reference, Review
from oddsift.results.result import Result

FileScorer = Callable[[Path, Progress], Result]


@dataclass(frozen=True, eq=False)
class ScoringReference:
    reference: Reference
    settings: Mapping[str, Any]
    reference_result: Result

    @classmethod
    def from_project(cls, project: Project, name: str = "") -> ScoringReference:
        """If `name` is given, results and reports use it instead of the reference's file name."""
        reference = project.as_reference()
        if name:
            renamed = replace(reference.dataset, source=replace(reference.dataset.source, name=name))
            reference = replace(reference, dataset=renamed, project=name)
        # The false discovery rate within one dataset is not the error rate per new item.
        plan = api.Plan.from_project(project).changed(reference.dataset, {"error_rate": None, "sensitivity": None})
        return cls(reference, plan.settings, project.result)

    @classmethod
    def from_path(cls, path: Path, progress: Progress) -> ScoringReference:
        """Load a project, or read and analyse data."""
        dataset, project = api.open_source(path, {}, progress)
        return cls.from_project(project or Project(api.run(dataset, api.Plan(), progress), Review(len(dataset))))

    @property
    def name(self) -> str:
        return self.reference.dataset.source.name

    def plan(self, changes: Mapping[str, Any] | None = None) -> api.Plan:
        return api.Plan(self.settings, self.reference).changed(self.reference.dataset, changes or {})

    def has_equivalent_settings(self, settings: Mapping[str, Any]) -> bool:
        """Return whether `settings` give the same scores as the reference's own settings."""
        threshold_settings = ("error_rate", "sensitivity")
        return all(
            settings.get(name) == value for name, value in self.settings.items() if name not in threshold_settings
        )

    def read(self, paths: list[Path], progress: Progress, options: Mapping[str, Any] | None = None) -> Dataset:
        """Read `paths` with the reference's reading options, overridden by `options`."""
        reference_dataset = self.reference.dataset
        inherited = {name: value for name, value in reference_dataset.comparison_options.items() if name != "last_row"}
        dataset = api.open_source(paths, {**inherited, **(options or {})}, progress, has_reference=True)[0]
        if isinstance(reference_dataset.content, Graphs) and isinstance(
            dataset.content, Nodes
        ):  # here one graph is one item
            ids, no_columns = pd.Index([dataset.source.name], dtype="str"), pd.DataFrame(index=pd.RangeIndex(1))
            return Dataset(Graphs((dataset.content.graph,)), ids, no_columns, {}, dataset.source, dataset.receipt)
        return dataset

    def fit(self, progress: Progress, changes: Mapping[str, Any] | None = None) -> FileScorer:
        """Fit the model once, and return a function that scores a file."""
        training_result = replace(
            self.reference_result, dataset=self.reference.dataset, excluded=self.reference.excluded
        )
        model = api.fit(training_result, progress=progress, **self.plan(changes).settings)
        return lambda path, progress: model.score(self.read([path], progress), progress=progress)

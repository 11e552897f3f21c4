"""The interfaces that every kind of data implements."""

from collections.abc import Callable, Mapping, Sized
from copy import copy
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from oddsift.data import Dataset, Subset
from oddsift.kinds.details import Detail
from oddsift.kinds.facts import Facts
from oddsift.kinds.members import ScorerSpec
from oddsift.kinds.space import Space
from oddsift.settings import Setting
from oddsift.work import RunContext


class ReferenceMismatchError(Exception):
    """The data and its reference cannot be compared; the text says why."""


class Features[C: Sized]:
    """Maps items to feature spaces. Every parameter is fitted to the training items, `train`, alone."""

    def __init__(self, train: Subset[C], settings: Mapping[str, Any], work: RunContext) -> None:
        self.train_items, self.settings = train, settings
        self._spaces: dict[str, Space] = {}
        distance = settings.get("distance", "auto")
        self.main = (
            self.get_default_space(work) if distance == "auto" else distance
        )  # of the map and each single method

    def space(self, name: str, work: RunContext) -> Space:
        if name not in self._spaces:
            # A space holds on to whatever fitted it. Were that this object, the two would make a cycle, and their
            # large arrays would wait for the garbage collector.
            fitter = copy(self)
            fitter._spaces = dict(self._spaces)
            space = fitter.fit_space(name, work)
            self._spaces |= {**fitter._spaces, name: space}
        return self._spaces[name]

    def get_rows(self, name: str, items: Subset[C], work: RunContext) -> np.ndarray:
        """Return the rows of `items` in the space `name`, for training items and new ones alike."""
        space = self.space(name, work)
        return gather_or_transform_rows(
            items.find_indices_in(self.train_items), space.rows, lambda new_mask: space.place(items[new_mask], work)
        )

    def get_exact_rows(self, name: str, items: Subset[C], work: RunContext) -> np.ndarray:
        """Like `rows_of`, with NaN for each value that is known only as a bound, such as "<5"."""
        return self.get_rows(name, items, work)

    def get_default_space(self, work: RunContext) -> str:
        raise NotImplementedError

    def fit_space(self, name: str, work: RunContext) -> Space:
        raise NotImplementedError

    def phrase(self, space: str) -> str:
        """What a space holds, as a noun phrase for the methods."""
        raise NotImplementedError

    def steps(self) -> list[str]:
        """Sentences on how the data was prepared."""
        return []

    def record_notes(self, content: C, work: RunContext) -> None:
        """Record notes on what was imputed or assumed in scoring `content`."""

    def compute_missing_fractions(self, items: Subset[C]) -> np.ndarray:
        """Return the fraction of each item that is missing."""
        return np.zeros(len(items))


def gather_or_transform_rows(
    train_indices: np.ndarray, train_rows: np.ndarray, transform_new: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    """Return `train_rows` at `train_indices`. Where an index is -1, the rows come from `transform_new(mask)`."""
    new_mask = train_indices < 0
    if new_mask.all():
        return transform_new(new_mask)
    if not new_mask.any():
        return train_rows if len(train_indices) == len(train_rows) else train_rows[train_indices]
    rows = train_rows[train_indices]
    rows[new_mask] = transform_new(new_mask)
    return rows


@dataclass(frozen=True, eq=False)
class ExplanationContext:
    """The test results for some items, which determine how far an explainer searches for a reason."""

    suspect: np.ndarray  # true where a test finds the item unusual
    nearest: Callable[[], np.ndarray]  # (items, few): the most alike normal items, as indices into their content
    columns: np.ndarray | None = None  # the column that the value test flagged; -1 for none


class Explainer[F: Features[Any]]:
    """Compares items with `normal`, a sample of the training items that are not outlier candidates."""

    def __init__(self, features: F, normal: Subset[Any], work: RunContext) -> None:
        self.features, self.normal = features, normal

    def facts(self, items: Subset[Any], context: ExplanationContext, work: RunContext) -> Facts:
        raise NotImplementedError

    def detail(self, item: Subset[Any], context: ExplanationContext, work: RunContext) -> Detail:
        """For a subset of one item."""
        raise NotImplementedError


class ReferenceMatcher[C: Sized]:
    """Makes data comparable with a reference."""

    def measured(self, content: C, settings: Mapping[str, Any], work: RunContext) -> C:
        """The content with whatever must be read from its files."""
        return content

    def as_reference(self, content: C) -> C:
        return content

    def aligned(self, dataset: Dataset, reference: C, work: RunContext) -> tuple[C, C]:
        """The data in the reference's terms, and the reference, which changes only if the data is coarser.

        Raises Mismatch where they cannot be compared. The data's values have no say in either.
        """
        raise NotImplementedError

    def joined(self, content: C, reference: C) -> C:
        """Return the aligned items followed by the reference's, for views that show both."""
        raise NotImplementedError


@dataclass(frozen=True)
class Kind:
    noun: str
    features: type[Features[Any]]
    recipe: Callable[[Any], tuple[ScorerSpec, ...]]  # builds the ensemble of `auto` from the features
    explainer: type[Explainer[Any]]
    matching: ReferenceMatcher[Any]
    settings: tuple[Setting, ...] = ()
    distances: Mapping[str, str] = field(default_factory=dict)  # the spaces that a user can choose, with their labels
    # The quick space for a preliminary ranking, if this content and chosen distance call for a slow one.
    get_preliminary_space: Callable[[Any, str], str | None] = lambda content, distance: None
    has_measurements: bool = False  # its items are named numbers, which the classical tests need

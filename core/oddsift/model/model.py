"""The Model: all that is learned from a data set, and the Result that it gives for that or any other."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from oddsift import readers
from oddsift.calibration import rates
from oddsift.calibration.classical import TUKEY_FENCE
from oddsift.checks import run_checks
from oddsift.checks.cells import Codes, without_codes
from oddsift.checks.context import CheckContext
from oddsift.data import Content, Dataset, Design, Subset, Table
from oddsift.data.labels import compute_condition_mask, find_column, format_labels
from oddsift.design.levels import NO_GROUP, DesignEncoding, split_rows_by_group
from oddsift.errors import OddsiftError
from oddsift.kinds.base import ReferenceMismatchError
from oddsift.kinds.registry import KINDS
from oddsift.kinds.table.features import TableFeatures
from oddsift.model import named_tests
from oddsift.model.check_inputs import build_check_schema, build_feature_matrix, resolve_design
from oddsift.model.design_model import DesignModel
from oddsift.model.designed import Designed, build_designed_features
from oddsift.model.failed_runs import flag_failed_runs
from oddsift.model.group_model import EnsembleScores, GroupModel, GroupTests
from oddsift.model.placing import DesignEncoder
from oddsift.model.steps import collect_citations, describe_methods
from oddsift.parallel import limit_blas_threads
from oddsift.progress import Progress, ignore_progress
from oddsift.regression.result import RegressionResult
from oddsift.results.design_texts import (
    append_comparisons,
    format_column_names,
    format_group_names,
    select_additive_factors,
)
from oddsift.results.reasons import format_reasons, merge_by_rows
from oddsift.results.result import SENSITIVITIES, MemberScores, Result
from oddsift.wording import format_count, format_list
from oddsift.work import RunContext

MIN_ITEM_COUNT = 3
IN_A_GROUP = 0  # the part that judges every item with replicates; NO_GROUP is the part that judges against everyone
MAP_DIMENSIONS = 6


class Model:
    """Made by `oddsift.fit`. It holds all preparation, detectors and calibration, and scoring changes none of them.

    `settings` are complete and checked. Nothing is learned from the items for which `excluded` is true.
    """

    def __init__(self, dataset: Dataset, settings: Mapping[str, Any], excluded: np.ndarray, work: RunContext) -> None:
        _require_enough(len(dataset), dataset.source.name)
        _require_variation(dataset)
        self.dataset, self.settings, self.excluded = dataset, settings, excluded
        self._kind, self._cache = KINDS[type(dataset.content)], work.cache
        self._is_named_test = settings["method"] in named_tests.LABELS
        self.learned_from = ~excluded
        if settings["reference_where"]:
            self.learned_from &= compute_condition_mask(dataset, settings["reference_where"])
        _require_enough(int(self.learned_from.sum()), "What remains to learn from")
        self._learning = work = replace(work, notes=[], fitted={})
        measured = self._kind.matching.measured(dataset.content, settings, work)
        self._codes = Codes(measured)
        self._found_codes: WeakKeyDictionary[Content, np.ndarray | None] = WeakKeyDictionary()
        self._content = self._without_codes(measured)
        self._everyone = self._kind.features(Subset(self._content, np.flatnonzero(self.learned_from)), settings, work)
        self._design_model = DesignModel(dataset, settings, self.learned_from, self._everyone, work)
        self._placing = DesignEncoder(self._find_levels(), self._content)
        self._regressions: WeakKeyDictionary[Content, RegressionResult] = WeakKeyDictionary()
        regression = self._design_model.regression
        self._is_regressed = bool(
            regression and not self._is_named_test and (regression.responses or regression.conditional)
        )
        if regression:
            self._regressions[self._content] = regression
        self._parts: dict[int, GroupModel] = {}

    @property
    def design(self) -> Design:
        return self._placing.levels.design

    def fit_parts(self, work: RunContext) -> Model:
        """Fit now what would otherwise be fitted for the first item that needs it."""
        for number in self._rows_of_parts(self._placing.levels.dataset_codes.groups):
            self._part(number, work)
        return self

    @limit_blas_threads()
    def score(self, new: Any, *, progress: Progress = ignore_progress, **options: Any) -> Result:
        """Judge each item of anything that `oddsift.read` takes, or of a Dataset, on its own.

        Without `options`, it is read as the data of the model was.
        """
        if not isinstance(new, Dataset):
            new = readers.read(new, options or self.dataset.comparison_options, progress, has_reference=True)
        return self.judge(new, np.zeros(len(new), bool), RunContext(self._cache, progress))

    def rank(self, work: RunContext) -> Result:
        """The model's own items, each learned one against the others."""
        pool = self.dataset if self._content is self.dataset.content else replace(self.dataset, content=self._content)
        return self._result(self.dataset, self._content, pool, self.excluded, work)

    def judge(self, new: Dataset, excluded: np.ndarray, work: RunContext) -> Result:
        content, model = self._meet(new, work)
        pool = _pooled(new, self.dataset, self._kind.matching.joined(content, model._content))
        result = replace(model._result(new, content, pool, excluded, work), reference_name=self.dataset.source.name)
        return flag_failed_runs(result, self.dataset)

    def compare(self, new: Dataset | None, work: RunContext) -> tuple[np.ndarray, np.ndarray]:
        """The standard score and q of each own or `new` item, without maps or reasons."""
        content, model = (self._content, self) if new is None else self._meet(new, work)
        standard, p = np.empty((2, len(content)))
        groups = model._encode_design(self.dataset if new is None else new, content, work)
        for number, rows in self._rows_of_parts(groups).items():
            judgement = GroupTests(self._kind, model._features(number, work), work).judge(Subset(content, rows), work)
            standard[rows], p[rows] = judgement.standard, judgement.p
        q = self._q(p, new is not None)
        return standard, np.where(np.isnan(q), standard <= TUKEY_FENCE, q)

    def _meet(self, new: Dataset, work: RunContext) -> tuple[Content, Model]:
        """The new content in this model's terms, and this model or, for a coarser axis, its twin on that axis."""
        try:
            if KINDS[type(new.content)].noun != self._kind.noun:
                raise ReferenceMismatchError(
                    f"the data is {KINDS[type(new.content)].noun} and the reference is {self._kind.noun}"
                )
            content, reference = self._kind.matching.aligned(new, self._content, work)
        except ReferenceMismatchError as why:
            raise OddsiftError(
                f"{new.source.name} cannot be scored against {self.dataset.source.name}: {why}."
            ) from None
        if reference is self._content:
            return self._without_codes(content), self
        moved = replace(self.dataset, content=reference)
        return content, work.cache.get(
            "twin", (self, reference), lambda: Model(moved, self.settings, self.excluded, work)
        )

    def _without_codes(self, content: Content) -> Content:
        found = self._codes.find(content)
        cleared = without_codes(content, found)
        self._found_codes[cleared] = found
        return cleared

    def _encode_design(self, dataset: Dataset, content: Content, work: RunContext) -> np.ndarray:
        """Return each item's group, after scoring the items of a table under the regression."""
        if self._design_model.regression and content not in self._regressions:
            self._regressions[content] = self._design_model.score(dataset, Subset.from_content(content), work)
        return self._placing.encode_dataset(dataset, content).groups

    def _find_levels(self) -> DesignEncoding:
        dataset, learned, levels = self.dataset, self.learned_from, self._design_model.levels
        design, fewest = levels.design, levels.min_group_size
        if self._is_named_test:
            design = named_tests.restrict_design(design, self.settings["method"])
            levels = DesignEncoding(dataset, design, learned, levels.min_group_size if design.dose else MIN_ITEM_COUNT)
        if levels.sizes.sum() >= MIN_ITEM_COUNT:
            return levels
        if design.guessed:
            return (
                levels
                if self._design_model.regression and not self._is_named_test
                else DesignEncoding(dataset, Design(), learned)
            )
        if design.series_axis:
            raise OddsiftError(
                f"No series of {dataset.source.name} has {fewest} different places along “{design.series_axis}” to "
                "learn from. Choose other columns."
            )
        raise OddsiftError(
            f"Too few items of {dataset.source.name} share their {format_column_names(design.grouping)}: a group needs "
            f"{levels.min_group_size} to learn from. Group by another column."
        )

    def _rows_of_parts(self, groups: np.ndarray) -> dict[int, np.ndarray]:
        """A named test is run on each group. Otherwise all groups are one part, which pools their spread."""
        if self._design_model.regression and not self._is_named_test:  # which predicts items without replicates too
            return {IN_A_GROUP: np.arange(len(groups))}
        return split_rows_by_group(
            groups if self._is_named_test and not self.design.dose else np.minimum(groups, IN_A_GROUP)
        )

    def _features(self, number: int, work: RunContext) -> Any:
        has_design = self._is_regressed if self._design_model.regression and not self._is_named_test else self.design
        if number == NO_GROUP or not has_design:
            return self._everyone
        if not self._is_named_test or self.design.dose:
            return build_designed_features(
                self._kind, self._everyone, self._placing, self._regressions.__getitem__, work
            )
        rows = np.flatnonzero(self.learned_from & (self._placing.levels.dataset_codes.groups == number))
        return self._kind.features(Subset(self._content, rows), self.settings, work)

    def _part(self, number: int, work: RunContext) -> GroupModel:
        if number not in self._parts:
            learning = replace(self._learning, progress=work.progress)
            self._parts[number] = GroupModel(self._kind, self._features(number, learning), learning)
        return self._parts[number]

    def _q(self, p: np.ndarray, against_reference: bool) -> np.ndarray:
        return p if self._is_named_test else rates.compute_q_values(p, against_reference)

    def _result(
        self, dataset: Dataset, content: Content, pool: Dataset, excluded: np.ndarray, work: RunContext
    ) -> Result:
        is_new, count = content is not self._content, len(dataset)
        levels, numbers = self._placing.levels, self._encode_design(dataset, content, work)
        standard, p, distances = np.empty(count), np.empty(count), np.empty((count, 2))
        told, judgements = [], []
        rows_of = self._rows_of_parts(numbers)
        groups = [self._part(number, work) for number in rows_of]
        for group, rows in zip(groups, rows_of.values(), strict=True):
            items = Subset(content, rows)
            judgements.append(judgement := group.judge(items, work))
            standard[rows], p[rows] = judgement.standard, judgement.p
            distances[rows] = group.place(items, judgement, work)
            told.append(format_reasons(group.facts(items, judgement, work), work.progress))
        reasons = pd.Index(pd.array(merge_by_rows(told, list(rows_of.values())), dtype="str"))
        keeps_own_score = self.settings["method"] != "auto" and not self._is_named_test and len(groups) == 1
        scores = next(iter(judgements[0].scorer_outputs.values())).scores if keeps_own_score else standard
        if keeps_own_score and not is_new:
            p = _falling_with(scores, p)
        q = self._q(p, is_new)
        # A flagged item inside both edges breaks a pattern that these axes cannot follow: a curve, or a cluster.
        distances[(q <= rates.get_default_rate(is_new)) & (distances <= 1).all(axis=1), 1] = 1.1
        coordinates, shares = self._map(content, work)
        self._everyone.record_notes(content, work)
        own_items = (count if is_new else 0, 0)
        unsuspected = np.zeros(len(self.dataset), bool)
        for group in groups:
            unsuspected[group.unsuspected.rows] = True
        on_curve, regression = self._on_curve(work), self._regressions.get(content)
        roles = self._design_model.schema.roles
        is_additive = bool(select_additive_factors(self.design, dataset, roles))  # then no item needs a replicate
        if not is_additive and (alone := dataset.ids[numbers == NO_GROUP].tolist()):
            requirement = f"{levels.min_group_size} with the same {format_column_names(self.design.grouping)}"
            requirement = f"a place on a series of {levels.min_group_size}" if self.design.series_axis else requirement
            work.note(f"Judged against all items, for want of {requirement}: {format_list(alone, 12)}.", warning=True)
        are_own = np.zeros(count, bool) if is_new else self.learned_from
        suspects = np.flatnonzero(q <= rates.get_second_tier_rate(rates.get_default_rate(is_new)))
        design, features = resolve_design(dataset, self.design), build_feature_matrix(content, coordinates, shares)
        is_compositional = isinstance(self._everyone, TableFeatures) and self._everyone.columns.is_compositional
        context = CheckContext(
            dataset,
            content,
            self.settings,
            build_check_schema(dataset, self.settings, self._design_model.schema, design, is_new),
            design,
            features,
            regression if features.are_cells and not is_compositional else None,
            suspects[np.argsort(p[suspects], kind="stable")],
            self._found_codes.get(content),
            work.note,
        )
        findings = run_checks(context, work.progress)
        has_no_rate = bool(np.isnan(p).any())
        return Result(
            dataset=dataset,
            pool=pool,
            settings=self.settings,
            base_scores=scores,
            lifts_flagged=not (keeps_own_score or has_no_rate),
            p=np.full(count, np.nan) if has_no_rate else p,
            q=np.full(count, np.nan) if has_no_rate else q,
            fixed_cutoffs=np.full(len(SENSITIVITIES) if has_no_rate else 0, TUKEY_FENCE),
            gross_fault_q=min(group.gross_fault_p_value for group in groups) * (1 if is_new else count),
            along=distances[:, 0],
            off=distances[:, 1],
            reasons=append_comparisons(reasons, dataset, numbers, levels, on_curve, are_own, roles),
            members=self._member_scores(judgements, list(rows_of.values()), count, is_new),
            embedding=coordinates[:, :MAP_DIMENSIONS].copy(),
            shares=shares[:MAP_DIMENSIONS],
            space=coordinates.astype(np.float32),
            learned_from=np.pad(self.learned_from, own_items),
            unsuspected=np.pad(unsuspected, own_items),
            groups=np.concatenate([numbers, levels.dataset_codes.groups]) if is_new else numbers,
            design=self.design,
            on_curves=bool(on_curve.any()),
            excluded=excluded,
            steps=(
                *self._everyone.steps(),
                *self._design_steps(groups[-1], is_new),
                *describe_methods(groups[-1], len(groups) > 2),
            ),
            citations=collect_citations(groups[-1], is_new),
            notes=tuple(dict.fromkeys([*work.notes, *self._learning.notes])),
            findings=findings,
            schema=self._design_model.schema,
            regression=regression.append(self._regressions[self._content]) if regression and is_new else regression,
            losses=groups[-1].losses,
            fitted={**self._learning.fitted, **work.fitted},
        )

    def _map(self, content: Content, work: RunContext) -> tuple[np.ndarray, np.ndarray]:
        """The coordinates of these items, followed by the model's own if they are others."""
        features, parts = self._everyone, []
        embedding = features.space(features.main, work).embedding
        for each in dict.fromkeys([content, self._content]):
            work.progress("Drawing the map")
            parts.append(embedding.coordinates(features.get_rows(features.main, Subset.from_content(each), work)))
        return np.concatenate(parts) if len(parts) > 1 else parts[0], embedding.shares

    def _member_scores(
        self, judgements: list[EnsembleScores], rows: list[np.ndarray], count: int, is_new: bool
    ) -> tuple[MemberScores, ...]:
        members = []
        for label in dict.fromkeys(label for judgement in judgements for label in judgement.scorer_outputs):
            standard, p = np.zeros(count), np.ones(count)
            outcomes = [
                (own, each.scorer_outputs[label])
                for own, each in zip(rows, judgements, strict=True)
                if label in each.scorer_outputs
            ]
            for own, outcome in outcomes:
                standard[own], p[own] = outcome.standard, np.nan if outcome.p is None else outcome.p
            members.append(MemberScores(label, standard, np.zeros(0) if np.isnan(p).any() else self._q(p, is_new)))
        return tuple(members)

    def _design_steps(self, part: GroupModel, is_new: bool) -> list[str]:
        steps = [f"What is normal was learned from {self.dataset.source.name}."] if is_new else []
        if condition := self.settings["reference_where"]:
            steps.append(
                f"Only the {format_count(int(self.learned_from.sum()), 'item')} with {condition} defined what is "
                "normal."
            )
        if self.excluded.any():
            steps.append(f"Nothing was learned from the excluded items ({self.excluded.sum():,}).")
        if self.design:
            chosen = "was recognised from the data" if self.design.guessed else "was given"
            steps.append(f"The design ({format_column_names(self.design.columns)}) {chosen}.")
        return steps + (part.features.steps() if isinstance(part.features, Designed) else [])

    def _on_curve(self, work: RunContext) -> np.ndarray:
        """For each group: its expectation is a dose curve. Says where no curve fits."""
        levels, regression = self._placing.levels, self._design_model.regression
        if not (regression and self.design.dose):
            return np.zeros(len(levels), bool)
        if self._is_named_test:  # ROUT fits its curve to every series
            return np.asarray(levels.series >= 0)
        counts = np.bincount(levels.dataset_codes.groups + 1, regression.on_dose_curve.any(axis=1), len(levels) + 1)
        on_curve = (counts[1:] > 0) & (levels.series >= 0)
        if (misfit := (levels.series >= 0) & ~on_curve).any():
            series = dict.fromkeys(format_group_names(levels.labels()[list(self.design.conditions)][misfit]))
            which = f" for {format_list(list(series))}" if self.design.conditions else ""
            work.note(f"Neither a line nor a logistic curve fits the doses{which}, so a smooth curve was used.", True)
        return on_curve


def _require_enough(count: int, name: str) -> None:
    if count < MIN_ITEM_COUNT:
        raise OddsiftError(
            f"{name} has only {format_count(count, 'item')}; "
            f"at least {MIN_ITEM_COUNT} are needed to say what is normal."
        )


def _require_variation(dataset: Dataset) -> None:
    """A table of constants can be read, because it can be scored against a reference, but nothing can be fitted."""
    if isinstance(dataset.content, Table) and not dataset.content.names:
        raise OddsiftError(
            f"{dataset.source.name} has no column of measurements that varies: every column is text, constant, a "
            "counter or an id. Compare it with a reference, or choose the columns to analyse."
        )


def _falling_with(scores: np.ndarray, p: np.ndarray) -> np.ndarray:
    """Suspects and the other items are tested under slightly different fits; a higher score never gets a higher p."""
    order, levelled = np.argsort(-scores, kind="stable"), np.empty(len(p))
    levelled[order] = np.maximum.accumulate(p[order])
    return levelled


def _pooled(dataset: Dataset, reference: Dataset, content: Content) -> Dataset:
    renamed = {name: find_column(dataset, name) or name for name in reference.annotations}
    theirs = reference.columns.rename(columns=renamed)
    both = pd.concat([dataset.columns, theirs.loc[:, ~theirs.columns.duplicated()]], ignore_index=True)
    columns = both[dataset.columns.columns]
    # A column of numbers in one file and of text in the other becomes text.
    mixed = [name for name, dtype in columns.dtypes.items() if dtype == np.dtype(object)]
    columns = columns.assign(**{name: format_labels(columns[name]) for name in mixed})
    return replace(dataset, content=content, ids=dataset.ids.append(reference.ids), columns=columns, sheet=None)

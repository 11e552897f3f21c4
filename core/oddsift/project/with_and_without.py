"""Each group's statistics, and the differences between groups, with everything and without what is excluded."""

import itertools
from dataclasses import dataclass

import numpy as np
import pandas as pd

from oddsift.checks.cells import Codes
from oddsift.data import Dataset, Table
from oddsift.data.correction import iter_corrections
from oddsift.data.labels import encode_levels, find_column, parse_amounts
from oddsift.design.candidates import Annotation, encode_annotations
from oddsift.design.levels import combine_codes
from oddsift.project.project import Project
from oddsift.results.design_texts import format_group_names
from oddsift.results.result import Result
from oddsift.schema import lexicon
from oddsift.schema.inference import infer_schema
from oddsift.schema.roles import ColumnRole

CONFIDENCE = 0.95
SIDES = ("all", "without")
MOST_FOR_ALL_PAIRS = 4  # levels of a column; with more, each is compared with the control, or else the first
MAX_INFERRED_LEVEL_COUNT, MIN_REPLICATE_COUNT = 12, 3
MOST_GROUPS = 50  # with more, only those that lose something are listed


@dataclass(frozen=True, eq=False)
class WithAndWithout:
    """Each statistic has a column for each of SIDES, such as `mean_all` and `mean_without`.

    Only a table has measurements. Other data has one row of counts a group, and no differences.
    """

    by: tuple[str, ...]
    groups: pd.DataFrame  # measurement, group; n, mean, sd, median; changed
    differences: pd.DataFrame  # measurement, group, against; difference, low, high; changed, hangs
    has_exclusions: bool
    has_measurements: bool
    moves_a_curve: bool = False  # a dose curve was fitted through something that is excluded

    def most_changed_first(self) -> list[str]:
        """The measurements: first those on which a conclusion hangs, then by how far a mean moves, in SDs."""
        groups, hanging = self.groups, self.differences.loc[self.differences["hangs"], "measurement"]
        shifts = ((groups["mean_all"] - groups["mean_without"]).abs() / groups["sd_without"]).fillna(0)
        largest = shifts.groupby(groups["measurement"], sort=False).max()
        names = largest.sort_values(ascending=False, kind="stable").index
        return list(dict.fromkeys([*names[names.isin(hanging)], *names]))


def with_and_without(project: Project) -> WithAndWithout:
    """Both sides have the corrections. Neither counts a code such as -999."""
    dataset, excluded = project.dataset, project.excluded
    by = compared_by(project)
    groups, labels = _groups(dataset, by)
    measurements, everything, remaining = _values(dataset)
    remaining = np.where(excluded[:, None], np.nan, remaining)
    sides = [_statistics(values, groups) for values in (everything, remaining)]
    changed = sides[0]["n"] != sides[1]["n"]
    is_listed = changed.any(axis=1) | (len(labels) <= MOST_GROUPS)
    named = format_group_names(labels) if by else np.array(["All items"], object)
    listed = np.flatnonzero(is_listed)
    summary = _frame(measurements, {"group": named[listed]}, [_at(side, listed) for side in sides])
    summary["changed"] = changed[listed].ravel(order="F")
    has_measurements = any(measurements)
    pairs = _pairs(labels) if has_measurements else np.zeros((0, 2), int)
    own, other = pairs[is_listed[pairs].any(axis=1)].T
    intervals = [_welch(_at(side, own), _at(side, other)) for side in sides]
    differences = _frame(measurements, {"group": named[own], "against": named[other]}, intervals)
    differences["changed"] = (changed[own] | changed[other]).ravel(order="F")
    differences["hangs"] = conclusion(differences, "all") != conclusion(differences, "without")
    moves_a_curve = _has_a_dose(project.result, (np.isnan(remaining) & ~np.isnan(everything)).any(axis=1))
    has_exclusions = bool(changed.any() or excluded.any())
    return WithAndWithout(by, summary, differences, has_exclusions, has_measurements, moves_a_curve)


def _has_a_dose(result: Result, items: np.ndarray) -> bool:
    """One of the items for which this mask is true lies on a dose curve."""
    if not (result.on_curves and result.design.dose and find_column(result.dataset, result.design.dose)):
        return False
    codes, labels = encode_levels(result.dataset, result.design.dose)
    return bool(np.isfinite(parse_amounts(labels)[codes[items]]).any())


def conclusion(differences: pd.DataFrame, side: str) -> np.ndarray:
    """1 where the interval lies above zero, -1 where below, and 0 where it includes zero or cannot be had."""
    return (differences[f"low_{side}"] > 0).to_numpy(int) - (differences[f"high_{side}"] < 0).to_numpy(int)


def compared_by(project: Project) -> tuple[str, ...]:
    """The user's choice, or else the design's groups, divided further by a column that looks like a treatment.

    A treatment whose effect is in doubt is no part of a recognised design, and is where an exclusion matters most.
    """
    dataset, choices = project.result.dataset, (project.review.study.compared_by, project.result.design.grouping)
    chosen, designed = (tuple(name for name in columns if find_column(dataset, name)) for columns in choices)
    if chosen:
        return chosen
    groups = _groups(dataset, designed)[0]
    annotations = encode_annotations(dataset, infer_schema(dataset, {}, np.ones(len(dataset), bool)))
    others = [each for each in annotations if _divides(each, groups)]
    treatments = [each for each in others if _has_control(each.labels)]
    treatments += [each for each in others if lexicon.is_condition_header(each.name)] + ([] if designed else others)
    return (*designed, treatments[0].name) if treatments else designed


def _divides(annotation: Annotation, groups: np.ndarray) -> bool:
    """Each of its few levels occurs in each group, and mostly with replicates."""
    if (
        annotation.role not in (ColumnRole.FACTOR, ColumnRole.SUBJECT)
        or len(annotation.labels) > MAX_INFERRED_LEVEL_COUNT
    ):
        return False
    sizes = np.bincount(combine_codes(np.column_stack([groups, annotation.codes])))
    return bool(len(sizes) == (groups.max() + 1) * len(annotation.labels) and np.median(sizes) >= MIN_REPLICATE_COUNT)


def _has_control(labels: pd.Index) -> bool:
    return any(map(lexicon.is_control_group, labels))


def _groups(dataset: Dataset, by: tuple[str, ...]) -> tuple[np.ndarray, pd.DataFrame]:
    """Each item's group, and each group's labels."""
    levels = {name: encode_levels(dataset, name) for name in by}
    groups = combine_codes(np.array([codes for codes, _ in levels.values()], int).reshape(-1, len(dataset)).T)
    firsts = np.unique(groups, return_index=True)[1]
    labels = {name: texts[codes[firsts]] for name, (codes, texts) in levels.items()}
    return groups, pd.DataFrame(labels, index=pd.RangeIndex(len(firsts)))


def _values(dataset: Dataset) -> tuple[list[str], np.ndarray, np.ndarray]:
    """The measurements, their values with the single excluded ones put back, and their values as they are."""
    table, original = dataset.content, dataset.as_read.content
    if type(table) is not Table or type(original) is not Table or len(table.levels) == len(table.names):
        return [""], np.zeros((len(dataset), 1)), np.zeros((len(dataset), 1))
    everything = table.values.copy()
    for item, correction in iter_corrections(dataset.applied):
        if correction.excludes and correction.column in table.names and correction.column in original.names:
            place = table.names.index(correction.column)
            everything[item, place] = original.values[item, original.names.index(correction.column)]
    restored = Table(table.names, everything)
    if (codes := Codes(restored).find(restored)) is not None:
        everything[codes] = np.nan
    remaining = np.where(np.isnan(table.values), np.nan, everything)
    count = len(table.names) - len(table.levels)
    return list(table.names[:count]), everything[:, :count], remaining[:, :count]


def _statistics(values: np.ndarray, groups: np.ndarray) -> dict[str, np.ndarray]:
    """Each is (groups, measurements)."""
    grouped = pd.DataFrame(values, copy=False).groupby(groups)
    frames = {"n": grouped.count(), "mean": grouped.mean(), "sd": grouped.std(), "median": grouped.median()}
    return {name: frame.to_numpy() for name, frame in frames.items()}


def _at(statistics: dict[str, np.ndarray], groups: np.ndarray) -> dict[str, np.ndarray]:
    return {name: values[groups] for name, values in statistics.items()}


def _pairs(labels: pd.DataFrame) -> np.ndarray:
    """(pairs, 2): a group, and the one that it is compared with. They differ in one column alone."""
    pairs = []
    for column in [name for name in labels.columns if not lexicon.is_analyte_header(name)] or labels.columns:
        others = [pd.factorize(labels[name])[0] for name in labels.columns if name != column]
        strata = combine_codes(np.array(others, int).reshape(-1, len(labels)).T)
        own, named = labels[column].tolist(), np.flatnonzero(labels[column] != "")
        for _, alike in pd.Series(named).groupby(strata[named]):
            first, *rest = sorted(alike, key=lambda group: not lexicon.is_control_group(own[group]))
            pairs += [(group, first) for group in rest]
            if len(alike) <= MOST_FOR_ALL_PAIRS:
                pairs += [(later, earlier) for earlier, later in itertools.combinations(rest, 2)]
    return np.array(pairs, int).reshape(-1, 2)


def _welch(own: dict[str, np.ndarray], other: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The difference of two means, with an interval that does not take their spreads to be equal."""
    from scipy.special import stdtrit

    difference = own["mean"] - other["mean"]
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        first, second = (group["sd"] ** 2 / group["n"] for group in (own, other))
        welch_df = (first + second) ** 2 / (first**2 / (own["n"] - 1) + second**2 / (other["n"] - 1))
        margin = stdtrit(welch_df, (1 + CONFIDENCE) / 2) * np.sqrt(first + second)
    return {"difference": difference, "low": difference - margin, "high": difference + margin}


def _frame(measurements: list[str], labels: dict[str, np.ndarray], sides: list[dict[str, np.ndarray]]) -> pd.DataFrame:
    """A row for each measurement and label."""
    columns = {"measurement": np.array(measurements, object).repeat(len(labels["group"]))}
    columns |= {name: np.tile(texts, len(measurements)) for name, texts in labels.items()}
    for side, statistics in zip(SIDES, sides, strict=True):
        columns |= {f"{name}_{side}": values.ravel(order="F") for name, values in statistics.items()}
    return pd.DataFrame(columns)

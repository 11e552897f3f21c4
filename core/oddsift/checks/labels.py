"""Labels that are wrong, or spelled another way."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher

import numpy as np
import pandas as pd
from scipy import special

from oddsift.calibration import constants
from oddsift.checks.context import MAX_CANDIDATE_COUNT, CheckContext
from oddsift.checks.entry_errors import ERROR_Z_THRESHOLD, INLIER_Z_THRESHOLD, MAX_FINDING_COUNT
from oddsift.checks.mislabelled_samples import MIN_GROUP_SIZE, MislabelledSample, find_mislabelled_samples
from oddsift.data import Profiles
from oddsift.data.design import ID, POSITIONAL_COLUMNS, STEM, VIRTUAL_COLUMNS
from oddsift.data.labels import is_genotype
from oddsift.design.levels import NO_GROUP
from oddsift.regression.effects import Factor
from oddsift.results.finding import Edit, Finding

MAX_COMPARED_COUNT = 100  # of the commonest labels, and as many of the rarest, are compared in pairs
_LOOK_ALIKES = str.maketrans("0", "o")
# With one informative feature and more groups than this, a wrong value would often fall in another group by chance.
MAX_GROUP_COUNT_FOR_ONE_FEATURE = 3
MAX_ALTERNATIVE_COUNT = 12  # likewise with any number of features
MIN_SPELLING_SIMILARITY = 0.8
MIN_WORD_LENGTH = 5
MIN_FREQUENCY_RATIO = 3  # of a label to its misspelling


def find_wrong_labels(context: CheckContext) -> list[Finding]:
    """An item that is far from its own group, and ordinary in one that differs from it in a single condition."""
    conditions = [name for name in context.design.conditions if name != ID and name not in POSITIONAL_COLUMNS]
    if not conditions or context.design.dose or context.design.series_axis or len(context.levels) < 2:
        return []
    labels, groups, findings = context.levels.labels(), context.levels.dataset_codes.groups[context.rows], []
    for row, other, is_between in (
        find_mislabelled_samples(context) if isinstance(context.content, Profiles) else _find_mislabelled_items(context)
    ):
        own, item = labels.iloc[groups[row]], context.rows[[row]]
        differing = labels.columns[own != labels.iloc[other]].tolist()
        name = differing[0]
        facts = {"label": own[name], "looks_like": labels[name][other]}
        if len(differing) > 1 or name not in conditions or not all(facts.values()):
            continue
        if name == STEM or is_between:
            columns = () if name == STEM else (name,)
            findings.append(Finding("label", item, columns, facts | {"is_between": is_between}, view="map"))
        else:
            fix = (Edit(int(item[0]), name, facts["looks_like"]),)
            findings.append(Finding("label", item, (name,), facts, view="groups", fix=fix))
    return findings[:MAX_FINDING_COUNT]


def _find_mislabelled_items(context: CheckContext) -> Iterator[MislabelledSample]:
    residuals, groups, labels = (
        context.residuals,
        context.levels.dataset_codes.groups[context.rows],
        context.levels.labels(),
    )
    standard, observed_counts = (
        np.nan_to_num(residuals.studentized),
        (~np.isnan(residuals.studentized)).sum(axis=1).clip(1),
    )
    p, unusual = (
        special.chdtrc(observed_counts, (standard**2).sum(axis=1)),
        (np.abs(standard) > INLIER_Z_THRESHOLD).sum(axis=1),
    )
    # A long tail may keep an item from being flagged, but seldom throws two of its values towards one other group.
    is_candidate = np.isin(context.rows, context.outlier_candidates) | (
        (unusual > 1) & (np.abs(standard) > ERROR_Z_THRESHOLD).any(axis=1)
    )
    is_informative = (unusual > 1) | (len(labels) <= MAX_GROUP_COUNT_FOR_ONE_FEATURE) | (not context.features.are_cells)
    far = np.flatnonzero((p * len(p) <= constants.FINDING_ALPHA) & (groups != NO_GROUP) & is_candidate & is_informative)
    if not len(far):
        return
    members, names = Factor(groups + 1, len(labels) + 1), labels.to_numpy()
    centres, are_enough = members.medians(residuals.centres)[1:], members.sizes[1:] >= MIN_GROUP_SIZE
    for row in far[np.argsort(p[far], kind="stable")][:MAX_CANDIDATE_COUNT].tolist():
        own = groups[row]
        others = np.flatnonzero(((names != names[own]).sum(axis=1) == 1) & are_enough)
        if not are_enough[own] or not 0 < len(others) < MAX_ALTERNATIVE_COUNT:
            continue
        there = np.nan_to_num(residuals.studentized[row] - (centres[others] - centres[own]) / residuals.scales[row])
        squares = (there**2).sum(axis=1)
        is_ordinary = special.chdtrc(observed_counts[row], squares.min()) > constants.FINDING_ALPHA / 5
        if is_ordinary and squares.min() < (standard[row] ** 2).sum() / 3:
            yield MislabelledSample(row, int(others[squares.argmin()]))


def find_misspelled_labels(context: CheckContext) -> list[Finding]:
    findings = []
    for annotation in context.annotations:
        if annotation.name in VIRTUAL_COLUMNS:
            continue
        cells = context.dataset.columns[annotation.name]
        counts = cells.value_counts() if cells.dtype == "str" else pd.Series()
        spellings = list(zip(counts.index, counts.tolist(), strict=True))
        del spellings[MAX_COMPARED_COUNT:-MAX_COMPARED_COUNT]
        for position, (rare, few) in enumerate(spellings):
            usual = next((text for text, many in spellings[:position] if _is_misspelled(rare, few, text, many)), None)
            if usual is not None and not is_genotype(rare):
                items = np.flatnonzero(cells == rare)
                facts = {"label": rare, "usual": usual, "is_merged": rare.casefold() == usual.casefold()}
                fix = tuple(Edit(item, annotation.name, usual) for item in items.tolist())
                findings.append(Finding("label", items, (annotation.name,), facts, fix=fix))
    return findings[:MAX_FINDING_COUNT]


def _is_misspelled(rare: str, few: int, usual: str, many: int) -> bool:
    """“Dose 1” and “Dose 2”, “KO+” and “KO-”, “male” and “female”, or “Drug A” and “Drug B” are different labels."""
    one, other = (re.sub(r"[\s_]|(?<=[a-z])[-.](?=\w)|\.$", "", text.casefold()) for text in (rare, usual))
    if one == other:
        return len(one) > 1 or one in "mf"
    if few * MIN_FREQUENCY_RATIO > many or few > 2 or abs(len(one) - len(other)) > 1:
        return False
    if len(one) > 1 and one.translate(_LOOK_ALIKES) == other.translate(_LOOK_ALIKES):
        return True
    exchanged = (one[:index] + one[index + 1] + one[index] + one[index + 2 :] for index in range(len(one) - 1))
    if one.isalpha() and len(one) > 2 and other in exchanged:
        return True
    differing = set(rare.casefold().split()) ^ set(usual.casefold().split())
    are_words = all(word.isalpha() and len(word) >= MIN_WORD_LENGTH for word in differing)
    if not are_words or len(differing) != 2:
        return False
    return SequenceMatcher(None, min(differing), max(differing)).ratio() >= MIN_SPELLING_SIMILARITY

"""The methods side by side, and how well each finds items whose labels are known."""

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from oddsift import api
from oddsift.cache import Cache
from oddsift.errors import OddsiftError
from oddsift.model import named_tests
from oddsift.model.options import METHOD, get_applicable_settings, merge_settings
from oddsift.progress import Progress, ignore_progress
from oddsift.results.result import MemberScores, Result
from oddsift.wording import format_cell
from oddsift.work import RunContext


def compare_methods(
    result: Result,
    reference: api.Reference | None = None,
    progress: Progress = ignore_progress,
    cache: Cache | None = None,
) -> tuple[MemberScores, ...]:
    """Every method's standard scores on the same data, reference and groups, without the tests that do not apply."""
    dataset = result.dataset if reference else result.pool  # as it was measured
    work, members = RunContext(cache or Cache(result.fitted), progress), []
    common_settings = {setting.name: result.settings.get(setting.name) for setting in get_applicable_settings(dataset)}
    for method, label in METHOD.choices.items():
        settings = merge_settings(
            dataset, result.settings if method == result.settings["method"] else common_settings, {"method": method}
        )
        try:
            model = api.build_model(dataset, settings, reference, result.excluded, work)
            scores, q = model.compare(dataset if reference else None, work)
        except OddsiftError:
            if method in named_tests.LABELS:
                continue
            raise
        members.append(MemberScores(label.removesuffix(" (recommended)"), scores, q))
    return tuple(members)


def evaluate_methods(members: Sequence[MemberScores], labels: pd.Series, odd_values: Collection[str]) -> pd.DataFrame:
    """ROC-AUC, and the precision among as many top ranks as there are odd items. Unlabelled items do not count."""
    labelled_mask = labels.notna().to_numpy()
    requested_labels = set(map(str, odd_values))  # as typed: the label 1 is held as 1.0
    outlier_labels = [
        label for label in labels.dropna().unique() if requested_labels & {str(label), format_cell(label)}
    ]
    outlier_mask = labels.isin(outlier_labels).to_numpy()[labelled_mask]
    outlier_count = int(outlier_mask.sum())
    if outlier_count in (0, len(outlier_mask)):
        raise OddsiftError("The labels must mark some items as odd and some as normal.")
    rows = []
    for member in members:
        scores = member.scores[labelled_mask]
        ranks = pd.Series(scores).rank().to_numpy()
        roc_auc = (ranks[outlier_mask].mean() - (outlier_count + 1) / 2) / (len(outlier_mask) - outlier_count)
        rows.append((member.label, roc_auc, outlier_mask[np.argsort(-scores, kind="stable")[:outlier_count]].mean()))
    return pd.DataFrame(rows, columns=["label", "roc_auc", "precision"])

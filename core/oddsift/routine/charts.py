"""A reference's history as Levey-Jennings charts, with the breaches of the control rules."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from oddsift.data.labels import normalize_column_name
from oddsift.routine import westgard
from oddsift.routine.history import HistoryResults
from oddsift.routine.limits import ControlLimits
from oddsift.routine.references import SavedReference
from oddsift.routine.westgard import Breach

DEFAULT_RESULT_COUNT = 100  # false alarms accumulate over a long history


@dataclass(frozen=True, eq=False)
class Chart:
    """One measurement of one group. Results that lack it are left out, and do not end a streak."""

    limits: ControlLimits
    is_score: bool
    about: pd.DataFrame  # a row for each point, as in `Results`, with its `run`
    values: np.ndarray
    breaches: tuple[Breach, ...]  # oldest first

    @property
    def title(self) -> str:
        return f"{self.limits.measurement} ({self.limits.group})" if self.limits.group else self.limits.measurement

    @property
    def z(self) -> np.ndarray:
        return self.limits.z(self.values)

    @property
    def rejections(self) -> list[Breach]:
        return [breach for breach in self.breaches if breach.rule != westgard.WARNING_RULE]

    @property
    def expected_rejections(self) -> float:
        return westgard.compute_expected_breach_count(self.about["run"].to_numpy(), self.limits.count, self.is_score)

    def is_current(self, breach: Breach) -> bool:
        """Return whether `breach` extends into this chart's latest run."""
        runs = self.about["run"].to_numpy()
        return bool(runs[breach.points[-1]] == runs[-1])


@dataclass(frozen=True, eq=False)
class ControlCharts:
    reference: SavedReference
    results: HistoryResults
    charts: tuple[Chart, ...]
    uncharted_count: int  # results in groups for which the reference has no limits

    @property
    def out_of_control_charts(self) -> list[Chart]:
        """The charts whose latest run violates a rejection rule."""
        return [chart for chart in self.charts if any(map(chart.is_current, chart.rejections))]


def build_control_charts(reference: SavedReference, latest: int = DEFAULT_RESULT_COUNT) -> ControlCharts:
    results, charting = reference.history.results(latest), reference.charting
    # A run is the set of results with the same file and day.
    runs = results.about.groupby(["file_number", results.about["time"].dt.normalize()]).ngroup()
    metadata, groups = results.about.assign(run=runs), results.about["group"].map(normalize_column_name)
    charts, is_score = [], not charting.measurements
    for limits in charting.limits:
        column = results.values[limits.measurement]
        point_mask = (groups == normalize_column_name(limits.group)) & column.notna()
        values = column[point_mask].to_numpy()
        breaches = westgard.find_breaches(limits.z(values), runs[point_mask].to_numpy(), is_score)
        charts.append(Chart(limits, is_score, metadata[point_mask].reset_index(drop=True), values, tuple(breaches)))
    has_limits = groups.isin({normalize_column_name(limits.group) for limits in charting.limits})
    return ControlCharts(reference, results, tuple(charts), int((~has_limits).sum()))

"""User-facing texts about control charts."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np

from oddsift.project import Project
from oddsift.routine.charts import DEFAULT_RESULT_COUNT, Chart, ControlCharts, build_control_charts
from oddsift.routine.history import MAX_ITEMS_PER_FILE
from oddsift.routine.references import SavedReference
from oddsift.routine.westgard import RANGE_RULE, REJECTION_RULES, STREAKS, WARNING_RULE, Breach
from oddsift.wording import format_count, format_list, format_number, select_plural_form

RECOMMENDED_ITEM_COUNT = 20  # the conventional minimum number of control results for setting limits
MIN_REPORTED_FALSE_ALARMS = 0.2  # expected false alarms in one file, above which they are mentioned
RULE_DESCRIPTIONS = {
    "1-2s": "One result beyond 2 SD. Only a warning: about 1 good result in 20 does this.",
    "1-3s": "One result beyond 3 SD. Points to a blunder, or to a large error.",
    "2-2s": "Two results in a row beyond 2 SD on the same side. Points to a shift.",
    "R-4s": "In one run, one result above +2 SD and another below −2 SD. Points to more scatter.",
    "4-1s": "Four results in a row beyond 1 SD on the same side. Points to a shift.",
    "10x": "Ten results in a row on the same side of the mean. Points to a small, lasting shift.",
}
CHART_HELP_TEXT = (
    "Flags and rules are separate checks. A flag weighs all of an item's measurements together, at a stated error "
    "rate. The Westgard rules take each chart alone, so false alarms grow with the number of charts and results. "
    "What chance alone would give assumes independent results that scatter normally, as the reference's did. "
    "A run is what one file holds of one day, and a streak that goes on counts as one breach."
)


@dataclass(frozen=True, eq=False)
class RuleFinding:
    """The latest breach of one rule on one chart."""

    chart: Chart
    breach: Breach
    is_current: bool
    text: str

    @property
    def is_warning(self) -> bool:
        return self.breach.rule == WARNING_RULE

    @property
    def standing(self) -> str:
        return "Warning" if self.is_warning else "Latest run" if self.is_current else "Earlier"


def collect_rule_findings(control: ControlCharts) -> list[RuleFinding]:
    """Return the breaches in the latest run, then its warnings, then earlier breaches, newest first."""
    findings = [finding for chart in control.charts for finding in _collect_chart_findings(chart)]
    findings.sort(key=lambda finding: finding.chart.about["time"][finding.breach.points[-1]], reverse=True)
    return sorted(findings, key=lambda finding: (not finding.is_current, finding.is_warning))


def format_headline(control: ControlCharts) -> str:
    if not control.results.total:
        return "Nothing has been charted against this reference yet"
    if missing_names := find_missing_readings(control, control.results.about["file_number"].iloc[-1]):
        return f"The latest run has failed: it has no reading of {format_list(missing_names, 3)}"
    if not any(len(chart.values) for chart in control.charts):
        return "None of the results has limits to be charted against"
    if violated_titles := [chart.title for chart in control.out_of_control_charts]:
        return f"The latest run breaks a control rule for {format_list(violated_titles, 3)}"
    return "The latest run breaks no control rule"


def find_missing_readings(control: ControlCharts, file_number: int) -> list[str]:
    """Return the charted measurements that flagged items of the file's last day lack. No chart has a point for them."""
    metadata = control.results.about
    days = metadata["time"].dt.normalize().where(metadata["file_number"] == file_number)
    missing_mask = control.results.values[(days == days.max()) & metadata["flagged"]].isna().any()
    charted_names = {chart.limits.measurement for chart in control.charts}
    return [name for name in missing_mask.index[missing_mask] if name in charted_names]


def format_false_alarm_summary(control: ControlCharts) -> str:
    """Return text that compares the observed number of breaches with the expected number of false alarms."""
    charts = [chart for chart in control.charts if len(chart.values)]
    if not charts:
        return ""
    observed_count = sum(len(chart.rejections) for chart in charts)
    expected = sum(chart.expected_rejections for chart in charts)
    shown_count, total = len(control.results.about), control.results.total
    results = (
        format_count(shown_count, "result")
        if shown_count == total
        else f"the latest {shown_count:,} of {total:,} results"
    )
    expected_text = _format_approximate(expected)
    runs = max(chart.about["run"].nunique() for chart in charts)
    if runs > 1 and expected:
        is_rare = runs / expected >= 1.5
        expected_text += (
            f", or one in every {runs / expected:,.0f} runs" if is_rare else ", so expect some in most runs"
        )
    return (
        f"{format_count(observed_count, 'breach', 'breaches') if observed_count else 'No breach'} of a rule in "
        f"{results} on "
        f"{format_count(len(charts), 'chart')}. With nothing wrong, chance alone would give {expected_text}."
    )


def collect_cautions(control: ControlCharts) -> list[str]:
    """Return caveats on the reliability of the charts."""
    charting, messages = control.reference.charting, []
    if (
        min_count := min((limits.count for limits in charting.limits), default=RECOMMENDED_ITEM_COUNT)
    ) < RECOMMENDED_ITEM_COUNT:
        messages.append(
            f"Some limits rest on only {min_count} items; {RECOMMENDED_ITEM_COUNT} or more make them dependable."
        )
    if not charting.measurements:
        messages.append(
            "Only high scores count. Scores are not quite normal, so false alarms can be several times that."
        )
    if control.uncharted_count:
        messages.append(
            f"Not charted, for want of limits for their group: {format_count(control.uncharted_count, 'result')}."
        )
    return messages


def format_date_origin(control: ControlCharts) -> str:
    column, dated_mask = control.reference.charting.date_column, control.results.about["is_dated"]
    if column is None or (len(dated_mask) and not dated_mask.any()):
        return "Each result is dated by when its file was written."
    return f"Dates come from the column “{column.name}”" + ("." if dated_mask.all() else ", or else from the file.")


def format_description(reference: SavedReference) -> str:
    return f"{format_count(reference.items, 'item')} of {reference.source}, saved on {format_day(reference.saved)}"


def collect_flagged_cautions(project: Project) -> list[str]:
    """Return a caveat if `project`, which is about to become a reference, has flagged items."""
    flagged = project.result.dataset.ids[project.result.flagged & ~project.excluded].tolist()
    if not flagged or project.reference:
        return []
    verb, subject = (
        select_plural_form(len(flagged), "stands", "stand"),
        select_plural_form(len(flagged), "it is", "they are"),
    )
    return [f"{format_list(flagged)} {verb} out, so {subject} left out of the charts' limits."]


def summarize_entry(reference: SavedReference, count: int) -> tuple[str, bool]:
    """Return a message on the file whose `count` items were just recorded, and whether its run failed a check."""
    if not count:
        return f"There is nothing new here for the history of “{reference.name}”.", False
    if count > MAX_ITEMS_PER_FILE:
        return f"The history of “{reference.name}” lists this file, but it has too many items to chart.", False
    message = f"{format_count(count, 'item')} went into the history of “{reference.name}”."
    control, violated_titles, observed_count, expected = (
        build_control_charts(reference, count + DEFAULT_RESULT_COUNT),
        [],
        0,
        0.0,
    )
    is_wholly_charted = (control.results.about["file_number"] == control.results.newest_file).sum() == count
    for chart in control.charts:
        file_mask = chart.about["file_number"].to_numpy() == control.results.newest_file
        rules = [breach.rule for breach in chart.rejections if file_mask[breach.points].any()]
        observed_count += len(rules)
        expected += chart.expected_rejections * file_mask.sum() / max(len(file_mask), 1)
        if rules:
            violated_titles.append(f"{chart.title} ({', '.join(rule for rule in REJECTION_RULES if rule in rules)})")
    if missing_names := find_missing_readings(control, control.results.newest_file):
        message += f" The run has failed: it has no reading of {format_list(missing_names, 3)}."
    if violated_titles:
        message += f" Control rules are broken for {format_list(violated_titles, 3)}."
        if expected > MIN_REPORTED_FALSE_ALARMS:
            observed_text = format_count(observed_count, "breach", "breaches")
            message += f" That is {observed_text}, where chance alone would give {_format_approximate(expected)}."
    elif is_wholly_charted and not (control.uncharted_count or missing_names):
        message += " No control rule is broken."
    return message, bool(violated_titles or missing_names)


def format_limits(chart: Chart) -> str:
    limits = chart.limits
    if chart.is_score:
        return f"Limits from {limits.count:,} good items, on a scale that draws in high scores."
    decimal_count = limits.places + 1
    mean_text, sd_text = format_number(limits.mean, decimal_count), format_number(limits.sd, decimal_count)
    return f"Mean {mean_text} and SD {sd_text}, from {limits.count:,} good items."


def format_point(chart: Chart, point: int) -> str:
    z = chart.z[point]
    value = format_number(chart.values[point], chart.limits.places)
    return f"{value}, {abs(z):,.1f} SD {'above' if z > 0 else 'below'} the mean"


def format_day(time: datetime) -> str:
    return f"{time.day} {time:%b %Y}"


def format_period(first: datetime, last: datetime) -> str:
    return (
        f"on {format_day(last)}"
        if format_day(first) == format_day(last)
        else f"from {format_day(first)} to {format_day(last)}"
    )


def _format_approximate(expected: float) -> str:
    return f"about {expected:,.0f}" if expected >= 1.5 else f"about {format_number(expected, 1)}"


def _collect_chart_findings(chart: Chart) -> list[RuleFinding]:
    findings = []
    for rule in REJECTION_RULES:
        if breaches := [breach for breach in chart.breaches if breach.rule == rule]:
            text = f"{_format_breach(chart, breaches[-1])} (rule {rule})."
            if len(breaches) > 1:
                text += f" This is the latest of {len(breaches):,} such breaches."
            findings.append(RuleFinding(chart, breaches[-1], chart.is_current(breaches[-1]), text))
    warnings = [breach for breach in chart.breaches if breach.rule == WARNING_RULE and chart.is_current(breach)]
    if warnings and not any(finding.is_current for finding in findings):
        text = f"{_format_breach(chart, warnings[-1])} (rule {WARNING_RULE}). About 1 good result in 20 is beyond 2 SD."
        findings.append(RuleFinding(chart, warnings[-1], True, text))
    return findings


def _format_breach(chart: Chart, breach: Breach) -> str:
    ids, times, points = chart.about["id"], chart.about["time"], breach.points
    first, last = points[0], points[-1]
    if breach.rule == RANGE_RULE:
        high, low = points[np.argmax(chart.z[points])], points[np.argmin(chart.z[points])]
        return (
            f"{chart.title} scattered widely within the run of {format_day(times[last])}: {ids[high]} was "
            f"{chart.z[high]:,.1f} SD above the mean and {ids[low]} {-chart.z[low]:,.1f} SD below it"
        )
    if len(points) == 1:
        return f"{chart.title} of {ids[last]} on {format_day(times[last])} was {format_point(chart, last)}"
    limit, side = STREAKS[breach.rule].limit, "above" if breach.side > 0 else "below"
    distance_text = f"more than {limit:g} SD {side}" if limit else side
    count_text = "twice" if len(points) == 2 else f"{len(points):,} times"
    return (
        f"{chart.title} was {distance_text} the mean {count_text} in a row, {format_period(times[first], times[last])}"
    )

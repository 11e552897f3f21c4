"""Implements the `oddsift reference` commands, and the use of a saved reference in a scan."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from oddsift import api
from oddsift.errors import OddsiftError
from oddsift.progress import Progress
from oddsift.project import Project, Review, check_target
from oddsift.results.result import Result
from oddsift.routine import findings
from oddsift.routine.charts import DEFAULT_RESULT_COUNT, build_control_charts
from oddsift.routine.export import export_history
from oddsift.routine.references import SavedReference, get_reference, list_saved_references, save_reference
from oddsift.routine.standard import ScoringReference
from oddsift.wording import format_count

HISTORY_SUFFIXES = (".pdf", ".csv", ".xlsx")


def find_saved_reference(paths: Sequence[Path]) -> SavedReference | None:
    """Return the saved reference that the --reference `paths` name, or None. An existing path takes precedence."""
    if len(paths) != 1 or len(paths[0].parts) != 1 or paths[0].exists() or not list_saved_references():
        return None
    try:
        return get_reference(str(paths[0]))
    except OddsiftError as error:
        raise OddsiftError(f"There is no file or folder “{paths[0]}”. {error}") from None


def record_in_history(
    reference: SavedReference, standard: ScoringReference, result: Result, is_touched: bool
) -> list[str]:
    if not standard.has_equivalent_settings(result.settings):
        return [f"Not entered in the history of “{reference.name}”, since these settings are not the reference's."]
    return [findings.summarize_entry(reference, reference.record(result, is_touched))[0]]


def create_reference(
    paths: Sequence[Path], name: str, options: Mapping[str, Any], settings: Mapping[str, Any], progress: Progress
) -> list[str]:
    dataset, project = api.open_source(list(paths), options, progress)
    if project is None or settings:
        plan = (api.Plan.from_project(project) if project else api.Plan()).changed(dataset, settings)
        review = project.review if project else Review(len(dataset))
        project = Project(api.run(dataset, plan, progress), review, plan.reference)
    reference = save_reference(project, name, progress)
    return [
        f"Saved “{reference.name}”: {findings.format_description(reference)}.",
        *findings.collect_flagged_cautions(project),
    ]


def format_reference_list() -> list[str]:
    lines = [
        f"{reference.name}: {findings.format_description(reference)}; "
        f"{format_count(reference.history.results(1).total, 'result')} charted."
        for reference in list_saved_references()
    ]
    return lines or ["No reference has been saved yet. `oddsift reference save` saves one."]


def report_history(name: str, out: Sequence[Path], latest: int | None, paper: str, progress: Progress) -> list[str]:
    reference = get_reference(name)
    input_paths = reference.list_input_paths() if out else []
    for path in out:
        if path.suffix.lower() not in HISTORY_SUFFIXES:
            raise OddsiftError(
                f"“{path.name}” cannot be written: end its name in one of {', '.join(HISTORY_SUFFIXES)}."
            )
        check_target(path, input_paths)
    charts = build_control_charts(reference, latest or DEFAULT_RESULT_COUNT)
    for path in out:
        if path.suffix.lower() == ".pdf":
            from oddsift_gui.routine.report import write_charts_without_window

            write_charts_without_window(charts, path, progress, paper)
        else:
            export_history(reference, path, progress)
    return [
        f"{reference.name}: {findings.format_headline(charts)}.",
        *filter(None, [findings.format_false_alarm_summary(charts)]),
        *(f"{finding.standing}: {finding.text}" for finding in findings.collect_rule_findings(charts)),
        *(f"Note: {caution}" for caution in findings.collect_cautions(charts)),
        *(f"Wrote {path}" for path in out),
    ]

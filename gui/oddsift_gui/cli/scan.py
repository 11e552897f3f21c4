"""Implements `oddsift scan`: validates the output paths, reads, analyses, writes the outputs and summarises."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from oddsift import api
from oddsift import project as projects
from oddsift.cache import Cache
from oddsift.data import Dataset
from oddsift.errors import OddsiftError
from oddsift.progress import Progress
from oddsift.project import Project, Review
from oddsift.project.corrections import apply_corrections
from oddsift.project.exports import CLEANED_SUFFIXES, SPREADSHEET_SUFFIXES
from oddsift.project.project import format_source_warning, get_source_state
from oddsift.project.provenance import compute_result_digest
from oddsift.project.record_texts import format_outcome, format_sensitive_conclusions
from oddsift.project.verdict_files import import_verdicts
from oddsift.project.with_and_without import with_and_without
from oddsift.results.result import TYPE_LABELS
from oddsift.routine.standard import ScoringReference
from oddsift.routine.writers import is_only_touched
from oddsift.wording import format_list, format_probability
from oddsift_gui.cli import references

Writer = Callable[[Project, Path, Progress], object]
MAX_LISTED_ITEMS = 10


@dataclass(frozen=True)
class Request:
    paths: Sequence[Path]
    options: Mapping[str, Any]
    settings: Mapping[str, Any]
    reference: Sequence[Path]
    reference_options: Mapping[str, Any]
    verdicts: Path | None
    without: str | None
    expect: str | None
    out: Sequence[Path]
    cleaned: Path | None
    findings: Path | None
    map_file: Path | None
    paper: str
    full_paths: bool
    title: str | None
    analyst: str | None


def run(request: Request, progress: Progress) -> list[str]:
    """Execute `request`, and return the lines of the summary."""
    outputs = _resolve_outputs(request)
    _check_targets(outputs, [*request.paths, *request.reference, *filter(None, [request.verdicts])])
    is_touched = all(map(is_only_touched, request.paths))
    saved_reference = references.find_saved_reference(request.reference)
    if saved_reference and request.reference_options:
        raise OddsiftError(f"“{saved_reference.name}” holds its data as already read. Leave --reference-option out.")
    standard = saved_reference.open(progress) if saved_reference else None
    if standard and not any(map(projects.is_project, request.paths)):
        dataset, stored_project = standard.read(list(request.paths), progress, request.options), None
    else:
        dataset, stored_project = api.open_source(
            list(request.paths), request.options, progress, bool(request.reference)
        )
    _check_targets(outputs, stored_project.inputs if stored_project else dataset.source.paths)
    review, messages = stored_project.review if stored_project else Review(len(dataset)), []
    study = review.study
    review.study = replace(study, title=request.title or study.title, analyst=request.analyst or study.analyst)
    if request.verdicts:
        review, import_message = import_verdicts(request.verdicts, dataset, review, progress)
        messages.append(import_message)
    dataset = apply_corrections(dataset, review.corrections)
    if (
        stored_project
        and dataset is stored_project.result.dataset
        and not (request.settings or request.reference or request.without)
    ):
        project = replace(stored_project, review=review)
    else:
        project = _analyse(dataset, stored_project, standard, review, request, progress)
    if request.expect and request.expect != compute_result_digest(project):
        raise OddsiftError(
            f"“{dataset.source.name}” does not give the answer that --expect stands for: it or its reference is "
            "another file or has changed, or this is another release. Leave --expect out to see what it gives."
        )
    _check_targets(
        outputs, [*project.inputs, *(saved_reference.list_input_paths() if saved_reference and outputs else ())]
    )
    for path, write in outputs:
        if isinstance(warning := write(project, path, progress), str) and warning:
            messages.append(f"Warning: {warning}")
    if saved_reference and standard:
        messages += references.record_in_history(saved_reference, standard, project.result, is_touched)
    if stored_project and (warning := format_source_warning(dataset.source, get_source_state(dataset.source))):
        messages.append(f"Warning: {warning}")
    return [*_format_summary(project), *messages, *(f"Wrote {path}" for path, _ in outputs)]


def _analyse(
    dataset: Dataset,
    stored_project: Project | None,
    standard: ScoringReference | None,
    review: Review,
    request: Request,
    progress: Progress,
) -> Project:
    plan = api.Plan.from_project(stored_project) if stored_project else api.Plan()
    plan = standard.plan(request.settings) if standard else plan.changed(dataset, request.settings)
    if request.without:
        plan = replace(plan, excluded=_parse_excluded_indices(request.without, review))
    if request.reference and not standard:
        reference = api.open_reference(list(request.reference), dataset, progress, request.reference_options or None)
        plan = replace(plan, reference=reference)
    result = api.run(dataset, plan, progress, Cache(stored_project.result.fitted if stored_project else None))
    return Project(result, review, plan.reference)


def _parse_excluded_indices(text: str, review: Review) -> list[int]:
    if text == "excluded":
        return review.find_items_with_verdict("exclude").tolist()
    tokens = [token.strip() for token in text.split(",")]
    if not all(token.isdecimal() and 1 <= int(token) <= len(review) for token in tokens):
        raise OddsiftError(
            f"--without cannot be “{text}”. Give “excluded”, or positions from 1 to {len(review)}: 3,17."
        )
    return [int(token) - 1 for token in tokens]


def _resolve_outputs(request: Request) -> list[tuple[Path, Writer]]:
    def write_report(project: Project, path: Path, progress: Progress) -> None:
        from oddsift_gui.report import write_report_headless

        write_report_headless(project, path, progress, paper=request.paper, full_paths=request.full_paths)

    def map_spreadsheet_suffixes(export: Writer) -> dict[str, Writer]:
        return dict.fromkeys(SPREADSHEET_SUFFIXES, export)

    out_writers = map_spreadsheet_suffixes(projects.export_ranking)
    out_writers |= {".html": write_report, ".pdf": write_report, projects.SUFFIX: projects.save_project}
    requested_outputs: list[tuple[Path | None, Mapping[str, Writer]]] = [
        *((path, out_writers) for path in request.out),
        (request.cleaned, dict.fromkeys(CLEANED_SUFFIXES, projects.export_cleaned)),
        (request.findings, map_spreadsheet_suffixes(projects.export_findings)),
        (request.map_file, map_spreadsheet_suffixes(projects.export_coordinates)),
    ]
    return [(path, _get_writer(path, writers)) for path, writers in requested_outputs if path]


def _get_writer(path: Path, writers: Mapping[str, Writer]) -> Writer:
    if path.suffix.lower() not in writers:
        raise OddsiftError(f"“{path.name}” cannot be written: end its name in one of {', '.join(writers)}.")
    return writers[path.suffix.lower()]


def _check_targets(outputs: list[tuple[Path, Writer]], inputs: Sequence[str | Path]) -> None:
    seen_paths: set[Path] = set()
    for path, _ in outputs:
        projects.check_target(path, inputs)
        if path.resolve() in seen_paths:
            raise OddsiftError(f"“{path.name}” is named twice. Give each output a name of its own.")
        seen_paths.add(path.resolve())
        if (
            projects.is_project(path)
            and path.exists()
            and path.stat().st_size
            and not projects.load_review(path).is_empty
        ):
            raise OddsiftError(f"“{path.name}” holds verdicts, which would be lost. Choose another name, or delete it.")


def _format_summary(project: Project) -> Iterator[str]:
    result = project.result
    yield f"{result.dataset.source.name}: {project.headline}."
    flagged_count = int(result.flagged.sum())
    for item in result.order[: min(flagged_count, MAX_LISTED_ITEMS)]:
        evidence = (
            format_probability("q", result.q[item]) if result.has_error_rate else f"score {result.scores[item]:.3g}"
        )
        qualifier = f"{evidence}, {TYPE_LABELS[result.types[item]].lower()}"
        yield f"{result.ranks[item]:>4}. {result.dataset.ids[item]} ({qualifier}): {result.reasons[item]}"
    if flagged_count > MAX_LISTED_ITEMS:
        yield f"      and {flagged_count - MAX_LISTED_ITEMS:,} more"
    if result.worth_a_look.any():
        names = result.dataset.ids[result.order[result.worth_a_look[result.order]]]
        yield f"Worth a look: {format_list(names.tolist(), MAX_LISTED_ITEMS)}."
    yield from (f"Finding: {finding.text}" for finding in result.findings)
    if project.excluded.any() or result.dataset.applied:
        comparison = with_and_without(project)
        if comparison.differences["hangs"].any():
            yield from (format_outcome(comparison), *format_sensitive_conclusions(comparison, MAX_LISTED_ITEMS))
    yield from (f"Warning: {note.text}" for note in result.all_notes if note.warning)
    if skipped := result.dataset.receipt.skipped:
        yield f"Skipped: {len(skipped):,}. `oddsift inspect` lists them, with the reasons."

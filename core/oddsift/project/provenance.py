"""The provenance in every report: the inputs, the settings, and the command that reproduces the result."""

import hashlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from datetime import date
from functools import partial
from pathlib import PurePath, PurePosixPath, PureWindowsPath
from typing import Any

import numpy as np

from oddsift.data import Note, Source
from oddsift.project.methods_text import describe_outcome
from oddsift.project.project import Project
from oddsift.quoting import quote_argument
from oddsift.readers.sources import sanitize_name
from oddsift.results.narrative import describe_flagging_rule, format_error_rate
from oddsift.results.result import Result
from oddsift.wording import format_count

DEDICATED_OPTIONS = (
    "method",
    "distance",
    "group",
    "batch",
    "seed",
)  # settings with an option of their own; the rest take --set
DIGEST_RANK_COUNT = 5  # at lower ranks, near ties can be ordered differently on another processor
SHARED_DIRECTORY_DEPTH = 2  # the directories in /, /home and /Users can be user names
STALE_RANKING_WARNING = "The ranking was made before the latest corrections. Run the analysis again."


def build_provenance_rows(project: Project, full_paths: bool = False) -> list[tuple[str, str]]:
    result = project.result
    study = project.review.study
    rows = [(label, text) for label, text in (("Study", study.title), ("Analyst", study.analyst)) if text]
    rows += _build_source_rows("Data", result.dataset.source, full_paths)
    rows.append(("Items", f"{len(result):,} ({result.dataset.kind})"))
    if project.reference:
        rows += _build_source_rows("Reference", project.reference.dataset.source, full_paths)
    settings = [
        f"{name} = {_format_value(value)}" for name, value in _iter_set_values(result.settings) if name != "seed"
    ]
    return rows + [
        ("Software", f"Oddsift {project.analysed_by}"),
        ("Settings", "; ".join(settings)),
        *([("Design", result.design_line)] if result.design else []),
        ("Seed", str(result.settings["seed"])),
        ("Error rate", format_error_rate(result)),
        ("Written on", date.today().isoformat()),
        ("To repeat", format_repeat_command(project, full_paths)),
    ]


def compute_result_digest(project: Project) -> str:
    """Return a digest of the inputs, flags and top ranks. `--expect` rejects a rerun whose digest differs."""
    result, reference = project.result, project.reference
    inputs = [result.dataset.source.sha256]
    if reference:
        inputs += [reference.dataset.source.sha256, str(np.flatnonzero(reference.excluded).tolist())]
    outputs = (len(result), np.flatnonzero(result.flagged).tolist(), result.order[:DIGEST_RANK_COUNT].tolist())
    return hashlib.sha256(repr((inputs, outputs)).encode()).hexdigest()[:12]


def format_repeat_command(project: Project, full_paths: bool = False) -> str:
    """Return the command that reproduces this ranking or fails. It must run in the data's directory."""
    result, source, reference = project.result, project.result.dataset.source, project.reference
    if not source.paths or (reference and not (reference.project or reference.dataset.source.paths)):
        return "The data did not all come from files. Save it as a project, then: oddsift scan PROJECT.oddsift"
    format_path = partial(_format_path, base_directory=None if full_paths else _parse_path(source.paths[0]).parent)
    paths = map(format_path, _list_input_paths(source))
    arguments = ["oddsift", "scan", *(f"./{path}" if path.startswith("-") else path for path in paths)]  # not an option
    for name, value in _iter_options(source, format_path):
        arguments += [f"--{name.replace('_', '-')}", value]
    for name, value in _iter_set_values(result.settings):
        for element in value if isinstance(value, tuple) else [value]:
            arguments += (
                [f"--{name}", _format_value(element)]
                if name in DEDICATED_OPTIONS
                else ["--set", f"{name}={_format_value(element)}"]
            )
    if reference and reference.project:
        arguments += ["--reference", format_path(reference.project)]
    elif reference:
        reference_source = reference.dataset.source
        arguments += [
            argument for path in _list_input_paths(reference_source) for argument in ("--reference", format_path(path))
        ]
        if dict(reference_source.options) != result.dataset.comparison_options:
            for name, value in _iter_options(
                replace(reference_source, options=reference.dataset.comparison_options), format_path
            ):
                arguments += ["--reference-option", f"{name}={value}"]
    if result.dataset.applied:  # only a project holds them
        arguments += [
            "--verdicts",
            format_path(str(project.saved.path.absolute())) if project.saved else "PROJECT.oddsift",
        ]
    if result.excluded.any():
        arguments += ["--without", ",".join(map(str, np.flatnonzero(result.excluded) + 1))]
    return " ".join(
        map(quote_argument, [*arguments, "--expect", compute_result_digest(project), "--out", "ranking.csv"])
    )


def format_methods_paragraph(project: Project) -> str:
    """Return the flagging rule, the error rate and the counts, as text to adapt for a paper."""
    result = project.result
    return (
        f"We screened {format_count(len(result), 'item')} for outliers with Oddsift {project.analysed_by}. "
        f"Items were flagged by {describe_flagging_rule(result)}. {describe_outcome(project)}"
    )


def collect_import_notes(result: Result) -> list[Note]:
    skipped = [Note(f"Skipped “{entry.name}”: {entry.why}") for entry in result.dataset.receipt.skipped]
    return [*result.all_notes, *skipped]


def _build_source_rows(label: str, source: Source, full_paths: bool) -> list[tuple[str, str]]:
    rows = [(label, sanitize_name(", ".join(source.paths)) if full_paths and source.paths else source.name)]
    return [*rows, (f"{label} SHA-256", source.sha256)] if source.sha256 else rows


def _list_input_paths(source: Source) -> list[str]:
    """Return `source.paths` without the annotation table."""
    return [source.paths[0], *(path for path in source.paths[1:] if path != source.options.get("annotations"))]


def _iter_options(source: Source, format_path: Callable[[str], str]) -> Iterator[tuple[str, str]]:
    for name, value in _iter_set_values(source.options):
        for element in value if isinstance(value, tuple | list) else [value]:
            yield name, format_path(element) if name == "annotations" else _format_value(element)


def _parse_path(path: str) -> PurePath:
    """Parse `path` as POSIX or Windows, depending on the system that it came from."""
    return PurePosixPath(path) if path.startswith("/") else PureWindowsPath(path)


def _format_path(text: str, base_directory: PurePath | None) -> str:
    """Return the path `text` relative to `base_directory`, or unchanged if that is None.

    A distant path could reveal a user name, so only its last component is returned.
    """
    if base_directory is None:
        return sanitize_name(text)
    path = _parse_path(text)
    for parent_count, directory in enumerate([base_directory, *list(base_directory.parents)[:1]]):
        is_near = path.is_relative_to(directory) and (not parent_count or len(directory.parts) > SHARED_DIRECTORY_DEPTH)
        if is_near:
            return sanitize_name("../" * parent_count + path.relative_to(directory).as_posix())
    return sanitize_name(path.name)


def _iter_set_values(values: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    return ((name, value) for name, value in values.items() if value is not None)


def _format_value(value: Any) -> str:
    if isinstance(value, tuple):
        return ", ".join(value)
    if isinstance(value, bool):
        return str(value).lower()
    return repr(float(value)).removesuffix(".0") if isinstance(value, float) else str(value)
